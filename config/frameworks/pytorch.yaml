order: 90
packages: [torch, torchvision, triton]
dialects:
  - name: torchvision
    when:
      - {script: [torchvision, presets, '--data-path']}
      - {flag: [model, data-path], program: train.py}
    device: {keys: device, default: cuda}
launchers:
  - name: [torchrun, torch.distributed.run, torch.distributed.launch]
    processes: nproc_per_node
    cpu:
      count: nproc_per_node
