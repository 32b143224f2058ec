"""What trainctl adds to a job: the gap before a retry, the start-up hook, and a scheduling pass."""

import statistics
import subprocess
import sys

from common import Row, timed

COLD_ROUNDS = 15
PYTHON_ROUNDS = 401

# Prints a usual log and a PyTorch error, and notes the time when it starts and just before it exits.
JOB = r"""
date +%s%N >> starts
[ "$TRAINCTL_BATCH_SIZE" = 1 ] && exit 0
cat training.log
echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate $TRAINCTL_BATCH_SIZE.00 KiB."
date +%s%N >> exits
exit 1
"""


def retry_gaps(bench, failures):
    """Milliseconds from each failed attempt's last act to the next attempt's first."""
    files = [bench.folder / "starts", bench.folder / "exits"]
    for file in files:
        file.write_text("")
    job = bench.call("submit", "--fresh", "--batch-size", str(2**failures), "--", "sh", "-c", JOB).strip()
    bench.call("wait", job)
    starts, exits = ([int(word) for word in file.read_text().split()] for file in files)
    assert len(exits) == failures == len(starts) - 1
    return [(start - end) / 1e6 for end, start in zip(exits, starts[1:])]


def hook_share(bench):
    """In milliseconds. Python's start drifts by more than that, so each with the hook is paired with one without."""
    path = bench.call("run", "--set", "device=cpu", "--", "sh", "-c", "echo $PYTHONPATH").strip()
    plain = {name: value for name, value in bench.env.items() if name != "PYTHONDONTWRITEBYTECODE"}
    hooked = {**plain, "PYTHONPATH": path, "TRAINCTL_HOOK": "cpu_mode,memory_growth,stacks,scale,resume,cap"}
    timed([sys.executable, "-c", "import sys; sys.modules['_trainctl.stacks']"], hooked)
    rounds = [[timed([sys.executable, "-c", "pass"], env)[0] for env in (hooked, plain)] for _ in range(PYTHON_ROUNDS)]
    return statistics.median(with_hook - without for with_hook, without in rounds)


def measure(bench):
    cold = []
    for _ in range(COLD_ROUNDS):
        bench.call("daemon", "stop")
        cold += retry_gaps(bench, 1)
    warm = [gap for _ in range(10) for gap in retry_gaps(bench, 10)]
    gaps = {
        f"exit to next start, median of {len(warm)}": statistics.median(warm),
        "exit to next start, 95th percentile": statistics.quantiles(warm, n=20)[-1],
    }
    for what, gap in gaps.items():
        yield Row(what, gap, "ms", gap < 50, "under 50")

    first = statistics.median(cold)  # It includes reading the rules, and so has the target of a diagnosis.
    yield Row(
        f"the same for a new daemon's first failure, median of {len(cold)}", first, "ms", first < 200, "under 200"
    )

    share = hook_share(bench)
    yield Row("the start-up hook's share of Python's start", share, "ms", share < 5, "under 5")

    milliseconds = float(subprocess.check_output([bench.program.parent / "scheduling_pass"]))
    yield Row("a scheduling pass with 10,000 jobs queued", milliseconds, "ms", milliseconds < 10, "under 10")
