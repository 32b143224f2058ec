seed_everything: 0
trainer:
  max_epochs: 1
  log_every_n_steps: 1
model:
  lr: 0.05
data:
  batch_size: 512
