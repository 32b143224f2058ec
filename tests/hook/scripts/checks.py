"""For the scripts beside this one: runs their check_ functions, and records the outcome of each."""

import contextlib
import json
import os
import sys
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
def scaled(batch="", accumulation="", **more):
    """Acts as a new attempt under `hook: scale`, with these settings. Yields what it has noted, afterwards."""
    from _trainctl import change
    from _trainctl.observer import record, training

    noted = {}
    training.now = training.Stage()
    for key in ("plan", "loader"):
        record.note(key, None)
    settings = {"batch_size": batch, "evaluation": batch, "grad_accum": accumulation, "caps_all": batch}
    settings = {**settings, "inside": "anywhere", **more}
    change.fields.update({key: [str(value)] for key, value in settings.items() if value})
    try:
        yield noted
    finally:
        change.fields.clear()
    for key in ("plan", "loader"):
        noted[key] = tuple(map(int, filter(None, record.facts.get(key, b"").split(b"\0"))))[:2]


def same(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"
