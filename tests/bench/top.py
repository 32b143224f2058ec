"""What watching costs: `top`'s share of a core with 1,000 jobs."""

import fcntl
import json
import os
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from common import Row

JOBS = 1000
RUNNING = 8
SECONDS = 10
TARGET = 2

# Redraws a tqdm bar ten times a second, after a long log.
JOB = r"""
cat training.log
for n in $(seq 100000); do
  printf '\r%d%%|##   | %d/100000 [00:10<2:46:30, 10.00it/s, loss=0.{n}]' $((n / 1000)) "$n"
  sleep 0.1
done
"""


def processor_seconds(pid):
    """Of all its threads."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def watch(terminal, seconds, each_second):
    """Reads the screen for so long, and returns what was drawn."""
    drawn = b""
    for _ in range(seconds):
        end = time.monotonic() + 1
        each_second()
        while select.select([terminal], [], [], max(end - time.monotonic(), 0))[0]:
            drawn += os.read(terminal, 65536)
    return drawn


def measure(bench):
    (bench.home / "settings.yaml").write_text(f"max_parallel: {RUNNING}\n")
    sweep = {"name": "watched", "command": ["sh", "-c", JOB], "device": "cpu", "sweep": {"n": list(range(JOBS))}}
    (bench.folder / "watched.json").write_text(json.dumps(sweep))
    last = bench.call("submit", "watched.json").split()[-1]

    def change_the_queue():
        bench.call("hold", last)
        bench.call("release", last)

    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
    env = {**bench.env, "TERM": "xterm-256color"}
    top = subprocess.Popen([bench.program, "top"], stdin=theirs, stdout=theirs, env=env)
    try:
        assert b"steps/s" in watch(ours, 5, lambda: None)
        for what, action in (
            (f"top, with {JOBS:,} jobs", lambda: None),
            ("  while the queue changes", change_the_queue),
        ):
            began, used = time.monotonic(), processor_seconds(top.pid)
            assert watch(ours, SECONDS, action) and top.poll() is None
            share = 100 * (processor_seconds(top.pid) - used) / (time.monotonic() - began)
            yield Row(what, share, "%", share < TARGET, f"under {TARGET}")
    finally:
        top.kill()
        top.wait()
        os.close(ours)
        os.close(theirs)
