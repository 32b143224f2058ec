"""What this attempt is to change inside the process. daemon/launch/hook_change.hpp has the format.

Each change is absolute, as in "where it is 64, make it 16". So it does no harm after the command has made it too.
"""

import numbers
import os
import sys

from _trainctl import TASKS, Any, load
from _trainctl.observer import process, record

fields = {}  # type: dict[str, list[str]]  # Empty in a process that the change is not meant for.


def is_size(value):
    # type: (Any) -> bool
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0


def divide_up(number, divisor):
    # type: (int, int) -> int
    return -(-number // divisor)


def text(key):
    # type: (str) -> str
    return fields.get(key, [""])[-1]


def number(key):
    # type: (str) -> int
    return int(text(key) or 0)


def pieces():
    # type: () -> int
    """How many batches make one of the first attempt's, if this is a split; or else 1."""
    return number("pieces") or 1


def new_size(size):
    # type: (int) -> int
    """For the training's batch."""
    is_meant = size == number("old_batch_size") or (text("caps_all") and size > number("batch_size"))
    return number("batch_size") if is_meant and text("batch_size") else size


def new_size_for_evaluation(size):
    # type: (int) -> int
    return min(size, number("evaluation") or size)


def new_accumulation(size, own, is_asked_again=False):
    # type: (int, int, bool) -> int
    """For a framework that holds this batch size and accumulation, either of which may have been changed already.

    If nothing can have changed it, a batch of the new size is another training's, and stays as it is.
    """
    wanted = number("grad_accum")
    if not wanted or own == wanted:
        return own
    was_changed = size == number("batch_size") and (is_asked_again or text("typed") or text("inside") == "anywhere")
    if (size == number("old_batch_size") or was_changed) and own == number("old_grad_accum"):
        return wanted
    if not text("old_grad_accum"):
        return max(own, wanted)
    return own * divide_up(size, new_size(size))


def held_value(key, value):
    # type: (str, int) -> int
    for setting in ("batch_size", "grad_accum", "workers"):
        if key in fields.get(setting + "_key", ()) and value == number("old_" + setting):
            return number(setting)
    return new_size_for_evaluation(value) if key in fields.get("evaluation_key", ()) else value


def count_of_batches(name, value, factor):
    # type: (str, Any, int) -> Any
    """A framework's setting that counts batches, and so grows as they shrink. Noted, so that it grows only once."""
    if not is_size(value):
        return value
    record.note("count:" + name, value)
    return value * factor if number("count:" + name) in (0, value) else value


def is_to_resume():
    # type: () -> bool
    """Whether it is for the hook to hand the checkpoint to the framework, since no flag does."""
    return text("resumes") == "inside" and process.run == number("run")


def read():
    # type: () -> dict[str, list[str]]
    with open(os.path.join(os.path.dirname(record.FOLDER), "change"), "rb") as file:
        whole = getattr(os, "fsdecode", str)(file.read())
    found = {}  # type: dict[str, list[str]]
    for entry in whole.split("\n")[1:-2]:
        key, _, value = entry.partition("=")
        found.setdefault(key, []).append("\\".join(part.replace("\\n", "\n") for part in value.split("\\\\")))
    return found


def edit_arguments():
    # type: () -> None
    """For a program that a script or a launcher starts. A word such as a time stamp may differ from the last time."""
    words = list(sys.argv)
    swaps = [each.split("\0") for each in fields.get("swap", [])]
    if len(words) != number("arguments") + 1 or any(words[int(swap[0])] != swap[1] for swap in swaps):
        return
    if text("resumes") and process.run != number("run"):
        return
    parts = [[word] for word in words]
    for swap in swaps:
        parts[int(swap[0])] = swap[2:]
    for insertion in [each.split("\0") for each in fields.get("insert", [])]:
        parts[int(insertion[0])] += insertion[1:]
    sys.argv[:] = [word for part in parts for word in part]


def start():
    # type: () -> None
    found = read()
    if "observe" not in TASKS or found.get("program", [process.program])[-1] != process.program:
        return
    fields.update(found)
    if "swap" in fields or "insert" in fields:
        edit_arguments()
    # `accelerate launch` passes the accumulation of its own config file on like this, and that beats the script's.
    variable = "ACCELERATE_GRADIENT_ACCUMULATION_STEPS"
    if text("grad_accum") and os.environ.get(variable) == text("old_grad_accum"):
        os.environ[variable] = text("grad_accum")
    if text("run") and process.run == number("run"):
        load("check").start()
