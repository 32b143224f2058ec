order: 70
packages: [mlx]
dialects:
  - name: mlx-lm
    when:
      - {program: mlx_lm.lora}
      - {program: mlx_lm, word: lora}
    batch_size: {keys: batch-size, default: 4}
    grad_accum: {keys: grad-accumulation-steps, default: 1}
    steps: {keys: iters, default: 1000}
