packages: [accelerate]
launchers:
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
