# How frameworks and launchers spell their settings. docs/knobs.md has the format.
# A program gets the first dialect whose `when` holds, and then those that have no `when`.
dialects:
  - name: Trainer
    when:
      - {key: per_device_train_batch_size}
      - {key: per_gpu_train_batch_size}
      - {flag: [model_name_or_path, output_dir, do_train]}
      - {flag: output_dir, script: [HfArgumentParser, TrainingArguments]}
      - {flag: output_dir, script: TrlParser}
      - {flag: output_dir, program: trl}
    # A script that is given one JSON or YAML file takes nothing else.
    beside: [per_device_train_batch_size, output_dir]
    batch_size: {keys: [per_device_train_batch_size, per_gpu_train_batch_size], default: 8}
    eval_batch_size: {keys: [per_device_eval_batch_size, per_gpu_eval_batch_size, eval_batch_size], default: 8}
    grad_accum: {keys: gradient_accumulation_steps, default: 1}
    workers: dataloader_num_workers
    cpu:
      set: {use_cpu: True}
      drop: [tf32, fp16_full_eval, bf16_full_eval]
    checkpoints: '{output_dir:trainer_output}/checkpoint-*'
    checkpoint_marker: trainer_state.json
    resume:
      set: {resume_from_checkpoint: '{checkpoint}'}

  - name: Lightning behind Hydra
    when:
      - {script: hydra.main, key: [trainer._target_, trainer.max_epochs]}
    style: key=value
    grad_accum: {keys: trainer.accumulate_grad_batches, default: 1}
    device: trainer.accelerator
    precision: &lightning-precision
      - {keys: trainer.precision, values: [bf16, 16, 32]}
    processes: trainer.devices
    cpu:
      count: trainer.devices

  - name: Lightning
    when:
      - {script: LightningCLI}
      - {flag: '--trainer.*'}
      - {word: fit, flag: '--data.*'}
      - {word: fit, flag: '--model.*'}
      - {word: fit, key: 'trainer.*'}
      - {word: fit, key: '*.class_path'}
    grad_accum: {keys: trainer.accumulate_grad_batches, default: 1}
    device: trainer.accelerator
    precision: *lightning-precision
    processes: trainer.devices
    cpu:
      count: trainer.devices
    checkpoints:
      - '{default_root_dir:.}/*/*/checkpoints/*.ckpt'
      - '{default_root_dir:.}/checkpoints/*.ckpt'
      - '{save_dir}/*/*/checkpoints/*.ckpt'
      - '{dirpath}/*.ckpt'
    resume_needs: fit
    resume:
      set: {ckpt_path: '{checkpoint}'}

  - name: ultralytics
    when:
      - {program: [yolo, ultralytics], word: '*train'}
      - {flag: [imgsz=, data=]}
      - {flag: [model=, data=], word: train}
    style: key=value
    batch_size: {keys: batch, default: 16}
    nominal_batch: {keys: nbs, default: 64}
    workers: {keys: workers, default: 8}
    device: {keys: device, default: auto}
    numbered_devices: true
    checkpoints:
      - 'runs/*/*/weights/last.pt'
      - '{project}/*/weights/last.pt'
      - 'runs/*/{project}/*/weights/last.pt'
    resume:
      set: {model: '{checkpoint}', resume: True}

  - name: YOLOv5
    when:
      - {flag: [weights, data], script: select_device}
      - {flag: [weights, data, 'img*']}
    nominal_batch: {keys: nbs, default: 64}
    device: device
    numbered_devices: true

  - name: nanoGPT
    when:
      - {script: configurator.py}
      - {word: 'config/*.py', program: train.py}
      - {word: '--compile=*', program: train.py}
      - {word: ['--block_size=*', '--n_layer=*']}
      - {word: '--init_from=*'}
      - {word: '--eval_iters=*'}
    style: --key=value
    python_config: true
    batch_size: {keys: batch_size, default: 12}
    grad_accum: {keys: gradient_accumulation_steps, default: 40}
    splits_evenly: true  # The processes share the accumulation between them.
    device: {keys: device, default: cuda}
    cpu:
      set: {dtype: float32, compile: False}

  - name: fairseq
    when:
      - {program: fairseq-train}
      - {flag: [arch, max_tokens]}
      - {flag: [arch, criterion]}
    batch_size: [max_tokens, batch_size, max_sentences]
    grad_accum: {keys: update-freq, default: 1}
    workers: {keys: num-workers, default: 1}
    precision:
      - {keys: memory-efficient-fp16, turns_on: fp16}
    processes: distributed-world-size
    cpu:
      set: {cpu: True}

  - name: kohya
    when:
      - {program: ['*train_network.py', train_db.py, sdxl_train.py, flux_train.py, sd3_train.py]}
      - {key: network_module}
      - {key: max_data_loader_n_workers}
      - {key: [pretrained_model_name_or_path, dataset_config]}
      - {key: [pretrained_model_name_or_path, train_batch_size]}
    batch_size: {keys: [batch_size, train_batch_size], ranked: true}  # The dataset file beats the flag.
    eval_batch_size: train_batch_size
    grad_accum: {keys: gradient_accumulation_steps, default: 1}
    workers: max_data_loader_n_workers
    cpu:
      drop: [xformers, full_fp16, full_bf16]

  - name: mlx-lm
    when:
      - {program: mlx_lm.lora}
      - {program: mlx_lm, word: lora}
    batch_size: {keys: batch-size, default: 4}
    grad_accum: {keys: grad-accumulation-steps, default: 1}
    steps: {keys: iters, default: 1000}

  - name: timm
    when:
      - {script: [timm.data, create_loader, '--validation-batch-size']}
      - {program: distributed_train.sh}
      - {flag: -vb}
      - {flag: [model, sched]}
      - {flag: [model, data-dir], program: train.py, word: '--amp*'}
    batch_size: [batch-size, -b]
    eval_batch_size: [validation-batch-size, -vb]
    grad_accum: {keys: grad-accum-steps, default: 1}
    workers: [workers, -j]
    device: {keys: device, default: cuda}

  - name: torchvision
    when:
      - {script: [torchvision, presets, '--data-path']}
      - {flag: [model, data-path], program: train.py}
    device: {keys: device, default: cuda}

  - name: Caffe
    when:
      - {program: [caffe, caffe.bin]}
      - {key: [base_lr, net]}
      - {key: [base_lr, train_net]}
    style: -key value
    beside: [base_lr, max_iter, net, train_net]
    grad_accum: {keys: iter_size, default: 1}
    eval_steps: test_iter
    gpu_lists: gpu
    cpu:
      set: {solver_mode: CPU}
      drop: gpu

  - name: darknet
    when:
      - {program: darknet}
    style: -key value
    gpu_lists: [gpus, -i]
    cpu:
      set: {nogpu: True}
      drop: [gpus, -i]

  - name: micro-batches
    when:
      - {key: micro_batch_size}
    batch_size: micro_batch_size
    nominal_batch: [global_batch_size, batch_size]
    splits_evenly: true

  - name: any program
    batch_size: [batch_size, batchsize, batch, bs, -b, train_batch_size, training_batch_size, batch_size_train, train_bs,
                 train_batch, batch_size_per_gpu, batch_size_per_device, per_gpu_batch_size, per_device_batch_size,
                 device_batch_size, mini_batch_size, minibatch_size, samples_per_gpu, ims_per_batch]
    grad_accum: [gradient_accumulation_steps, gradient_accumulation, grad_accumulation_steps, grad_accumulation,
                 grad_accum_steps, grad_accum, grad_acc, grad_acc_steps, accumulate_grad_batches, accumulation_steps,
                 accumulate, accum_steps, accum_iter, accum_freq, accum, update_freq, iter_size]
    workers: [num_workers, workers, n_workers, nworkers, -j, dataloader_num_workers, dataloader_workers, workers_per_gpu]
    device: [device, accelerator]
    gpu_lists: [gpu_id, gpu_ids, device_id, device_ids, cuda_device]
    precision:
      - {keys: mixed_precision, values: [bf16, fp16, 'no']}
      - {keys: amp_dtype, values: [bfloat16, float16, float16]}
      - {keys: &precision [precision, dtype, torch_dtype], values: [bf16, fp16, fp32]}
      - {keys: *precision, values: [bfloat16, float16, float32]}
      - {keys: *precision, values: [bf16-mixed, 16-mixed, 32-true]}
      - {keys: *precision, values: [bf16-true, 16-true, 32-true]}
      - {keys: precision, values: [amp_bf16, amp, fp32]}
      - {keys: precision, values: [bf16, 16, 32]}
      - {keys: [bf16, use_bf16], turns_on: bf16}
      - {keys: [fp16, use_fp16, amp, use_amp, half, mixed_precision], turns_on: fp16}
    cpu:
      drop: [cuda, use_cuda, use_gpu, use_mps]

totals:
  - extension: .json  # DeepSpeed
    marks: [train_micro_batch_size_per_gpu, 'zero_optimization*', steps_per_print, 'deepspeed*', ds_config]
    total: train_batch_size
    batch_size: train_micro_batch_size_per_gpu
    grad_accum: gradient_accumulation_steps
    per_process: true
  - extension: .cfg  # darknet
    marks: [net.batch, network.batch]
    total: batch
    grad_accum: subdivisions

launchers:
  - name: [torchrun, torch.distributed.run, torch.distributed.launch]
    processes: nproc_per_node
    cpu:
      count: nproc_per_node
  - name: [accelerate launch, accelerate-launch, accelerate.commands.launch]
    processes: num_processes
    several: multi_gpu
    shares: [mixed_precision, gradient_accumulation_steps]
    config: config_file
    default_configs: [$HF_HOME/accelerate/default_config.yaml, $HOME/.cache/huggingface/accelerate/default_config.yaml]
    placed:
      drop: gpu_ids
    cpu:
      set: {cpu: True, mixed_precision: 'no'}
      drop: [multi_gpu, gpu_ids, num_processes, use_deepspeed, use_fsdp]
  - name: deepspeed
    processes: [num_gpus, num_accelerators, include, -i]
    needs_indices: true
    placed: &own-choice
      drop: [num_gpus, num_accelerators, include, -i, exclude, -e]
    cpu: *own-choice
  - name: [mpirun, mpiexec, horovodrun]
    processes: [np, -n]
  - name: uv run
    folder: directory
  - name: conda run
    folder: cwd
    live:
      set: {no-capture-output: True}
  - name: env
    folder: [chdir, -C]
  - name: [mamba run, micromamba run, pixi run, poetry run, pipenv run, pdm run, srun, nohup, nice, ionice, time, timeout,
           stdbuf, taskset, numactl, caffeinate, exec, command, setsid, xvfb-run]

utilities: [echo, printf, tee, cat, cp, mv, rm, ln, mkdir, touch, ls, cd, pushd, popd, export, unset, set, source, ., test,
            '[', '[[', 'true', 'false', ':', exit, sleep, wait, trap, ulimit, umask, date, grep, sed, awk, head, tail, sort,
            split, cut, tr, ts, jq, yq, xargs, find, tar, zip, unzip, gzip, rsync, scp, ssh, curl, wget, git, pip, pip3,
            conda, module, make, nvidia-smi, docker, podman, trainctl]

eval_words: [eval, evaluate, evaluation, val, valid, validate, validation, test, testing, predict, prediction, infer,
             inference, dev]

output_words: [o, out, output, outfile, save, log, logs, result, results, metrics, report, dump, write, export, dest]

training_words: [train, training, trainer, finetune, finetuning, pretrain, pretraining, fit, sft, optim, optimizer,
                 optimiser, optimization, optimisation, opt, solver, runner, engine, lightning, accelerate, accelerator, gradient,
                 hparams, hyperparameters, hyperparams, hyper, params, parameters, args, arguments, kwargs, init, config,
                 cfg, settings, options, common, general, run, experiment, exp, conf, wrapper, pl, deepspeed, ds]

references: [net, train_net, test_net, deepspeed, deepspeed_config, dataset_config, _base_, base, base_config, include,
             extends, inherit_from]
