"""A damaged database is set aside and salvaged; a newer one is refused."""

import contextlib
import json
import random
import sqlite3

import pytest
from harness import GATE, UNSHARE, column

PAGE = 4096

HARMS = {
    "first page": lambda data: b"x" * PAGE + data[PAGE:],
    "around the version": lambda data: data[:60] + b"x" * 30 + data[90:],
    "a column's name": lambda data: data.replace(b"request_key", b"request_kex"),
    "last byte": lambda data: data[:-1],
}


def database(ctl):
    return next(ctl.home.rglob("trainctl.db"))


def set_aside(ctl):
    return sorted(ctl.home.rglob("trainctl.db.damaged-*"))


def contents(path):
    return [each.read_bytes() for each in sorted(path.parent.glob(path.name + "*"))]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def states(ctl):
    return {job["id"]: job["state"] for job in ctl.json("status", "--all")["jobs"]}


def add_ended_jobs(ctl, count):
    ctl.write({"sweep.json": json.dumps({"name": "many", "command": "echo {n}", "sweep": {"n": list(range(count))}})})
    ctl("submit", "--hold", "sweep.json")
    ctl("cancel", "many")


def wreck_page_of(path, job):
    """Returns how many such records fit on a page."""
    with contextlib.closing(sqlite3.connect(path)) as connection:
        (record,) = connection.execute("SELECT record FROM jobs WHERE id = ?", [job]).fetchone()
    assert path.read_bytes().count(record) == 1
    page = path.read_bytes().index(record) // PAGE
    overwrite(path, page * PAGE, b"\xff" * PAGE)
    return PAGE // len(record)


@pytest.mark.parametrize("damaged", [b"", b"S", b"no database " * 1000], ids=["empty", "one byte", "garbage"])
def test_an_unreadable_database_is_kept_and_reported_and_ids_go_on(ctl, damaged):
    ctl.finish("true")
    ctl.finish("true")
    ctl("daemon", "stop")
    database(ctl).write_bytes(damaged)
    assert ctl.finish("true")["id"] == 3
    (aside,) = set_aside(ctl)
    assert aside.read_bytes() == damaged
    assert f"set aside as {aside}" in (aside.parent / "daemon.log").read_text()
    ctl("daemon", "stop")
    assert (states(ctl), set_aside(ctl)) == ({3: "succeeded"}, [aside])
    assert sorted(path.name for path in aside.parent.glob("trainctl.db*")) in (
        ["trainctl.db", aside.name],
        ["trainctl.db", "trainctl.db-wal", aside.name],
    )


@pytest.mark.parametrize("harm", [*HARMS, "emptied beside its log"])
def test_a_running_job_is_salvaged_and_adopted(ctl, harm):
    running = ctl.submit(f"echo $$ >> runs; {GATE}")
    ctl.pid_in("runs")
    queued = ctl.submit("true")
    add_ended_jobs(ctl, 30)
    path = database(ctl)
    if harm == "emptied beside its log":
        ctl.kill_daemon()
        path.write_bytes(b"")
    else:
        ctl("daemon", "stop")
        path.write_bytes(HARMS[harm](path.read_bytes()))
    before = contents(path)
    try:
        assert ctl.job(running)["state"] == "running"
    finally:
        (ctl.folder / "go").touch()
    assert [aside.read_bytes() for aside in set_aside(ctl)] == before
    assert column(ctl.wait(running), "cause") == column(ctl.wait(queued), "cause") == ["none"]
    assert len((ctl.folder / "runs").read_text().split()) == 1
    assert ctl.submit("true") == 33


def test_a_truncated_database_gives_what_it_still_has(ctl):
    ctl.finish("true", name="early")
    add_ended_jobs(ctl, 100)
    ctl("daemon", "stop")
    path = database(ctl)
    path.write_bytes(path.read_bytes()[: -10 * PAGE])
    assert ctl.job("early")["state"] == "succeeded"
    assert len(set_aside(ctl)) == 1
    assert ctl.submit("true") == 102


def test_damage_that_is_met_late_says_what_to_do_and_costs_only_its_page(ctl):
    add_ended_jobs(ctl, 100)
    ctl("daemon", "stop")
    most_on_a_page = wreck_page_of(database(ctl), 41)
    assert ctl.finish("true")["state"] == "succeeded"
    assert not set_aside(ctl)
    assert "run `trainctl daemon stop`" in ctl("status", "--all", "--json", status=3).out
    ctl("daemon", "stop")
    after = states(ctl)
    assert list(after) == list(range(1, 102))
    assert 1 <= list(after.values()).count("failed") <= most_on_a_page
    assert (ctl.job(41)["name"], after[101]) == ("many", "succeeded")
    assert "lost with a damaged database" in ctl.job(41)["reason"]
    assert set_aside(ctl)


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 40))])
def test_no_damage_keeps_the_daemon_from_working(ctl, seed):
    add_ended_jobs(ctl, 30)
    ctl.finish("true")
    ctl("daemon", "stop")
    path, chance = database(ctl), random.Random(seed)
    for _ in range(3):
        page = chance.randrange(min(chance.choice([16, 1000]), path.stat().st_size // PAGE))
        overwrite(path, page * PAGE, chance.randbytes(chance.choice([16, 200, PAGE])))
    for words in ["status", "--all"], ["submit", "--", "true"], ["wait", "true"], ["clean"]:
        done = ctl(*words, status=None)
        if done.returncode != 0:
            assert "trainctl daemon stop" in done.err
            break
    ctl("daemon", "stop")
    job = ctl.finish("true")
    assert job["state"] == "succeeded" and job["id"] > 31


def test_ids_go_on_after_the_database_is_deleted(ctl):
    ctl.finish("true")
    ctl("daemon", "stop")
    database(ctl).unlink()
    assert (ctl.submit("true"), set_aside(ctl)) == (2, [])


@pytest.mark.parametrize("state", ["closed", "with a log", "truncated"])
def test_a_newer_database_is_refused_untouched(ctl, state):
    ctl.finish("true")
    ctl("daemon", "stop")
    path = database(ctl)
    log = path.with_name("trainctl.db-wal")
    with contextlib.closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 999")
        unmerged = {each: each.read_bytes() for each in (path, log)}
    if state == "with a log":
        for each, data in unmerged.items():
            each.write_bytes(data)
    if state == "truncated":
        path.write_bytes(path.read_bytes()[:-1])
    before = contents(path)
    assert "upgrade trainctl" in ctl("status", status=3).err
    assert contents(path) == before


@pytest.mark.system
def test_a_full_or_read_only_disk_is_no_damage_and_delays_a_repair(ctl, linux):
    script = """
        mount -t tmpfs -o size=4m tmpfs "$TRAINCTL_HOME"
        trap '"$0" daemon stop >&2' EXIT
        fill() { cat /dev/zero > "$TRAINCTL_HOME/filler" || true; }
        count() { find "$TRAINCTL_HOME" -name 'trainctl.db.*' -not -name '*.suspect' | wc -l; }
        "$0" run -- true >&2; "$0" daemon stop >&2
        mount -o remount,ro "$TRAINCTL_HOME"; "$0" status >&2 || true; mount -o remount,rw "$TRAINCTL_HOME"
        fill; "$0" submit -- true >&2 || true; "$0" daemon stop >&2; count
        echo garbage | dd conv=notrunc of="$(find "$TRAINCTL_HOME" -name trainctl.db)"
        "$0" status 2>&1 || true; count
        rm "$TRAINCTL_HOME/filler"
        "$0" status --json 1; count
    """
    ctl.home.mkdir()
    sound, refusal, waiting, listing, repaired = ctl(wrapper=[*UNSHARE, "bash", "-ec", script]).out.splitlines()
    assert (sound, waiting, repaired) == ("0", "0", "1")
    assert "left as it is" in refusal and "No space left" in refusal
    assert json.loads(listing)["jobs"][0]["state"] == "succeeded"
