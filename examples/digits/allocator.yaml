# PyTorch's allocator refuses the first batch size, as it would on a small GPU. Needs torch and scikit-learn, and Linux.
name: digits-allocator
command: python train.py --batch-size 512 --accum 1 --budget-mib 400
