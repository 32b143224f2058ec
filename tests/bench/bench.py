"""Measures trainctl's speed targets, and exits non-zero on a miss. docs/performance.md has the method.

Usage: bench.py BIN_FOLDER
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IDLE_SECONDS = 10
COLD_ROUNDS = 15
DIAGNOSE_ROUNDS = 15
PYTHON_ROUNDS = 51
MIB = 1 << 20

ERROR = b" torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n"
ECHO = (
    b"[rank7]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=880, OpType=ALLREDUCE) ran for 600096 ms\n"
)

# Prints a usual log and a PyTorch error, and notes the time when it starts and just before it exits.
JOB = r"""
date +%s%N >> starts
[ "$TRAINCTL_BATCH_SIZE" = 1 ] && exit 0
cat training.log
echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate $TRAINCTL_BATCH_SIZE.00 KiB."
date +%s%N >> exits
exit 1
"""


class Bench:
    def __init__(self, programs, folder):
        self.program = programs / "trainctl"
        self.folder = folder
        self.env = {**os.environ, "TRAINCTL_HOME": str(folder / "home")}
        lines = (f"epoch {n // 500} step {n} loss {1 / (n + 1):.6f} lr 0.001 312.5 samples/s\n" for n in range(20_000))
        (folder / "training.log").write_text("".join(lines))

    def call(self, *arguments):
        command = [self.program, *arguments]
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def retry_gaps(self, failures):
        """Milliseconds from each failed attempt's last act to the next attempt's first."""
        for name in ("starts", "exits"):
            (self.folder / name).write_text("")
        job = self.call("submit", "--fresh", "--batch-size", str(2**failures), "--", "sh", "-c", JOB).strip()
        self.call("wait", job)
        starts, exits = (
            [int(word) for word in (self.folder / name).read_text().split()] for name in ("starts", "exits")
        )
        assert len(exits) == failures == len(starts) - 1
        return [(start - end) / 1e6 for end, start in zip(exits, starts[1:])]

    def diagnose(self, log):
        """The median milliseconds and the peak MiB of the whole command, which must find the error."""
        times = []
        for _ in range(DIAGNOSE_ROUNDS):
            began = time.perf_counter()
            result = self.call("diagnose", "--json", log)
            times.append((time.perf_counter() - began) * 1000)
            assert json.loads(result)["cause"] == "gpu_oom"
        command = ["/usr/bin/time", "-f", "%M", self.program, "diagnose", log]
        peak = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, check=True).stderr
        return statistics.median(times), int(peak) / 1024

    def python_starts(self):
        """Python's quickest start in milliseconds, with the hook and without. Medians vary by more than they differ."""
        path = self.call("run", "--set", "device=cpu", "--", "sh", "-c", "echo $PYTHONPATH").strip()
        tasks = "cpu_mode,memory_growth,stacks,scale,resume,cap"
        plain = {name: value for name, value in self.env.items() if name != "PYTHONDONTWRITEBYTECODE"}
        hooked = {**plain, "PYTHONPATH": path, "TRAINCTL_HOOK": tasks}
        subprocess.run([sys.executable, "-c", "import sys; sys.modules['_trainctl_stacks']"], env=hooked, check=True)
        times = ([], [])
        for _ in range(PYTHON_ROUNDS):
            for env, kept in zip((hooked, plain), times):
                began = time.perf_counter()
                subprocess.run([sys.executable, "-c", "pass"], env=env, check=True)
                kept.append((time.perf_counter() - began) * 1000)
        return [min(kept) for kept in times]

    def write_log(self, block, size, end=b""):
        """`size` bytes of `block` over and over, then the error, then `end`."""
        with open(self.folder / "big.log", "wb") as log:
            chunk = block * max(1, min(size, 1 << 20) // len(block))
            while log.tell() < size:
                log.write(chunk)
            log.write(ERROR + end)
        return "big.log"

    def idle(self):
        """The wake-ups of all the daemon's threads in IDLE_SECONDS, and its resident MiB."""
        process = Path("/proc") / str(json.loads(self.call("daemon", "status", "--json"))["pid"])

        def total(pattern, key):
            lines = (line.split() for path in process.glob(pattern) for line in path.read_text().splitlines())
            return sum(int(words[1]) for words in lines if words[0].endswith(key))

        time.sleep(1)
        before = total("task/*/status", "ctxt_switches:")
        time.sleep(IDLE_SECONDS)
        return total("task/*/status", "ctxt_switches:") - before, total("status", "VmRSS:") / 1024


def measure(bench):
    """Yields (what, value, unit, whether the target is met, the target in words)."""
    cold = []
    for _ in range(COLD_ROUNDS):
        bench.call("daemon", "stop")
        cold += bench.retry_gaps(1)
    warm = [gap for _ in range(10) for gap in bench.retry_gaps(10)]
    gaps = {
        f"exit to next start, median of {len(warm)}": statistics.median(warm),
        "exit to next start, 95th percentile": statistics.quantiles(warm, n=20)[-1],
        f"the same for a new daemon's first failure, median of {len(cold)}": statistics.median(cold),
    }
    for what, gap in gaps.items():
        yield what, gap, "ms", gap < 50, "under 50"

    usual = (bench.folder / "training.log").read_bytes()
    logs = [
        ("a usual log of 1 MiB", usual, 1, b"", 20),
        ("1 MiB of one-character lines", b".\n", MIB, b"", 20),
        ("a 1 GiB log", usual, 1024 * MIB, b"", 200),
        ("the same, with 2 MiB of other ranks' errors last", usual, 1024 * MIB, ECHO * (2 * MIB // len(ECHO)), 200),
        ("one line of 100 MiB", b"0.123 ", 100 * MIB, b"", 200),
        (
            "100 MiB of binary, and 2 MiB more after the error",
            random.Random(1).randbytes(MIB) + b"\n",
            100 * MIB,
            random.Random(2).randbytes(2 * MIB),
            200,
        ),
    ]
    for what, block, size, end, most in logs:
        milliseconds, peak = bench.diagnose(bench.write_log(block, size, end))
        yield f"diagnose {what}", milliseconds, "ms", milliseconds < most, f"under {most}"
        yield "  its peak memory", peak, "MiB", peak < 50, "under 50"

    with_hook, without = bench.python_starts()
    yield "the start-up hook's share of Python's start", with_hook - without, "ms", with_hook - without < 5, "under 5"

    milliseconds = float(subprocess.check_output([bench.program.parent / "scheduling_pass"]))
    yield "a scheduling pass with 10,000 jobs queued", milliseconds, "ms", milliseconds < 10, "under 10"

    for _ in range(1000):
        bench.call("submit", "--", "true")
    bench.call("wait")
    bench.call("status", "--all")
    wake_ups, resident = bench.idle()
    yield f"idle daemon: wake-ups in {IDLE_SECONDS} s", wake_ups, "", wake_ups == 0, "0"
    yield "idle daemon: resident memory, after 1,000 more jobs", resident, "MiB", resident < 15, "under 15"


def main():
    if sys.platform != "linux":
        sys.exit("the benchmark reads /proc, and so needs Linux")
    misses = 0
    # On the checkout's disk: the temporary folder may be in memory, where a sync costs nothing.
    programs = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory(dir=programs.parent) as folder:
        bench = Bench(programs, Path(folder))
        try:
            for what, value, unit, met, target in measure(bench):
                print(f"{what:<60}{value:>7.3g} {unit:<4} target: {target:<9} {'ok' if met else 'MISSED'}", flush=True)
                misses += not met
        finally:
            bench.call("daemon", "stop")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
