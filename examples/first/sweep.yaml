# One job for each learning rate.
name: rates
command: python3 line.py --epochs 4 --lr {lr} --save out/lr-{lr}.json
sweep: {lr: [0.001, 0.01, 0.1]}
expect: ["out/lr-{lr}.json"]
