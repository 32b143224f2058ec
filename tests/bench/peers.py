"""trainctl, task-spooler and pueue, side by side. In a row's comparison, the ratio is trainctl's figure to the other's."""

import contextlib
import json
import statistics
import sys
import time
from pathlib import Path

from common import KIB, MIB, USUAL_LOG, Row, figure, medians, resident_mib, spawn, wake_ups
from queues import Pueue, TaskSpooler, Trainctl

STAMP = ("date", "+%s%N")
MANY = 500
PUEUE_MANY = 10
ENDED = 5000
IDLE_SECONDS = 10

GIB = 1024 * MIB
BLOCK = USUAL_LOG[: 8 * KIB - 1] + b"\n"


def compared(what, contestants, values, unit, met=None, target=""):
    """The first value is trainctl's."""
    ours = values[0]
    others = [
        f"{other.name} {figure(value)}" + (f" ({ours / value:.2f}×)" if value else "")
        for other, value in zip(contestants[1:], values[1:])
    ]
    return Row(what, ours, unit, met, target, ", ".join(others))


def against_pueue(what, contestants, values, unit):
    """The target is pueue's figure, where it takes part."""
    pueue = [value for other, value in zip(contestants, values) if isinstance(other, Pueue)]
    return compared(what, contestants, values, unit, *((values[0] <= pueue[0], "≤ pueue") if pueue else ()))


def submit(queues):
    def alone(queue):
        milliseconds = queue.submit("true")
        if not isinstance(queue, Pueue):  # It starts jobs on a timer, and not for a submission.
            queue.wait()
        time.sleep(0.01)  # So that no tidying up falls into the next one's turn.
        return milliseconds

    yield against_pueue("one submit, to an idle queue", queues, medians(queues, 151, alone), "ms")
    for pueue in queues[2:]:
        pueue.finish_and_forget()
    with contextlib.ExitStack() as gates:
        for queue in queues:
            gates.enter_context(queue.blocked())
        behind = medians(queues, 151, lambda queue: queue.submit("true"))
    for queue in queues[:2]:
        queue.wait()
    for pueue in queues[2:]:
        pueue.finish_and_forget()
    yield against_pueue("one submit, behind a running job", queues, behind, "ms")


def gap(queues):
    def median_gap(queue):
        count = 3 if isinstance(queue, Pueue) else 41
        with queue.blocked():
            for _ in range(count):
                queue.submit(*STAMP)
        queue.wait()
        stamps = [int(queue.log(job).read_text()) for job in queue.ids[-count:]]
        assert stamps == sorted(stamps)
        return statistics.median(later - earlier for earlier, later in zip(stamps, stamps[1:])) / 1e6

    gaps = medians(queues, 5, median_gap)
    yield against_pueue("gap between two queued jobs", queues, gaps, "ms")


class PlainFile:
    name = "a plain file"


def output(queues):
    command = [sys.executable, "-S", "printer.py"]
    Path("printer.py").write_text(f"import os\nfor _ in range({GIB // len(BLOCK)}): os.write(1, {BLOCK!r})")

    def print_all(queue):
        began = time.perf_counter()
        if queue is PlainFile:
            path = queues[0].folder / "plain.log"
            with open(path, "w+b") as log:
                spawn(command, queues[0].env, log, log)
            seconds = time.perf_counter() - began
        else:
            queue.submit(*command)
            queue.wait()
            seconds = time.perf_counter() - began
            path = queue.log(queue.ids[-1])
        with open(path, "rb") as log:
            expected = BLOCK * (MIB // len(BLOCK))
            assert all(log.read(MIB) == expected for _ in range(GIB // MIB)) and not log.read(1), f"{path} is not whole"
        path.unlink()  # Or writing it back would slow the next one.
        return seconds

    contestants = [queues[0], PlainFile, *queues[1:]]
    # On a shared host each run is either quick or half as slow again, and a median would jump between the two.
    times = medians(contestants, 9, print_all, statistics.mean)
    yield against_pueue("a job that prints 1 GiB", contestants, times, "s")


def many(queues):
    def first_submit_to_last_end(queue):
        count = PUEUE_MANY if isinstance(queue, Pueue) else MANY
        began = time.time()
        for _ in range(count - 1):
            queue.submit("true")
        queue.submit(*STAMP)
        queue.wait()
        return (int(queue.log(queue.ids[-1]).read_text()) / 1e9 - began) * MANY / count

    times = medians(queues, 3, first_submit_to_last_end)
    row = against_pueue(f"{MANY} trivial jobs, one at a time", queues, times, "s")
    yield row._replace(beside=f"{row.beside} scaled from {PUEUE_MANY} jobs") if queues[2:] else row


def memory(queues):
    def daemons(what):
        sizes = [resident_mib(queue.pid) for queue in queues]
        return compared(what, queues, sizes, "MiB", sizes[0] < 20, "under 20")

    yield daemons(f"the daemon's memory with {ENDED:,} ended jobs")
    for queue in queues:
        queue.list_all()
        queue.check()
    yield daemons("  after listing them all, also as JSON")

    sizes = []
    for queue in queues[:2]:  # pueue has no process for each job.
        with queue.blocked() as parent:
            assert parent != queue.pid
            sizes.append(resident_mib(parent))
        queue.wait()
    yield compared("a shim's memory", queues, sizes, "MiB", sizes[0] <= 2, "≤ 2")


def listing(queues):
    def as_json(queue):
        milliseconds, text = queue.timed(*queue.LIST, "--json")
        assert len(json.loads(text)["tasks" if isinstance(queue, Pueue) else "jobs"]) == len(queue.ids)
        return milliseconds

    times = medians(queues, 9, lambda queue: queue.list_all())
    yield against_pueue(f"list {ENDED:,} jobs", queues, times, "ms")
    with_json = [queues[0], *queues[2:]]
    yield against_pueue("  as JSON", with_json, medians(with_json, 9, as_json), "ms")


def idle(queues):
    pids = [queue.pid for queue in queues]
    time.sleep(1)
    before = [wake_ups(pid) for pid in pids]
    time.sleep(IDLE_SECONDS)
    counts = [wake_ups(pid) - earlier for pid, earlier in zip(pids, before)]
    yield compared(f"idle wake-ups in {IDLE_SECONDS} s", queues, counts, "", counts[0] == 0, "0")


ROWS = {"submit": submit, "gap": gap, "output": output, "many": many, "memory": memory, "list": listing, "idle": idle}


def measure(bench, rows=ROWS, with_pueue=True):
    with contextlib.ExitStack() as stack:
        kinds = [Trainctl, TaskSpooler, *([Pueue] if with_pueue else [])]
        queues = [stack.enter_context(kind(bench)) for kind in kinds]
        for name in rows:
            for queue in queues:
                queue.fill(ENDED if name in ("list", "memory") else 1)
            yield from ROWS[name](queues)
        for queue in queues:
            queue.check()
