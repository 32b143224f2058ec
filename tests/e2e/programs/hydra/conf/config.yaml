defaults:
  - data: pictures
  - _self_

optim:
  lr: 0.1
  grad_accum_steps: 1
