samples: 1024
batch_size: 512
