order: 80
dialects:
  - name: timm
    when:
      - {script: [timm.data, create_loader, '--validation-batch-size']}
      - {program: distributed_train.sh}
      - {flag: -vb}
      - {flag: [model, sched]}
      - {flag: [model, data-dir], program: train.py, word: '--amp*'}
    batch_size: [batch-size, -b]
    eval_batch_size: [validation-batch-size, -vb]
    grad_accum: {keys: grad-accum-steps, default: 1}
    workers: [workers, -j]
    device: {keys: device, default: cuda}
    checkpoints: '{output:output/train}/*/last.pth.tar'
    resume:
      set: {resume: '{checkpoint}'}
