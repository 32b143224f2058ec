# The data and the results lie beside this file.
data: samples
batch_size: 512
grad_accum: 1
lr: 0.01
