"""Fits a line by gradient descent, with nothing but Python. Each sample of a batch takes 1 MiB, as activations would."""

import argparse
import json
import random
import time
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batch-size", type=int, default=32)
parser.add_argument("--accum", type=int, default=1, help="batches for each step")
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--epochs", type=int, default=8)
parser.add_argument("--grow-at", type=int, default=0, help="the epoch from which samples take four times the memory")
parser.add_argument("--save", type=Path)
parser.add_argument("--resume", type=Path)
args = parser.parse_args()

state = json.loads(args.resume.read_text()) if args.resume else {"epoch": 0, "slope": 0.0}
for epoch in range(state["epoch"] + 1, args.epochs + 1):
    random.seed(epoch)
    sample_size = (4 if 0 < args.grow_at <= epoch else 1) << 20
    gradient = loss = 0.0
    for _ in range(args.accum):
        activations = b"\1" * (args.batch_size * sample_size)
        time.sleep(0.15)  # A real step would take this long.
        for x in (random.gauss(0, 1) for _ in range(args.batch_size)):
            error = (state["slope"] - 3) * x
            gradient += 2 * error * x
            loss += error**2
        del activations
    samples = args.batch_size * args.accum
    state = {"epoch": epoch, "slope": state["slope"] - args.lr * gradient / samples, "loss": loss / samples}
    print(f"epoch {epoch}/{args.epochs} loss {state['loss']:.4f}")
    if args.save:
        args.save.parent.mkdir(exist_ok=True)
        args.save.write_text(json.dumps(state))
