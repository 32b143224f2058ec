"""The scale task's dealings with the supervisor: the batch sizes that the script asks for, and their caps."""

import numbers
import os

from _trainctl import Any, append, attempt

# The attribute in which a BatchSampler that was capped keeps the size that the script asked for.
ASKED = "_trainctl_asked"

written = set()  # type: set[str]


def is_size(value):
    # type: (Any) -> bool
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0


def setting(name):
    # type: (str) -> int | None
    text = os.environ.get(name, "")
    return int(text) if text.isdigit() and int(text) > 0 else None


def note(role, size, own_accumulation=None):
    # type: (str, int, int | None) -> None
    """`own_accumulation` is None where the hook cannot raise the accumulation."""
    line = "%s %d %s\n" % (role, size, own_accumulation or "-")
    path = os.environ.get("TRAINCTL_HOOK_NOTES")
    if path and line not in written:
        written.add(line)
        attempt("its notes", append, path, line.encode())  # A full disk is no reason to leave the batch too large.


def capped(size):
    # type: (int) -> int
    return min(size, setting("TRAINCTL_HOOK_BATCH") or size)


def divide_up(number, divisor):
    # type: (int, int) -> int
    return -(-number // divisor)


def pieces(size):
    # type: (int) -> int
    """How many capped batches together hold a batch of this size."""
    return divide_up(size, capped(size))


def accumulation(size, own):
    # type: (int, int) -> int
    """The supervisor's figure is for the job's largest batch; a smaller batch is cut by less, and needs less."""
    wanted = setting("TRAINCTL_HOOK_ACCUM") or own
    if setting("TRAINCTL_HOOK_BATCH"):
        wanted = min(wanted, own * pieces(size))
    return max(own, wanted)


def asked_of(loader):
    # type: (Any) -> int | None
    """The batch size that the script asked of a DataLoader, or None for a loader that no cap applies to."""
    batches = getattr(loader, "batch_sampler", None)
    if type(batches).__name__ != "BatchSampler" or not type(batches).__module__.startswith("torch."):
        return None
    size = vars(batches).get(ASKED, vars(batches).get("batch_size"))
    return size if is_size(size) else None
