"""The size of a report on a job with a million progress lines, and the time that it takes."""

import math
import random
import re
import statistics

from common import MIB, Row, timed

LINES = 1_000_000
ROUNDS = 3
SPIKES = {123_457: 30.0, 654_321: 20.0, 999_001: 25.0}

STYLES = {
    "plain lines": "epoch {epoch}/100 step {step}/10000 loss {loss:.4f} lr 0.001 312.5 samples/s\n",
    "tqdm bars": "\rEpoch {epoch}/100:  50%|█████     | {step}/10000 [00:04<00:05, 312.50it/s, loss={loss:.4f}, lr=0.001]",
}


def write_log(path, style):
    noise = random.Random(1)
    with open(path, "w", encoding="utf-8", newline="") as log:
        for n in range(LINES):
            loss = SPIKES.get(n, 1 + math.exp(-n / 200_000) + noise.random() / 10)
            log.write(style.format(epoch=n // 10_000 + 1, step=n % 10_000 + 1, loss=loss))


def spikes_in(page):
    """How many points of the loss's curve are in the upper half of its plot."""
    points = re.search(r'<polyline class="training" points="([^"]*)"', page)[1].split()
    return sum(float(point.split(",")[1]) < 50 for point in points)


def measure(bench):
    for name, style in STYLES.items():
        write_log(bench.folder / "million.log", style)
        job = bench.call("submit", "--", "cat", "million.log").strip()
        bench.call("wait", job)
        times = [timed([bench.program, "report", job, "-o", "report.html"], bench.env)[0] / 1000 for _ in range(ROUNDS)]
        page = (bench.folder / "report.html").read_bytes()
        bench.call("clean", job)
        seconds, size, spikes = statistics.median(times), len(page) / MIB, spikes_in(page.decode())
        yield Row(f"report on a million {name}", seconds, "s", seconds < 5, "under 5")
        yield Row("  its size", size, "MiB", size < 2, "under 2")
        yield Row("  one-line spikes that its plot shows", spikes, "", spikes == len(SPIKES), str(len(SPIKES)))
