# The first batch size takes the job over its memory limit. Needs torch and scikit-learn.
name: digits-limit
command: python train.py --batch-size 512 --accum 1
resources: {memory: 700MiB}
