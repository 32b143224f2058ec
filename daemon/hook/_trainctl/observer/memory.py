"""How much memory this process holds, from counters that the host already has."""

import os
import sys
import time

from _trainctl import Any
from _trainctl.observer import record

RISE = 1.02  # A reading is noted once it is this much above the last.
PAUSE = 0.02  # Seconds between readings in the course of a training. A GPU's counters take ten times as long to read.

device = ["cpu", None]  # type: list[Any]  # The kind that the model is on, and PyTorch's own name for a GPU.
rises = {}  # type: dict[str, list[int]]  # By kind: the first reading, the highest, the rises, and the last one's update.
latest = {}  # type: dict[str, int]
next_reading = [0.0]


def resident():
    # type: () -> tuple[int, int]
    """The process's own bytes, and those that it shares with files. Beyond Linux, the first is its peak so far."""
    if sys.platform != "linux":
        return int(__import__("resource").getrusage(0).ru_maxrss), 0
    descriptor = os.open("/proc/self/statm", os.O_RDONLY)
    try:
        whole, shared = [int(pages) * os.sysconf("SC_PAGE_SIZE") for pages in os.read(descriptor, 256).split()[1:3]]
    finally:
        os.close(descriptor)
    return whole - shared, shared


def held(kind=None):
    # type: (str | None) -> int
    kind = kind or device[0]
    torch = sys.modules.get("torch")  # type: Any
    if kind == "cuda":
        return int(torch.cuda.memory_allocated(device[1]))
    return int(torch.mps.current_allocated_memory()) if kind == "mps" else resident()[0]


def peak():
    # type: () -> int
    """The most that `held` can have been so far."""
    torch = sys.modules["torch"]
    if device[0] == "cuda":
        return int(torch.cuda.max_memory_allocated(device[1]))
    if device[0] == "mps":
        return int(torch.mps.driver_allocated_memory())
    if sys.platform != "linux":
        return resident()[0]
    with open("/proc/self/status") as status:  # The figure of getrusage may be that of the process before its exec.
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM")) - resident()[1]


def ceiling():
    # type: () -> int | None
    """The most that `resident` can come to under a `ulimit` of the data segment or the address space."""
    resource = __import__("resource")
    limits = {
        "VmData:": resource.getrlimit(resource.RLIMIT_DATA)[0],
        "VmSize:": resource.getrlimit(resource.RLIMIT_AS)[0],
    }
    if sys.platform != "linux" or max(limits.values()) < 0:
        return None
    with open("/proc/self/status") as status:
        rows = [line.split() for line in status if limits.get(line.split()[0], -1) >= 0]
    return int(resident()[0] + min(limits[row[0]] - (int(row[1]) << 10) for row in rows))


def follow_growth(updates):
    # type: (int) -> None
    """After an update. From the second on, a training that does not leak holds about the same after each."""
    if updates < 2 or time.time() < next_reading[0]:
        return
    next_reading[0] = time.time() + PAUSE * (1 if device[0] == "cpu" else 10)
    for kind in {"cpu", device[0]}:
        # What a long batch leaves behind is gone after a short one, and a leak is not.
        reading = held(kind)
        now, latest[kind] = min(reading, latest.get(kind, reading)), reading
        series = rises.setdefault(kind, [now, now, 0, updates])
        if now > series[1] * RISE:
            series[1:] = [now, series[2] + 1, updates]
        elif now * RISE < series[1]:
            series[:] = [now, now, 0, updates]
        record.note("growth" if kind == "cpu" else "device_growth", series if series[2] > 1 else None)
