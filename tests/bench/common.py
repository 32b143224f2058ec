"""What the sections share: a result's row, a private trainctl, and ways to time and weigh processes."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple, Optional

CACHE = Path(
    os.environ.get("TRAINCTL_DEV_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "trainctl-dev")
).resolve()
KIB = 1 << 10
MIB = 1 << 20
USUAL_LOG = "".join(
    f"epoch {n // 500} step {n} loss {1 / (n + 1):.6f} lr 0.001 312.5 samples/s\n" for n in range(20_000)
).encode()


class Row(NamedTuple):
    what: str
    value: float
    unit: str
    met: Optional[bool] = None  # None where there is no target.
    target: str = ""
    beside: str = ""  # What it is compared with.


class Bench:
    """A trainctl with its own state and working folder. Leaving a `with` block ends its jobs and its daemon."""

    def __init__(self, programs, folder):
        self.program = programs / "trainctl"
        self.folder = folder
        self.home = folder / "home"
        # The user's own settings for these programs must not lead to the user's own queues.
        self.env = {
            key: value for key, value in os.environ.items() if not key.startswith(("TRAINCTL_", "TS_", "PUEUE_"))
        }
        self.env["TRAINCTL_HOME"] = str(self.home)
        self.home.mkdir(parents=True)
        (folder / "training.log").write_bytes(USUAL_LOG)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.daemon_pid() is None:
            return
        unfinished = [str(job["id"]) for job in self.jobs() if not job["ended"]]
        if unfinished:
            self.call("cancel", "--now", *unfinished)
        self.call("daemon", "stop")

    def another(self, name):
        return Bench(self.program.parent, self.folder / name)

    def run(self, *arguments):
        return subprocess.run([self.program, *arguments], env=self.env, cwd=self.folder, capture_output=True, text=True)

    def call(self, *arguments):
        """The output of a command that must succeed."""
        result = self.run(*arguments)
        assert result.returncode == 0, f"trainctl {arguments} failed: {result.stderr}{result.stdout[-2000:]}"
        return result.stdout

    def jobs(self, *arguments):
        return json.loads(self.call("status", "--json", *arguments))["jobs"]

    def daemon_pid(self):
        status = json.loads(self.run("daemon", "status", "--json").stdout)
        return status["pid"] if status["running"] else None


def spawn(command, env, output, errors):
    """Runs a command that must succeed, and returns its milliseconds. subprocess would add a tenth to a short one's."""
    actions = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1), (os.POSIX_SPAWN_DUP2, errors.fileno(), 2)]
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, env, file_actions=actions), 0)
    milliseconds = (time.perf_counter() - began) * 1000
    assert status == 0, f"{command} failed: {os.pread(errors.fileno(), 2000, 0)}"
    return milliseconds


def timed(command, env):
    """The milliseconds of a whole process in the current folder, and its output, which goes to a file in memory."""
    with open(os.memfd_create("output")) as output, open(os.memfd_create("errors")) as errors:
        milliseconds = spawn(command, env, output, errors)
        output.seek(0)
        return milliseconds, output.read()


def medians(contestants, rounds, sample, average=statistics.median):
    """Each contestant's median of `sample(contestant)`. They take turns, and each round another goes first."""
    samples = {contestant: [] for contestant in contestants}
    for number in range(rounds):
        first = number % len(contestants)
        for contestant in contestants[first:] + contestants[:first]:
            samples[contestant].append(sample(contestant))
    return [average(kept) for kept in samples.values()]


def until(condition, what, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)
    return value


def _total(pid, pattern, key):
    lines = (line.split() for path in Path(f"/proc/{pid}").glob(pattern) for line in path.read_text().splitlines())
    numbers = [int(words[1]) for words in lines if words[0].endswith(key)]
    assert numbers, f"process {pid} has gone"
    return sum(numbers)


def resident_mib(pid):
    return _total(pid, "status", "VmRSS:") / KIB


def wake_ups(pid):
    """The context switches so far of all its threads."""
    return _total(pid, "task/*/status", "ctxt_switches:")


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
