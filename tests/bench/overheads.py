"""What trainctl adds to a job: the gap before a retry, the start-up hook, its observer, and a scheduling pass."""

import json
import statistics
import subprocess
import sys

from common import CACHE, Row, medians, timed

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

PRINT_ENVIRONMENT = "import json, os; print(json.dumps(dict(os.environ)))"

STEPS = """
import time, torch
model = torch.nn.Linear(1, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.0)
loader = torch.utils.data.DataLoader(torch.zeros(5000, 1), 1)
began = time.perf_counter()
for batch in loader:
    model(batch).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
print((time.perf_counter() - began) * 1000 / len(loader))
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


def hook_share(bench, more_tasks=None):
    """In milliseconds. Python's start drifts by more than that, so each with the hook is paired with one without."""
    given = json.loads(bench.call("run", "--", sys.executable, "-c", PRINT_ENVIRONMENT))
    plain = {name: value for name, value in bench.env.items() if name != "PYTHONDONTWRITEBYTECODE"}
    hooked = {**plain, **{name: given[name] for name in given if name.startswith(("PYTHONPATH", "TRAINCTL_HOOK"))}}
    del hooked["TRAINCTL_HOOK_PARENT"]
    hooked["TRAINCTL_HOOK"] += f",{more_tasks}" if more_tasks else ""
    timed([sys.executable, "-c", "import sys; assert sys.modules['_trainctl.observer.record'].path"], hooked)
    rounds = [[timed([sys.executable, "-c", "pass"], env)[0] for env in (hooked, plain)] for _ in range(PYTHON_ROUNDS)]
    return statistics.median(with_hook - without for with_hook, without in rounds)


def step_share(bench):
    """The milliseconds that the observer adds to a step that has next to no arithmetic."""

    def step(hook):
        milliseconds = float(bench.call("run", "--set", f"hook={hook}", "--", CACHE / "torch/bin/python", "-c", STEPS))
        observed = bench.jobs(bench.jobs()[-1]["name"])[0]["attempts"][0]["observed"]
        assert (observed and observed["updates"]) == (5000 if hook == "true" else None)
        return milliseconds

    observed, plain = medians(["true", "false"], 3, step)
    return observed - plain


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
    yield Row("the observer's share of Python's start", share, "ms", share < 10, "under 10")
    share = hook_share(bench, "cpu_mode,memory_growth,stacks,resume,cap")
    yield Row("the same with the hook's other tasks", share, "ms", share < 10, "under 10")
    share = step_share(bench)
    yield Row("the observer's share of an empty training step", share, "ms", share < 0.5, "under 0.5")

    milliseconds = float(subprocess.check_output([bench.program.parent / "scheduling_pass"]))
    yield Row("a scheduling pass with 10,000 jobs queued", milliseconds, "ms", milliseconds < 10, "under 10")
