"""Notes which checkpoints the job itself writes."""

import io
import os
import sys

from _trainctl import Any
from _trainctl.files.folder import note, safely

globs = []  # type: list[bytes]
patterns = []  # type: list[Any]  # The globs as regular expressions, once a path has had to be matched.


def is_in_checkpoint(path):
    # type: (bytes) -> bool
    import re

    def translate(match):
        # type: (Any) -> bytes
        part = match.group(0)
        if part.startswith(b"["):
            return b"[^/]"
        wildcards = {b"**/": b"(?:.*/)?", b"**": b".*", b"*": b"[^/]*", b"?": b"[^/]"}
        return wildcards.get(part) or re.escape(part[-1:])

    if not patterns:
        parts = re.compile(b"\\*\\*/?|\\[[^]/]+\\]|\\\\?.", re.DOTALL)
        patterns.extend([re.compile(parts.sub(translate, glob.rstrip(b"/")) + b"(?:/|$)") for glob in globs])
    return any(each.match(form) for each in patterns for form in (os.path.abspath(path), os.path.realpath(path)))


def note_save(path):
    # type: (bytes | None) -> None
    if path is None or sys.version_info < (3, 3) or not globs or not is_in_checkpoint(path) or not os.path.exists(path):
        return
    for each in [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]:
        status = os.stat(each)
        note(b"saved", str(status.st_size).encode(), str(status.st_mtime_ns).encode(), os.path.basename(each))


def note_when_closed(file, path):
    # type: (Any, bytes) -> None
    """Only the layer below the buffer is touched, so a file that nobody closes is still flushed when dropped."""
    raw = file if isinstance(file, io.FileIO) else getattr(getattr(file, "buffer", file), "raw", None)  # type: Any
    if raw is None:
        return
    path = os.path.abspath(path)

    def close():
        # type: () -> None
        del raw.close
        raw.close()
        safely(note_save, path)

    raw.close = close
