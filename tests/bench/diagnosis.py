"""The time and memory of `trainctl diagnose` on usual, huge and awkward logs."""

import base64
import json
import random
import statistics
import subprocess
from pathlib import Path

from common import KIB, MIB, USUAL_LOG, Row, timed

ROUNDS = 15

ERROR = b" torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n"
ECHO = (
    b"[rank7]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=880, OpType=ALLREDUCE) ran for 600096 ms\n"
)


def write_log(path, block, size, end):
    """`size` bytes of `block` over and over, then the error, then `end`."""
    with open(path, "wb") as log:
        chunk = block * max(1, min(size, MIB) // len(block))
        while log.tell() < size:
            log.write(chunk)
        log.write(ERROR + end)


def diagnose(bench, log):
    """The median milliseconds and the peak MiB of the whole command, which must find the error."""
    runs = [timed([bench.program, "diagnose", "--json", log], bench.env) for _ in range(ROUNDS)]
    assert all(json.loads(output)["cause"] == "gpu_oom" for _, output in runs)
    command = ["/usr/bin/time", "-f", "%M", bench.program, "diagnose", log]
    peak = subprocess.run(command, env=bench.env, capture_output=True, text=True, check=True).stderr
    return statistics.median(milliseconds for milliseconds, _ in runs), int(peak) / KIB


def measure(bench):
    echoes = ECHO * (2 * MIB // len(ECHO))
    binary, more_binary = random.Random(1).randbytes(MIB) + b"\n", random.Random(2).randbytes(2 * MIB)
    root = Path(__file__).resolve().parents[2]
    prose = b"".join(path.read_bytes() for path in sorted([*root.glob("docs/*.md"), *root.glob("tests/e2e/*.py")]))
    words = b" ".join(path.read_bytes() for path in sorted(root.glob("config/rules/*.yaml"))).split()
    chance = random.Random(3)
    jumble = b"".join(b" ".join(chance.sample(words, 12)) + b"\n" for _ in range(10_000))
    logs = [
        ("a usual log of 1 MiB", USUAL_LOG, 1, b""),
        ("1 MiB of one-character lines", b".\n", MIB, b""),
        ("1 MiB of prose and source code", prose, MIB, b""),
        ("1 MiB of base64", base64.encodebytes(binary), MIB, b""),
        ("1 MiB of the rules' own words, shuffled", jumble, MIB, b""),
        ("a 1 GiB log", USUAL_LOG, 1024 * MIB, b""),
        ("the same, with 2 MiB of other ranks' errors last", USUAL_LOG, 1024 * MIB, echoes),
        ("one line of 100 MiB", b"0.123 ", 100 * MIB, b""),
        ("100 MiB of binary, and 2 MiB more after the error", binary, 100 * MIB, more_binary),
    ]
    log = bench.folder / "big.log"
    for what, block, size, end in logs:
        write_log(log, block, size, end)
        milliseconds, peak = diagnose(bench, log)
        log.unlink()
        yield Row(f"diagnose {what}", milliseconds, "ms", milliseconds < 200, "under 200")
        yield Row("  its peak memory", peak, "MiB", peak < 50, "under 50")
