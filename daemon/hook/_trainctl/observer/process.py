"""Notes what the process is, where its output goes, and how it ends."""

import atexit
import os
import stat
import sys
import time

from _trainctl import Any, encode, stand_in_for
from _trainctl.observer import exit_status, last_output, record

PARENT = "TRAINCTL_HOOK_PARENT"  # The nearest Python above a process: its record's name, its run, and its program.
LONGEST_TEXT = 1 << 16
OUTERMOST = ("__main__", "runpy", "_trainctl.files.running")  # The modules in which a program's stack begins.
UNCOUNTED = ("jax", "tensorflow", "mlx", "mxnet", "paddle", "xgboost", "lightgbm")  # Their updates are not seen.

program = "python"  # Before Python 3.8 the arguments are not known at the start.
run = 0  # How many processes of this program and rank the attempt had started before.
facts_at_start = 0
is_script_missing = [False]  # Python then exits with 2, and no exception tells of it.


def identify():
    # type: () -> tuple[str, str]
    """The script or module, and the flag that makes Python take it as a module."""
    arguments = getattr(sys, "argv", None) or [program]
    if arguments[0] == "-m":
        whole = getattr(sys, "orig_argv", None) or command_line()
        return (whole[-len(arguments)] if whole else "-m"), "-m"
    return (os.path.abspath(arguments[0]) if os.path.exists(arguments[0]) else arguments[0]), ""


def command_line():
    # type: () -> list[str]
    """For Pythons before 3.10."""
    if not os.path.exists("/proc/self/cmdline"):
        return []
    with open("/proc/self/cmdline", "rb") as file:
        return [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]


def count_run():
    # type: () -> int
    rank = os.environ.get("RANK") or os.environ.get("SLURM_PROCID") or "0"
    counter = ("%s-%s" % (program, rank))[-60:].replace("/", "%") + ".runs"
    descriptor = os.open(os.path.join(record.FOLDER, counter), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, b".")
        return os.lseek(descriptor, 0, os.SEEK_CUR) - 1
    finally:
        os.close(descriptor)


def path_behind(descriptor):
    # type: (int) -> bytes
    if sys.platform == "darwin":
        return bytes(__import__("fcntl").fcntl(descriptor, 50, b"\0" * 1024).rstrip(b"\0"))  # F_GETPATH
    return os.readlink(b"/proc/self/fd/" + str(descriptor).encode())


def note_redirections():
    # type: () -> None
    """The attempt's own output is a pipe, so a file is the command's doing. The links are for the job's progress."""
    for descriptor, stream in ((1, "stdout"), (2, "stderr")):
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            path = path_behind(descriptor)
            record.note(stream, [status.st_size, path])
            link = os.path.join(record.FOLDER, record.name() + ".link")
            os.symlink(path, encode(link))
            os.rename(link, os.path.join(record.FOLDER, stream))


def uncaught_exception():
    # type: () -> str
    """pytest and IPython set sys.last_value too, for an exception that they have caught."""
    error, trace = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
    if error is None or (trace is not None and trace.tb_frame.f_globals.get("__name__") not in OUTERMOST):
        return ""
    try:
        return "".join(__import__("traceback").format_exception(type(error), error, trace))[-LONGEST_TEXT:]
    except MemoryError:
        return type(error).__name__


def note_end(status):
    # type: (Any) -> None
    if record.path and not status and len(record.facts) <= facts_at_start:
        record.remove()  # A job may run thousands of small scripts.
    elif record.path:
        if "wrote" in record.facts or "held" in record.facts:
            record.note("last_output", last_output.read() if sys.version_info >= (3,) else None)
        if "torch" not in sys.modules and "keras" not in sys.modules or any(name in sys.modules for name in UNCOUNTED):
            record.note("uncounted", 1)
        record.note("stopped", 1 if last_output.was_stopped() else None)
        record.note("status", status if isinstance(status, int) else int(status is not None))


def at_exit():
    # type: () -> None
    exception = uncaught_exception()
    record.note("exception", exception.encode("utf-8", "replace") if sys.version_info >= (3,) else exception)
    note_end(1 if exception else 2 if is_script_missing[0] else exit_status.status)


class Ending(object):
    """A function that ends the process, and a step before it. Like a built-in function, it never binds as a method."""

    def __init__(self, owner, name, step):
        # type: (Any, str, Any) -> None
        self.__wrapped__ = getattr(owner, name)
        self.__name__ = self.__qualname__ = name
        self.__module__ = owner.__name__
        self.step = step
        setattr(owner, name, self)
        stand_in_for(self.__wrapped__, self)

    def __call__(self, *args, **kwargs):
        # type: (*Any, **Any) -> Any
        self.step(args[0] if args else kwargs.get("status"))
        try:
            return self.__wrapped__(*args, **kwargs)
        except SystemExit:  # Before Python 3.12, sys.exit makes no exception object until a handler needs one.
            raise

    def __repr__(self):
        # type: () -> str
        return repr(self.__wrapped__)

    def __reduce__(self):
        # type: () -> str
        return str(self.__name__)


def start():
    # type: () -> None
    global program, run, facts_at_start
    program, module_flag = identify()
    is_script_missing[0] = program.endswith(".py") and not module_flag and not os.path.exists(program)
    arguments = getattr(sys, "argv", [])[1:]
    parent, parents_run, parents_program = (os.environ.get(PARENT) or " 0 ").split(" ", 2)
    # A process that a program starts as its rank or its worker is part of the same run.
    is_spawned = "--multiprocessing-fork" in arguments
    try:
        if not os.path.isdir(record.FOLDER):
            make_folder()
        if parent and (is_spawned or (program == parents_program and "LOCAL_RANK" in os.environ)):
            program, run = parents_program, int(parents_run)
        else:
            run = count_run()
        folder = os.getcwd()
    except OSError:
        record.can_write = False
        return
    # A notebook's `!python train.py` fails as it would under a shell.
    os.environ[PARENT] = "" if "ipykernel" in program else "%s %d %s" % (record.name(), run, program)
    facts = {"name": record.name(), "parent": parent, "program": program, "run": run, "module": module_flag}
    record.facts.update((key, encode(str(value))) for key, value in facts.items())
    record.facts["folder"] = encode(folder)
    record.facts["python"] = encode(getattr(sys, "orig_argv", ["python"])[0])
    if is_spawned:
        record.facts["forked"] = b"0"
    if not is_spawned and sum(map(len, arguments)) < LONGEST_TEXT:
        record.facts["arguments"] = b"".join(encode(word) + b"\0" for word in arguments)
    record.note("started", int(time.time() * 1e6))
    facts_at_start = len(record.facts)

    atexit.register(at_exit)
    last_output.start()
    if sys.version_info < (3, 12):
        Ending(sys, "exit", lambda _: None)
    Ending(os, "_exit", note_end)
    for name in ("execv", "execve"):
        Ending(os, name, lambda _: note_end(0))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=record.leave_to_parent)
        os.register_at_fork(after_in_child=last_output.forget)
    try:  # noqa: SIM105 - contextlib would slow every start.
        note_redirections()
    except OSError:
        pass
    exit_status.start()


def make_folder():
    # type: () -> None
    try:
        os.mkdir(record.FOLDER, 0o700)
    except OSError:
        if not os.path.isdir(record.FOLDER):  # Several ranks start at once.
            raise
