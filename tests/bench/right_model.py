"""The time to the right model on jobs that train for a minute, for trainctl and the two ways to shrink a batch.

Each job has one thread. Two run at a time, one for each fault, so that all contestants meet the same load.
"""

import array
import contextlib
import math
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Optional

from common import CACHE, KIB, Row
from memory_cgroup import memory_cgroup

SOURCES = Path(__file__).resolve().parent / "long_job"
PYTHON = CACHE / "transformers5/bin/python"
LEAST_SECONDS = 60
SHARE = 0.6  # Of a step's memory, which the limit leaves room for.
ROUNDING = 1e-3
FAULTS = {"allocator": "an allocator error", "kill": "a kernel kill"}

LOOP = """
size=$1 accumulation=$2; shift 2
for batch in 64 32 16 8 4 2 1; do
  "$@" $size $batch $accumulation $((64 / batch)) && exit
done
exit 1
"""


class Outcome(NamedTuple):
    moves: Optional[array.array]  # How far each weight moved, if the job finished.
    failures: int
    seconds: float
    folder: Path

    def distance(self, reference):
        """As a share of how far the unlimited run moved the weights."""
        return math.dist(self.moves, reference.moves) / math.hypot(*reference.moves)

    def cell(self, reference):
        if self.moves is None:
            return f"gave up: {self.failures} failed, {self.seconds:.0f} s"
        return f"{self.distance(reference):.1g} apart: {self.failures} failed, {self.seconds:.0f} s"

    def mib(self, moment, key):
        return int(re.search(rf"{key}:\s*(\d+)", (self.folder / moment).read_text())[1]) // KIB

    def step_mib(self):
        return self.mib("after", "VmHWM") - self.mib("before", "VmRSS")


def run(bench, command, memory_mib=0, **variables):
    """In the folder of `bench`, whose daemon, if the command starts one, is stopped afterwards."""
    shutil.copytree(SOURCES, bench.folder, dirs_exist_ok=True)
    env = {**bench.env, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "HF_HUB_OFFLINE": "1", **variables}
    cgroup = memory_cgroup(memory_mib) if memory_mib else contextlib.nullcontext([])
    with cgroup as wrapper, bench, open(bench.folder / "output", "w") as log:
        began = time.monotonic()
        status = subprocess.call([*wrapper, *map(str, command)], env=env, cwd=bench.folder, stdout=log, stderr=log)
        seconds = time.monotonic() - began
    attempts = len((bench.folder / "attempts").read_text().splitlines())
    moves = array.array("f", (bench.folder / "moves").read_bytes()) if status == 0 else None
    return Outcome(moves, attempts - (status == 0), seconds, bench.folder)


def contest(bench, name, command, memory_mib):
    """The seconds of trainctl's last attempt, and each contestant's outcome.

    That attempt is the job started with the final settings. A second run would differ by more than the failed attempt takes.
    """
    ours = bench.another(f"{name}-trainctl")
    loop = ["sh", "-c", LOOP, "loop", "--batch-size", "--grad-accum", PYTHON, "train.py", *command]
    outcome = run(ours, [ours.program, "run", "--", PYTHON, "train.py", *command], memory_mib)
    with ours:
        last = ours.jobs()[0]["attempts"][-1]
    return [
        last["duration_ms"] / 1000,
        outcome,
        run(bench.another(f"{name}-loop"), loop, memory_mib),
        run(bench.another(f"{name}-accelerate"), [PYTHON, "with_accelerate.py", *command], memory_mib),
    ]


def measure_model(bench, model, pool, table):
    def unlimited(name, steps, **variables):
        return run(bench.another(f"{model}-{name}"), [PYTHON, "train.py", model, "--samples", 64 * steps], **variables)

    # glibc holds on to more than a step needs, and not the same amount twice. The variable shows the true need.
    lean = pool.submit(unlimited, "lean", 2, MALLOC_MMAP_THRESHOLD_="65536")
    steps = math.ceil(1.1 * LEAST_SECONDS / float((unlimited("pace", 4).folder / "pace").read_text()))
    room = int(SHARE * lean.result().step_mib())
    references = list(pool.map(unlimited, FAULTS, [steps] * len(FAULTS)))
    command = [model, "--samples", 64 * steps]
    contests = [
        pool.submit(
            contest,
            bench,
            f"{model}-a",
            [*command, "--data-limit-mib", lean.result().mib("before", "VmData") + room],
            0,
        ),
        pool.submit(contest, bench, f"{model}-k", command, lean.result().mib("before", "RssAnon") + room),
    ]
    for title, reference, outcomes in zip(FAULTS.values(), references, contests):
        final_seconds, ours, *peers = outcomes.result()
        assert ours.moves and ours.failures, (ours.folder / "output").read_text()
        table.append(
            [f"{model}, {title}", f"{reference.seconds:.0f} s", *(each.cell(reference) for each in (ours, *peers))]
        )
        what, distance = f"{model}, {title}", ours.distance(reference)
        yield Row(f"{what}: distance of the weights", distance, "", distance == 0, "0")
        for beside, seconds, most in (
            ("its final settings", final_seconds, 1.1),
            ("the unlimited run", reference.seconds, 1.7),
        ):
            ratio = ours.seconds / seconds
            yield Row(f"{what}: time over {beside}", ratio, "x", ratio <= most, f"at most {most}", f"{seconds:.0f} s")


def measure_trainer(bench, pool, table):
    job = [
        PYTHON,
        "finetune.py",
        "--output_dir",
        "out",
        "--save_strategy",
        "no",
        "--report_to",
        "none",
        "--optim",
        "sgd",
    ]
    job += ["--num_train_epochs", "1", "--learning_rate", "0.1"]
    size, accumulation = "--per_device_train_batch_size", "--gradient_accumulation_steps"
    eighth = pool.submit(run, bench.another("eighth"), [*job, size, 8, accumulation, 8, "--max_steps", 2])
    reference = run(bench.another("trainer"), [*job, size, 64])
    # Half as much again as a batch of 8 takes, and so too little for 16.
    limit = eighth.result().mib("before", "RssAnon") + int(
        1.5 * min(eighth.result().step_mib(), reference.step_mib() / 7)
    )
    private = bench.another("trainer-trainctl")
    ours = pool.submit(run, private, [private.program, "run", "--", *job, size, 64], limit)
    loop = run(bench.another("trainer-loop"), ["sh", "-c", LOOP, "loop", size, accumulation, *job], limit)
    ours = ours.result()
    assert ours.moves and loop.failures >= 3, (ours.folder / "output").read_text()
    table.append(["Trainer, eightfold", f"{reference.seconds:.0f} s", ours.cell(reference), loop.cell(reference), ""])
    distance, ratio = ours.distance(reference), ours.seconds / loop.seconds
    yield Row("Trainer, eightfold: distance of the weights", distance, "", distance < ROUNDING, f"under {ROUNDING}")
    yield Row(
        "Trainer, eightfold: time over the shell loop's", ratio, "x", ratio < 1, "under 1", f"{loop.seconds:.0f} s"
    )


def measure(bench):
    assert PYTHON.exists(), "PyTorch and Transformers are not installed; run ./dev bench"
    table = [["job", "unlimited", "trainctl", "a shell loop", "accelerate"], ["---"] * 5]
    with ThreadPoolExecutor(2) as pool:
        yield from measure_trainer(bench, pool, table)
        for model in ("cnn", "transformer"):
            yield from measure_model(bench, model, pool, table)
    print("", *(f"| {' | '.join(row)} |" for row in table), "", sep="\n")
