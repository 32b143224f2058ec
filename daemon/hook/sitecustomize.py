"""The entry of trainctl's start-up hook, which is the package beside this file.

Python imports this file at start because the file's folder leads PYTHONPATH. The daemon arranges that, and lists the
hook's tasks in TRAINCTL_HOOK.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def hand_over():
    # type: () -> None
    """Step out of sys.path, and import the sitecustomize that this file hid, if there is any."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop("sitecustomize")
    sys.modules["_trainctl_hook"] = this  # Python 2 empties a module that nothing refers to.
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    try:
        if "_trainctl_hook" not in sys.modules:  # A job that another job submitted may have two hooks on its path.
            sys.path.insert(0, HERE)  # So that no module of the job's can be taken for the package.
            __import__("_trainctl").start()
    finally:
        hand_over()
