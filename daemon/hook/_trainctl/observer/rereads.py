"""The rereads task, for a retry: notes a file that an earlier attempt wrote, and that this process reads.

A program that reads no such file cannot have resumed by itself.
"""

import atexit
import os
import stat
import sys
import time

from _trainctl import Any
from _trainctl.observer import record, training

# These read files in native code.
UNSEEN_READERS = ("h5py", "safetensors", "tensorflow", "tensorstore", "mlx", "mxnet", "caffe", "xgboost", "lightgbm")


def watch():
    # type: () -> None
    since, until = float(os.environ["TRAINCTL_HOOK_SINCE"]), time.time()
    ours = os.path.dirname(record.FOLDER)

    def on_event(event, arguments):
        # type: (str, Any) -> None
        if event != "open" or training.now.updates or "reread" in record.facts or isinstance(arguments[0], int):
            return
        try:
            path, status = os.path.abspath(os.fsdecode(arguments[0])), os.stat(arguments[0])
        except (OSError, TypeError, ValueError):
            return
        is_read = arguments[2] & os.O_ACCMODE != os.O_WRONLY and stat.S_ISREG(status.st_mode) and status.st_size > 0
        is_data = not path.endswith((".pyc", ".py")) and not path.startswith((ours, "/proc/", "/sys/"))
        if is_read and is_data and since <= status.st_mtime < until:
            record.note("reread", path)

    def vouch():
        # type: () -> None
        if "held" in record.facts or training.now.updates:
            record.note("reads_seen", int(not any(name in sys.modules for name in UNSEEN_READERS)))

    sys.addaudithook(on_event)
    atexit.register(vouch)
