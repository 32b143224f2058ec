# What holds for any program. docs/knobs.md has the format of the files in this folder. They count in their `order`:
# a program gets the first dialect whose `when` holds, and then those that have no `when`.
order: 1000
packages: [jax, jaxlib, mxnet, turicreate, xgboost, flash_attn, bitsandbytes, numpy, nvidia_cuda_runtime_cu12,
           nvidia_cudnn_cu12, nvidia_nccl_cu12]
dialects:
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
                 accumulate, accum_steps, accum_iter, accum_freq, accum, accum_grad, accum_grad_iters, accumulative_counts,
                 update_freq, iter_size]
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
launchers:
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
node_launchers: [srun, mpirun, mpiexec, horovodrun]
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
