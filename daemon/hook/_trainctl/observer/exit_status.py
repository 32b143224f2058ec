"""Learns the status of the SystemExit that ends the process, which Python tells neither atexit nor sys.excepthook."""

import gc
import sys

from _trainctl import Any

status = None  # type: Any  # As Python takes it: None, a number, or a message.


def start():
    # type: () -> None
    """Python reads the exception's `code` when the program's last frame is gone, so that attribute becomes a property.

    SystemExit has to stay the same class, for every `except` to go on working. A built-in class refuses setattr, and
    its dictionary is reached through the read-only view of it.
    """
    (attributes,) = gc.get_referents(vars(SystemExit))
    original = attributes["code"]

    def read(exception):
        # type: (SystemExit) -> Any
        global status
        code = original.__get__(exception)
        try:
            if sys._getframe().f_back is None:
                status = code
        except Exception:  # An audit hook may refuse the frame, and a subinterpreter that has ended has no `sys`.
            pass
        return code

    attributes["code"] = property(read, original.__set__, original.__delete__)
