# It runs out of memory in its fourth epoch, and goes on from the third with a smaller batch.
command: python3 line.py --batch-size 96 --accum 1 --epochs 5 --grow-at 4 --save out/last.json
resources: {memory: 300MiB}
checkpoint: {glob: out/last.json, args: [--resume, "{checkpoint}"]}
