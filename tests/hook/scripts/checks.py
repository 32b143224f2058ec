"""For the scripts beside this one: runs their check_ functions, and records the outcome of each."""

import contextlib
import json
import os
import sys
import tempfile
import traceback
from pathlib import Path


def main():
    results = {}
    for name, check in list(vars(sys.modules["__main__"]).items()):
        if name.startswith("check_"):
            try:
                check()
                outcome = "passed"
            except (Exception, SystemExit):
                outcome = traceback.format_exc()
            results[name[len("check_") :]] = outcome
    Path(os.environ["RESULTS"]).write_text(json.dumps(results))


@contextlib.contextmanager
def scaled(batch="", accumulation=""):
    """Acts as a new attempt with these settings. Yields a list that holds its notes afterwards."""
    notes = []
    sys.modules["_trainctl.batch"].written.clear()
    with tempfile.NamedTemporaryFile("r") as file:
        settings = {"TRAINCTL_HOOK_NOTES": file.name, "TRAINCTL_HOOK_BATCH": batch, "TRAINCTL_HOOK_ACCUM": accumulation}
        os.environ.update({name: str(value) for name, value in settings.items()})
        try:
            yield notes
        finally:
            for name in settings:
                del os.environ[name]
        notes.extend(file.read().splitlines())


def same(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"
