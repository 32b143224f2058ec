"""Queues a learning-rate search, then trains with the best rate under a memory limit that the first batch size breaks."""

import sys
from pathlib import Path

import trainctl

fit = [sys.executable, Path(__file__).with_name("fit.py")]

search = trainctl.submit([*fit, "--lr", "{lr}"], name="search", sweep={"lr": [0.001, 0.01, 0.3]})
losses = {job.sweep["lr"]: float(trainctl.logs(job).split()[-1]) for job in trainctl.wait(search, check=True).jobs}
best = min(losses, key=lambda rate: losses[rate])
print(f"best learning rate: {best}")

job = trainctl.run([*fit, "--lr", best, "--batch-size", "256", "--accum", "1"], memory="200M", fresh=True, check=True)
for attempt in job.attempts:
    print(f"attempt {attempt.number}: batch size {attempt.settings.batch_size}, cause {attempt.cause}")
