order: 110
dialects:
  - name: darknet
    when:
      - {program: darknet}
    style: -key value
    gpu_lists: [gpus, -i]
    cpu:
      set: {nogpu: True}
      drop: [gpus, -i]
totals:
  - extension: .cfg
    marks: [net.batch, network.batch]
    total: batch
    grad_accum: subdivisions
