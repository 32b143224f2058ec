order: 55
packages: [diffusers]
dialects:
  - name: diffusers' examples
    when:
      - {script: [diffusers, --checkpointing_steps, --resume_from_checkpoint]}
    batch_size: train_batch_size
    eval_batch_size: eval_batch_size
    checkpoints: '{output_dir}/checkpoint-*'
    checkpoint_marker: random_states_0.pkl
    resume:
      set: {resume_from_checkpoint: '{checkpoint}'}
