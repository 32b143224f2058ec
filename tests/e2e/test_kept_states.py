"""What each release stored opens whole."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from harness import column, until
from keep_state import LEARNER

for_each_release = pytest.mark.parametrize(
    "kept", sorted(Path(__file__).with_name("states").iterdir()), ids=lambda path: path.name
)


def within(then, now):
    """`now`, without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: within(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [within(*pair) for pair in zip(then, now)]
    return now


@for_each_release
def test_a_kept_state_opens_whole(ctl, kept):
    ctl("daemon", "start")
    ctl("daemon", "stop")
    (state,) = ctl.home.glob("machine-*")
    shutil.rmtree(state)
    shutil.copytree(kept / "state", state)

    *then, _ = json.loads((kept / "jobs.json").read_text().replace("STATE", str(state)))
    *now, unread = ctl.json("status", "--all")["jobs"]
    assert within(then, now) == then and not list(state.glob("*.damaged-*"))
    assert [line.split()[0] for line in ctl("status", "--all").out.splitlines()[1:]] == [str(n) for n in range(1, 11)]
    assert ctl("logs", "plain").stdout == b"caf\xe9 epoch 3/3\n"
    assert "batch size 32 → 16" in ctl("explain", "split").out
    assert ctl.request("job.spec", job="refused")["result"]["spec"]["slurm"]["partition"] == "gpu"

    assert (ctl.wait(unread["id"])["exit_code"], ctl.log(unread)) == (3, "before\n")
    until(lambda: "told of failed" in json.dumps(ctl.job("unread")["warnings"]))
    ctl("release", 8)
    assert ctl.log(ctl.wait(8)) == "1e-4 submitted\n"
    retried = ctl.wait(ctl("retry", "--fresh", "split").out.strip())
    assert (retried["id"], column(retried, "batch_size")) == (11, [64, 32, 16])
    assert ctl.json("forget", 3)["forgotten"] == 1


@for_each_release
def test_a_kept_lesson_is_applied(ctl, kept):
    """The lesson is moved to this machine, whose system may have another version than the one that learned it."""
    ctl.finish(**LEARNER)
    ctl("daemon", "stop")
    (database,) = ctl.home.glob("machine-*/trainctl.db")
    with contextlib.closing(sqlite3.connect(database)) as own:
        machine = own.execute("SELECT machine FROM lessons").fetchone()
    shutil.copy(kept / "lesson.db", database)
    with contextlib.closing(sqlite3.connect(database)) as released, released:
        assert released.execute("UPDATE lessons SET machine = ?", machine).rowcount == 1

    job = ctl.finish(**LEARNER)
    assert (job["learned_from"], column(job, "batch_size"), column(job, "grad_accum")) == (1, [16], [4])
