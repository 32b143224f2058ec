"""Fits y = 3x by gradient descent. Each sample of a batch holds 1 MiB, as a network's activations would."""

import argparse
import random
import time

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--batch-size", type=int, default=8)
parser.add_argument("--accum", type=int, default=1)
options = parser.parse_args()

random.seed(0)
activations = b"x" * (options.batch_size << 20)
weight = 0.0
for _ in range(30):
    gradient = 0.0
    for _ in range(options.accum):
        batch = [random.gauss(0, 1) for _ in range(options.batch_size)]
        gradient += sum((weight * x - 3 * x) * x for x in batch) / len(batch) / options.accum
    weight -= options.lr * gradient
    time.sleep(0.01)
print(f"loss {(weight - 3) ** 2:.6f}")
