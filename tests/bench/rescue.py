"""Failed attempts and time to a finished model on the PyTorch example, for trainctl and what people use instead."""

import contextlib
import math
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from common import CACHE, Row
from memory_cgroup import memory_cgroup

HERE = Path(__file__).resolve().parent
PYTHON = CACHE / "transformers5/bin/python"
SOURCES = [*(HERE / "rescue_job").glob("*.py"), *(HERE.parents[1] / "examples/digits").glob("*.py")]
OPTIONS = ["--batch-size", "512", "--accum", "1", "--steps", "1"]
CAP = 1.5  # A hang may last this many times as long as the watchers wait,
BACKOFF = 3  # and these seconds more, in which trainctl pauses before its retry.

# It accumulates, as trainctl does, so that both train the same model.
LOOP = """
for batch in 512 256 128 64 32 16; do
  "$@" --batch-size $batch --accum $((512 / batch)) && exit
done
exit 1
"""


class Fault(NamedTuple):
    name: str
    title: str
    cause: str  # As trainctl must name it, which shows that the fault was the intended one.
    options: tuple = ()
    memory_mib: int = 0


NO_FAULT = Fault("none", "no fault", "none")
FAULTS = [
    Fault("allocator", "an allocator error", "host_oom", options=("--budget-mib", "400")),
    Fault("kill", "a kernel OOM kill", "host_oom", memory_mib=700),
    Fault("abort", "an abort", "gpu_fault", options=("--device", "mps")),
    Fault("hang", "a hang", "hang"),
    Fault("module", "a missing module", "environment"),
]


class Outcome(NamedTuple):
    end: str  # finished, gave up or still hung
    failures: int
    seconds: float

    def __str__(self):
        end = "**finished**" if self.end == "finished" else self.end
        return f"{end}: {self.failures} failed, {self.seconds:.1f} s"


def commands(bench, fault, patience):
    """Those that can watch for a hang are told to, after `patience` seconds."""
    hangs = fault.name == "hang"
    stall_timeout = ["--set", f"retry.stall_timeout={patience}s"] if hangs else []
    watchdog = ["env", f"STEP_LIMIT={patience}"]
    torchrun = [PYTHON, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=1", "--max-restarts=3"]
    return {
        "trainctl": [bench.program, "run", *stall_timeout, "--", PYTHON, "faulty.py"],
        "a shell loop": ["sh", "-c", LOOP, "loop", PYTHON, "faulty.py"],
        "accelerate": [PYTHON, "with_accelerate.py"],
        "torchrun": [*watchdog, *torchrun, "with_watchdog.py"] if hangs else [*torchrun, "faulty.py"],
    }


def wait_unless_hung(process, folder, seconds):
    """Returns whether it ended. It has not, if `seconds` after the hang began there is no new attempt."""
    hung, attempts = folder / "hung", folder / "attempts"
    while process.poll() is None:
        if hung.exists() and attempts.stat().st_mtime <= hung.stat().st_mtime < time.time() - seconds:
            return False
        time.sleep(0.02)
    return True


def run(bench, command, fault, patience):
    """Runs the job in the folder of `bench`, which must be new."""
    for source in SOURCES:
        shutil.copy(source, bench.folder)
    env = {**bench.env, "FAULT": fault.name, "PYTHONUNBUFFERED": "1", "CUDA_VISIBLE_DEVICES": "-1"}
    env["TMPDIR"] = str(bench.folder)
    output = bench.folder / "output"
    cgroup = memory_cgroup(fault.memory_mib) if fault.memory_mib else contextlib.nullcontext([])
    with cgroup as wrapper, bench, open(output, "w") as log:
        words = [*wrapper, *command, *OPTIONS, *fault.options]
        began = time.monotonic()
        process = subprocess.Popen(words, env=env, cwd=bench.folder, stdout=log, stderr=log, start_new_session=True)
        try:
            ended = wait_unless_hung(process, bench.folder, CAP * patience + BACKOFF)
            seconds = time.monotonic() - began
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
                process.wait()
        text = output.read_text()
        if command[0] == bench.program:
            assert bench.jobs()[0]["attempts"][0]["cause"] == fault.cause, text

    finished = process.returncode == 0
    assert finished == bool(re.search(r"^accuracy \d", text, re.MULTILINE)) and (bench.folder / "attempts").exists(), (
        text
    )
    failures = len((bench.folder / "attempts").read_text().splitlines()) - finished
    assert bool(failures) == (fault is not NO_FAULT), text
    return Outcome("finished" if finished else "gave up" if ended else "still hung", failures, seconds)


def measure(bench):
    assert PYTHON.exists(), "PyTorch and accelerate are not installed; run ./dev bench"
    # This also brings PyTorch into the page cache. No silence of a healthy job is as long as the whole job.
    plain = run(bench.another("plain"), [PYTHON, "faulty.py"], NO_FAULT, 0)
    patience = math.ceil(plain.seconds)
    names = list(commands(bench, NO_FAULT, patience))
    table = [["fault", *names], ["---"] * (len(names) + 1)]
    for fault in FAULTS:
        outcomes = []
        for number, name in enumerate(names):
            private = bench.another(f"{fault.name}-{number}")
            outcomes.append(run(private, commands(private, fault, patience)[name], fault, patience))
        table.append([fault.title, *map(str, outcomes)])
        ours = outcomes[0]
        if fault.name == "module":
            met, target = (ours.end, ours.failures) == ("gave up", 1), "gives up after 1"
        else:
            met, target = ours.end == "finished", "finishes"
        yield Row(f"{fault.title}: trainctl's failed attempts", ours.failures, "", met, target)

    print("", *(f"| {' | '.join(row)} |" for row in table), "", sep="\n")
    print(f"With no fault the job takes {plain.seconds:.1f} s. trainctl and torchrun wait {patience} s on a hang.")
    print(f"Whoever had started no new attempt {CAP * patience + BACKOFF:g} s into the hang was stopped.\n")
