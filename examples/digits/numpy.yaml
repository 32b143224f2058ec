# The same without PyTorch. Needs only scikit-learn.
name: digits-numpy
command: python train_numpy.py --batch-size 1024 --accum 1
resources: {memory: 350MiB}
