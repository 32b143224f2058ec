order: 100
dialects:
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
