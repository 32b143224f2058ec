"""What a long history costs: the same commands with 500 ended jobs and with 50,000."""

import contextlib
import os
import sqlite3
import time

from common import Row, figure, medians
from queues import Trainctl

FEW = 500
MANY = 50_000
REALLY_RUN = 25


def copy_newest_job(state, count):
    """Copies its rows in `jobs` and the tables that refer to it, until there are `count` jobs. Links stand for folders."""
    with contextlib.closing(sqlite3.connect(state / "trainctl.db")) as database, database:
        newest = database.execute("SELECT max(id) FROM jobs").fetchone()[0]
        referring = database.execute(
            "SELECT m.name, k.[from] FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE k.[table] = 'jobs'"
        )
        for table, key in [("jobs", "id"), *referring]:
            columns = [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
            values = [{key: "?", "request_key": "randomblob(32)"}.get(name, f"[{name}]") for name in columns]
            copy = f"INSERT INTO {table} SELECT {', '.join(values)} FROM {table} WHERE {key} = {newest}"
            database.executemany(copy, ([job] for job in range(newest + 1, count + 1)))
    for job in range(newest + 1, count + 1):
        (state / "jobs" / str(job)).symlink_to(str(newest))


def fill(queue, count):
    """The oldest and the newest jobs really run, and those between are copies."""
    queue.fill(REALLY_RUN)
    queue.call("daemon", "stop")
    (database,) = queue.bench.home.glob("*/trainctl.db")
    copy_newest_job(database.parent, count - REALLY_RUN)
    queue.ids = [str(job + 1) for job in range(count - REALLY_RUN)]
    queue.fill(count)
    queue.list_all()


def start(queue):
    queue.call("daemon", "stop")
    time.sleep(0.02)  # For its process to be gone.
    return queue.timed("daemon", "start")[0] + status(queue)


def status(queue):
    milliseconds, table = queue.timed("status")
    assert any(line.split()[:1] == queue.ids[-1:] for line in table.splitlines()), table
    return milliseconds


def submit(queue):
    milliseconds = queue.submit("true")
    queue.wait()
    return milliseconds


def measure(bench):
    with Trainctl(bench.another("few")) as few, Trainctl(bench.another("many")) as many:
        fill(few, FEW)
        fill(many, MANY)
        os.sync()  # Or the first commits would wait for the filling to reach the disk.
        for what, sample, rounds in (
            ("the daemon's start and first answer", start, 21),
            ("a plain status", status, 101),
            ("submit", submit, 51),
        ):
            before, after = medians([few, many], rounds, sample)
            beside = f"with {FEW}: {figure(before)} ({after / before:.2f}×)"
            yield Row(f"{what}, with {MANY:,} ended jobs", after, "ms", after <= 1.5 * before, "≤ 1.5×", beside)
