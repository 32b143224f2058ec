"""The scale task's dealings with the supervisor: which batch sizes the script asked for, and which it gets."""

import numbers
import os

MYPY = False
if MYPY:
    from typing import Any, Optional, Set

# The attribute in which a BatchSampler that was capped keeps the size that it was asked for.
ASKED = "_trainctl_asked"

written = set()  # type: Set[str]


def is_size(value):
    # type: (Any) -> bool
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0


def setting(name):
    # type: (str) -> Optional[int]
    text = os.environ.get(name, "")
    return int(text) if text.isdigit() and int(text) > 0 else None


def note(role, size, own_accumulation=None):
    # type: (str, int, Optional[int]) -> None
    """`own_accumulation` is None where it cannot be raised."""
    line = "%s %d %s\n" % (role, size, own_accumulation or "-")
    path = os.environ.get("TRAINCTL_HOOK_NOTES")
    if not path or line in written:
        return
    written.add(line)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, line.encode())
        finally:
            os.close(descriptor)
    except EnvironmentError as error:  # A full disk is no reason to leave the batch too large.
        __import__("_trainctl_hook").report("its notes", error)


def capped(size):
    # type: (int) -> int
    return min(size, setting("TRAINCTL_HOOK_BATCH") or size)


def divide_up(number, divisor):
    # type: (int, int) -> int
    return -(-number // divisor)


def pieces(size):
    # type: (int) -> int
    """How many capped batches it takes to hold one of this size."""
    return divide_up(size, capped(size))


def accumulation(size, own):
    # type: (int, int) -> int
    """The supervisor's figure is for the job's largest batch; a smaller one, cut by less, needs less."""
    wanted = setting("TRAINCTL_HOOK_ACCUM") or own
    if setting("TRAINCTL_HOOK_BATCH"):
        wanted = min(wanted, own * pieces(size))
    return max(own, wanted)


def asked_of(loader):
    # type: (Any) -> Optional[int]
    """The batch size that the script asked of a DataLoader, if it is one that a cap applies to."""
    batches = getattr(loader, "batch_sampler", None)
    if type(batches).__name__ != "BatchSampler" or not type(batches).__module__.startswith("torch."):
        return None
    size = vars(batches).get(ASKED, vars(batches).get("batch_size"))
    return size if is_size(size) else None
