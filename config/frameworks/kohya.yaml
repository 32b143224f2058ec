order: 60
dialects:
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
