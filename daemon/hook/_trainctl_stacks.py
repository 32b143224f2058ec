"""Lets the supervisor ask a process where it is, with SIGURG, which ends no process that is not ready for it."""

import sys


def dump_on_signal():
    # type: () -> None
    if sys.version_info >= (3, 5):
        import faulthandler

        # The signal module would import enum, which takes milliseconds. sys.stderr may be replaced; 2 is the log.
        faulthandler.register(__import__("_signal").SIGURG, file=2, all_threads=True, chain=True)
