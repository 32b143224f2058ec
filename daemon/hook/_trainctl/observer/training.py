"""The course of the training, as the frameworks' modules report it. Nothing here knows a framework."""

import os
import sys

from _trainctl import Any
from _trainctl.observer import memory, record

FIRST_UPDATES = 20  # Within these a change can still be taken back.
MOST_SAVED_FILES = 20000


class Stage(object):
    """One call of a framework's fit, or one optimiser's part in a loop of the user's own."""

    def __init__(self, number=0, framework=""):
        # type: (int, str) -> None
        self.number = number
        self.framework = framework
        self.batches = self.updates = self.samples = 0
        self.pending = 0  # The batches since the last update.
        self.ends_epoch = False  # The last batch was its loader's last.
        self.rate = None  # type: float | None
        self.rates = []  # type: list[float]  # Of the first updates.
        self.schedules = []  # type: list[str]
        self.loader = None  # type: Any  # The batch size and the number of samples of the training's loader.
        self.certainty = -1  # That this loader is the training's.


now = Stage()
phase = ""
is_in_training_mode = False  # The model.
evaluated = 0  # The batches that the latest evaluation has begun.
may_skip = False  # A gradient scaler leaves out an update that overflows.
saved_files = 0
checker = None  # type: Any  # The module `check`, in an attempt whose change is checked.


def enter(new_phase):
    # type: (str) -> None
    global phase
    phase = new_phase
    record.show("%s %d %d %r %d" % (phase or "-", now.updates, now.samples, now.rate, evaluated))


def begin_stage(framework=""):
    # type: (str) -> None
    global now
    if now.batches or now.updates:
        now = Stage(now.number + 1)
        for key in ("loader", "plan", "planned_updates", "per_update", "rates", "base_rate", "schedule", "checkpoints"):
            record.note(key, None)
        record.note("stage", now.number)
        enter("setup")
    now.framework = framework
    record.note("framework", framework)


def tell(event, *facts):
    # type: (str, *Any) -> None
    if checker is not None:
        getattr(checker, event)(*facts)


def meet_loader(size, samples, is_plain, certainty):
    # type: (int | None, int | None, bool, int) -> None
    """`is_plain` says that the hook could give the loader another batch size."""
    if certainty >= now.certainty:
        now.loader, now.certainty = (size, samples), certainty
        record.note("loader", [size or 0, samples or 0, int(is_plain), certainty])


def meet_evaluation(size, samples, number):
    # type: (int | None, int | None, int) -> None
    """Before a batch of an evaluation. `size` is None if the hook could not give it another."""
    global evaluated
    evaluated = number
    record.note("evaluation", size and [size, samples or 0])


def plan(size, accumulation, processes):
    # type: (int | None, int | None, int) -> None
    """What a framework holds when it starts. `accumulation` is None where the framework cannot accumulate."""
    record.note("plan", [size or 0, accumulation or 0])
    record.note("processes", processes)


def plan_updates(updates):
    # type: (int | None) -> None
    record.note("planned_updates", updates)
    tell("on_plan", updates)


def note_memory():
    # type: () -> None
    """Before the first step."""
    record.note("memory_before", memory.resident()[0])


def count_batch(samples, ends_epoch, rate):
    # type: (int, bool, float | None) -> None
    now.batches += 1
    now.pending += 1
    now.samples += samples
    now.ends_epoch = ends_epoch
    tell("on_batch", rate)


def count_update(rate):
    # type: (float | None) -> None
    now.updates += 1
    now.rate = rate
    if now.updates <= FIRST_UPDATES and rate is not None and not may_skip:
        now.rates.append(rate)
        record.note("rates", [repr(each) for each in now.rates])
    # Some loops make their first update after a single batch.
    if now.updates == 2 and now.pending and not now.ends_epoch and not may_skip:
        record.note("per_update", now.pending)
    tell("on_update")
    now.pending = 0


def as_glob(folder):
    # type: (Any) -> str
    return "".join("\\" + each if each in "*?[\\" else each for each in os.path.realpath(folder))


def note_saved(path):
    # type: (Any) -> None
    """A checkpoint's files, by which the daemon knows them for this job's. It learns only later where to look."""
    global saved_files
    for each in [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]:
        if saved_files < MOST_SAVED_FILES and os.path.isfile(each) and sys.version_info >= (3, 3):
            saved_files += 1
            status = os.stat(each)
            record.note("saved", [status.st_size, status.st_mtime_ns, os.path.basename(each)])
