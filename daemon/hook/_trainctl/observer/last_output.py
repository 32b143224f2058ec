"""The last words that the process printed. Where no update can be counted, steps of training there stand for updates."""

import os
import sys

from _trainctl import Any
from _trainctl.observer import record

LONGEST = 4096

deque = __import__("_collections").deque  # Importing collections would slow every start.
writes = deque(maxlen=200)  # type: Any
steps = deque(maxlen=40)  # type: Any  # The pieces of the latest lines that may be steps, which a report would crowd out.
is_in_step_line = False  # The last piece in `steps` did not end its line.


def remember(text):
    # type: (str) -> None
    global is_in_step_line
    writes.append(text)
    if is_in_step_line or "oss" in text or "poch" in text or "tep" in text:
        steps.append(text[:400])
        is_in_step_line = not text.endswith("\n")


def follow(stream):
    # type: (Any) -> None
    """The stream stays the same object. The log would not do: it has other processes' words, or none of this one's."""
    original = stream.write

    def write(text):
        # type: (str) -> Any
        count = original(text)
        if type(text) is str:
            remember(text[-LONGEST:])
        return count

    vars(write)["__self__"] = stream
    stream.write = write


def forget():
    # type: () -> None
    writes.clear()
    steps.clear()


def start():
    # type: () -> None
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "__dict__"):
            follow(stream)


def read():
    # type: () -> bytes
    return (
        ("".join(list(steps))[-LONGEST:] + "\n" + "".join(list(writes))[-LONGEST:]).lstrip().encode("utf-8", "replace")
    )


def was_stopped():
    # type: () -> bool
    return os.path.exists(os.path.join(os.path.dirname(record.FOLDER), "stopping"))
