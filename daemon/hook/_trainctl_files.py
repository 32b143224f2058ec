"""Hands a changed config file's text to whoever reads the file, and notes which checkpoints the job itself writes.

TRAINCTL_HOOK_FILES names a folder of the daemon's (daemon/launch/watched_files.hpp has its formats). Its `list` says
what to watch, and what happens is appended to its `notes`. Paths are bytes here.
"""

import io
import os
import sys

MYPY = False
if MYPY:
    from typing import Any, Callable, List, Optional, Set, Tuple

encode = getattr(os, "fsencode", str)  # type: Any
plain_open = io.open  # type: Any
FOLDER = encode(os.environ.get("TRAINCTL_HOOK_FILES", ""))

configs = []  # type: List[Tuple[bytes, int, bytes]]  # The number, size and path of each.
globs = []  # type: List[bytes]
patterns = []  # type: List[Any]
noted = set()  # type: Set[bytes]


def read(path):
    # type: (bytes) -> bytes
    with plain_open(path, "rb") as file:
        return bytes(file.read())


def note(*words):
    # type: (*bytes) -> None
    descriptor = os.open(os.path.join(FOLDER, b"notes"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, b" ".join(words) + b"\0")
    finally:
        os.close(descriptor)


def note_once(event, number):
    # type: (bytes, bytes) -> None
    if event + number not in noted:
        noted.add(event + number)
        note(event, number)


def safely(step, *args):
    # type: (Callable[..., None], *Any) -> None
    """A fault here must not reach the job, nor fill its log."""
    try:
        step(*args)
    except Exception as error:
        if b"fault" not in noted:
            noted.add(b"fault")
            sys.modules["_trainctl_hook"].report("the watch on its files", error)


def path_of(target):
    # type: (Any) -> Optional[bytes]
    """None for a descriptor, a buffer, or an open file."""
    is_path = isinstance(target, (bytes, str)) or hasattr(target, "__fspath__") or type(target).__name__ == "unicode"
    return encode(target) if is_path else None


def config_at(status, path):
    # type: (Any, Optional[bytes]) -> Optional[bytes]
    """The number of the config file that has this status, under whatever name it was reached."""
    for number, size, own in configs:
        may_be_it = status.st_size == size or os.path.basename(path or b"") == os.path.basename(own)
        if may_be_it and os.path.exists(own) and os.path.samestat(status, os.stat(own)):
            return number
    return None


def serve(file, path):
    # type: (Any, Optional[bytes]) -> None
    """The file object keeps its name, from which loaders find included files. Only its descriptor is exchanged."""
    descriptor = file.fileno()
    number = config_at(os.fstat(descriptor), path)
    if number is None:
        return
    safely(note_once, b"opened", number)
    if b"appended" + number in noted:
        note_once(b"escaped", number)
    stem = os.path.join(FOLDER, number)
    if not os.path.exists(stem + b".original") or os.lseek(descriptor, 0, os.SEEK_CUR) != 0:
        return
    own = next(own for each, _, own in configs if each == number)
    if read(own) != read(stem + b".original"):
        return
    with plain_open(stem + b".text", "rb") as changed:
        os.dup2(changed.fileno(), descriptor, *([False] if sys.version_info >= (3, 4) else []))
    note_once(b"served", number)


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


def note_config_write(path, event=b"wrote"):
    # type: (bytes, bytes) -> None
    for number, _, own in configs:
        if os.path.realpath(path) == os.path.realpath(own):
            note_once(event, number)


def note_child(command, environment):
    # type: (Any, Any) -> None
    """A config file that is given to a program without this hook needs a copy."""
    words = [os.path.basename(word) for part in command for word in encode(part).split()]
    if words and words[0] in (b"cp", b"mv", b"ln", b"rsync", b"scp", b"tar", b"zip", b"git", b"aws", b"gsutil"):
        return  # It only keeps a record of the run.
    is_python = any(word.startswith((b"python", b"torchrun", b"accelerate")) or word.endswith(b".py") for word in words)
    keeps_hook = (
        os.path.dirname(__file__) in environment.get("PYTHONPATH", "")
        and "TRAINCTL_HOOK_FILES" in environment
        and not any(word == b"-I" for word in words)
        and not any(b"PYTHONPATH=" in encode(part) and b"$PYTHONPATH" not in encode(part) for part in command)
    )
    for number, _, own in [] if is_python and keeps_hook else configs:
        if any(os.path.basename(own) in word for word in words):
            note_once(b"escaped", number)


def note_write(target):
    # type: (Any) -> None
    """For a file, or a folder, that the job has just finished."""
    path = path_of(target)
    if path is not None:
        note_config_write(path)
        note_save(path)


def note_save(path):
    # type: (Optional[bytes]) -> None
    if path is None or sys.version_info < (3, 3) or not globs or not is_in_checkpoint(path) or not os.path.exists(path):
        return
    for each in [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]:
        status = os.stat(each)
        note(b"saved", str(status.st_size).encode(), str(status.st_mtime_ns).encode(), os.path.basename(each))


def note_when_closed(file, path):
    # type: (Any, bytes) -> None
    """Only the layer below the buffer is touched, so a file that nobody closes is still flushed when it is dropped."""
    raw = file if isinstance(file, io.FileIO) else getattr(getattr(file, "buffer", file), "raw", None)  # type: Any
    if raw is None:
        return
    path = os.path.abspath(path)

    def close():
        # type: () -> None
        del raw.close
        raw.close()
        safely(note_write, path)

    raw.close = close


def after_open(file, target="", mode="r"):
    # type: (Any, Any, str) -> None
    path = path_of(target)
    if not set(mode) & set("wax+"):
        if configs:
            serve(file, path)
    elif path is not None:
        note_config_write(path)
        if "a" in mode:
            note_config_write(path, b"appended")
        elif globs and is_in_checkpoint(path):
            note_when_closed(file, path)


class Followed(object):
    """A function, and a step after each call. Like a built-in function, it does not become a class's method."""

    def __init__(self, owner, name, step):
        # type: (Any, str, Callable[..., None]) -> None
        self.__wrapped__ = getattr(owner, name)
        self.__name__ = self.__qualname__ = name
        self.__module__ = owner.__name__
        self.__doc__ = self.__wrapped__.__doc__
        self.step = step

    def __call__(self, *args, **kwargs):
        # type: (*Any, **Any) -> Any
        result = self.__wrapped__(*args, **kwargs)
        safely(self.step, result, args, kwargs)
        return result

    def __reduce__(self):
        # type: () -> str
        return str(self.__name__)


def follow(owner, name, step):
    # type: (Any, str, Callable[..., None]) -> None
    if hasattr(owner, name):
        setattr(owner, name, Followed(owner, name, step))


def written_by(keyword):
    # type: (str) -> Callable[..., None]
    """The step for a function whose second argument is the file that it writes."""

    def step(_, args, kwargs):
        # type: (Any, Any, Any) -> None
        if kwargs.get("dst_dir_fd") is None:
            note_write(args[1] if len(args) > 1 else kwargs.get(keyword))

    return step


def watch():
    # type: () -> None
    for number, entry in enumerate(read(os.path.join(FOLDER, b"list")).split(b"\0")[:-1]):
        kind, size, path = entry.split(b" ", 2)
        if kind == b"glob":
            globs.append(path)
        elif kind in (b"config", b"state"):
            configs.append((str(number).encode(), int(size), path))

    def step(file, args, kwargs):
        # type: (Any, Any, Any) -> None
        after_open(file, args[0] if args else kwargs.get("file"), args[1] if len(args) > 1 else kwargs.get("mode", "r"))

    builtins = sys.modules.get("builtins" if sys.version_info >= (3,) else "__builtin__")  # type: Any
    is_one_function = builtins.open is io.open
    follow(io, "open", step)
    if is_one_function:
        builtins.open = io.open
    else:
        follow(builtins, "open", step)
    for name in ("rename", "replace"):
        follow(os, name, written_by("dst"))
    for name in ("link", "symlink"):
        follow(os, name, lambda _, args, kwargs: note_save(path_of(args[1] if len(args) > 1 else kwargs.get("dst"))))
    if configs:
        follow(os, "system", lambda _, args, kwargs: note_child(args, os.environ))
    if globs and sys.version_info >= (3, 3):
        note(b"watching")


def follow_method(owner, name, step):
    # type: (Any, str, Callable[..., None]) -> None
    original = getattr(owner, name, None)

    def method(self, *args, **kwargs):
        # type: (Any, *Any, **Any) -> Any
        result = original(self, *args, **kwargs)  # type: ignore[misc]
        safely(step, result, args, kwargs)
        return result

    if original is not None:
        method.__dict__["__wrapped__"] = original
        setattr(owner, name, method)


def watch_children(subprocess):
    # type: (Any) -> None
    def step(_, args, kwargs):
        # type: (Any, Any, Any) -> None
        command = args[0] if args else kwargs["args"]
        environment = os.environ if kwargs.get("env") is None else kwargs["env"]
        note_child(command if path_of(command) is None else [command], environment)

    if configs:
        follow_method(subprocess.Popen, "__init__", step)


def watch_copies(shutil):
    # type: (Any) -> None
    """A copy, or a move between disks, gets its time stamp last."""
    follow(shutil, "copystat", written_by("dst"))


def watch_torch(serialization):
    # type: (Any) -> None
    follow(serialization, "save", written_by("f"))


def watch_torchscript(script):
    # type: (Any) -> None
    for owner in (script.ScriptFunction, script.RecursiveScriptModule):
        follow_method(owner, "save", lambda _, args, kwargs: note_write(args[0] if args else kwargs.get("f")))


def watch_tensorflow(checkpoint):
    # type: (Any) -> None
    def step(_, args, kwargs):
        # type: (Any, Any, Any) -> None
        prefix = path_of(args[0] if args else kwargs.get("file_prefix"))
        folder, start = os.path.split(os.path.abspath(prefix or b""))
        for name in os.listdir(folder) if prefix and os.path.isdir(folder) else []:
            if name.startswith(start + b"."):
                note_write(os.path.join(folder, name))

    follow_method(checkpoint.TrackableSaver, "save", step)


def watch_safetensors(safetensors):
    # type: (Any) -> None
    follow(safetensors, "serialize_file", written_by("filename"))


def watch_hdf5(files):
    # type: (Any) -> None
    original = files.File.close

    def close(self):
        # type: (Any) -> None
        written = []  # type: List[str]
        safely(lambda: written.extend([self.filename] if self and self.mode != "r" else []))
        original(self)
        for path in written:
            safely(note_write, path)

    files.File.close = close
