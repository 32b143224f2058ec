"""Prints a process's stacks on SIGURG from the supervisor. A process without this hook ignores that signal."""

import sys


def dump_on_signal():
    # type: () -> None
    if sys.version_info >= (3, 5):
        import faulthandler

        # The signal module would import enum, which takes milliseconds. Descriptor 2 is always the log.
        faulthandler.register(__import__("_signal").SIGURG, file=2, all_threads=True, chain=True)
