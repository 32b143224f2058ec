"""The state's disk fills or turns read-only, or its files are deleted or put back from a backup."""

import os
import resource
import shutil
from pathlib import Path

import pytest
from fault_tools import PAUSE, attempt_folder, processes_of, state_folder
from harness import GATE, column, is_alive, until

PAGE = os.sysconf("SC_PAGE_SIZE")


def submit_until_refused(machine):
    """The ids that were acknowledged, since the database may have room of its own, and the first refusal."""
    ids = []
    while "ids" in (answer := machine.json("submit", "--", "sh", "-c", "echo $TRAINCTL_JOB_ID >> ran", status=None)):
        ids += answer["ids"]
        assert len(ids) < 500, "the disk never refuses"
    return ids, answer["error"]


def check_each_ran_once(machine, ids):
    last = machine.submit("echo $TRAINCTL_JOB_ID >> ran")
    machine("wait", *ids, last)
    assert sorted(map(int, (machine.folder / "ran").read_text().split())) == [*ids, last]


def let_it_end(machine):
    (machine.folder / "go").touch()
    job = machine.pid_in("runs")
    until(lambda: not machine.is_alive(job))


@pytest.mark.parametrize("daemon", ["lives", "is killed"])
def test_a_full_disk_refuses_submissions_and_loses_output_but_no_status(machine, daemon):
    machine.mount_disk(machine.home)
    job = machine.submit(f"{PAUSE}; head -c 1000000 /dev/zero; exit 7")
    machine.until_logged(job, "before")
    filler = machine.fill(machine.home)
    ids, refusal = submit_until_refused(machine)
    assert refusal["code"] == "store" and "free space" in refusal["message"]
    if daemon == "is killed":
        machine.kill_daemon()
    assert "free space" in machine("submit", "--", "true", status=3).err
    assert machine.job(job)["state"] == "running"
    let_it_end(machine)
    until(lambda: not machine.is_alive(machine.pid_in("shim")))
    if daemon == "is killed":
        machine.kill_daemon()
    assert machine.log(job).startswith("before\nafter\n")

    filler.unlink()
    job = machine.wait(job)
    assert column(job, "exit_code") == [7]
    assert [warning["code"] for warning in job["warnings"]] == ["output_lost"]
    check_each_ran_once(machine, ids)
    log = next(machine.path(machine.home).rglob("daemon.log"))
    until(lambda: f"job {max([job['id'], *ids]) + 1}: queued" in log.read_text(errors="replace"))


def test_the_job_that_fills_the_disk_can_be_cancelled_and_cleaned(machine):
    machine.mount_disk(machine.home)
    job = machine.submit("head -c 10000000 /dev/zero; echo $$ > runs; sleep 600")
    machine.pid_in("runs")
    ids, _ = submit_until_refused(machine)
    machine("cancel", "--now", job)
    assert machine.json("wait", job, "--timeout", "30s", status=1)["jobs"][0]["state"] == "cancelled"
    machine("clean", job)
    check_each_ran_once(machine, ids)


def test_clean_makes_room_on_a_full_disk(machine):
    machine.mount_disk(machine.home)
    job = machine.finish("head -c 3000000 /dev/zero")
    machine.fill(machine.home)
    ids, _ = submit_until_refused(machine)
    assert machine.json("clean", job["id"]) == {"ids": [job["id"]]}
    check_each_ran_once(machine, ids)


def test_a_first_start_on_a_full_disk_says_so_and_leaves_nothing_broken(machine):
    machine.mount_disk(machine.home)
    for pages in range(0, 12, 3):
        filler = machine.fill(machine.home, leave=pages * PAGE)
        error = machine("submit", "--", "true", status=3).err
        assert "free space" in error or "No space left" in error
        machine("daemon", "stop")
    filler.unlink()
    assert machine.finish("true")["id"] == 1
    assert not list(machine.path(machine.home).rglob("*.damaged*"))


@pytest.mark.parametrize("short_of", ["blocks", pytest.param("inodes", marks=pytest.mark.full)])
def test_a_job_waits_for_room_wherever_in_its_start_the_room_ends(machine, short_of):
    disk = attempt_folder(machine.finish("true")).parents[1]
    log = state_folder(machine) / "daemon.log"
    machine.mount_disk(disk)
    for room in range(100):
        # Only the attempts' files are on the small disk, so that the daemon's log can tell of its trouble.
        machine("clean")
        if short_of == "blocks":
            filler = machine.fill(disk, leave=room * PAGE)
        else:
            machine.shell('mount -o "remount,nr_inodes=$2" "$1"', disk, str(room + 1))
        job = machine.submit("echo $TRAINCTL_JOB_ID >> ran")
        until(lambda job=job: machine.job(job)["ended"] or f"error: job {job}:" in log.read_text())
        had_room = machine.job(job)["ended"]
        if short_of == "blocks":
            filler.unlink()
        else:
            machine.shell('mount -o remount,nr_inodes=1000 "$1"', disk)
        job = machine.wait(job)
        assert column(job, "cause") == ["none"], f"with {room} {short_of}: {job['reason']}"
        if had_room:
            break
    assert room > 0
    assert (machine.folder / "ran").read_text().split() == [str(n + 2) for n in range(room + 1)]


@pytest.mark.parametrize("daemon", ["lives", "is killed"])
def test_a_read_only_disk_holds_everything_up_and_loses_nothing(machine, daemon):
    job = machine.submit(f"{PAUSE}; exit 7")
    queued = machine.submit("echo $TRAINCTL_JOB_ID >> ran")
    machine.until_logged(job, "before")
    # A disk with open files cannot be remounted, so it is covered. Only those files can still be written.
    machine.shell('mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"', machine.home)
    if daemon == "is killed":
        machine.kill_daemon()
        error = machine("submit", "--", "true", status=3).err
        assert "Read-only file system" in error and str(machine.home) in error
    let_it_end(machine)
    assert machine.is_alive(machine.pid_in("shim")), "it must stay until the status is on disk"
    machine.shell('umount --lazy "$1"', machine.home)
    assert column(machine.wait(job), "exit_code") == [7]
    assert machine.log(job) == "before\nafter\n"
    check_each_ran_once(machine, [queued])


def test_a_job_that_is_due_on_a_read_only_disk_waits(machine):
    machine("daemon", "start")
    machine.shell('mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"', machine.home)
    job = machine.submit("echo $TRAINCTL_JOB_ID >> ran")
    until(lambda: "Read-only file system" in (state_folder(machine) / "daemon.log").read_text())
    machine.shell('umount --lazy "$1"', machine.home)
    check_each_ran_once(machine, [job])


@pytest.mark.parametrize("socket", ["inside", "elsewhere"])
@pytest.mark.parametrize("how", ["deleted", "moved away"])
def test_without_its_state_the_daemon_makes_way_for_a_new_one(ctl, tmp_path, socket, how):
    if socket == "elsewhere":
        ctl.home /= "long" * 30
        ctl.env["TRAINCTL_HOME"] = str(ctl.home)
    ctl.submit(f"{PAUSE}; touch finished")
    ctl.submit("touch ran")
    ctl.until_logged(1, "before")
    ctl.kill_daemon()
    old = ctl.json("daemon", "start")["pid"]
    try:
        if how == "deleted":
            shutil.rmtree(state_folder(ctl))
        else:
            state_folder(ctl).rename(tmp_path / "moved")
        job = ctl.finish("echo new")
        assert (job["id"], ctl.log(job)) == (1, "new\n")
        until(lambda: not is_alive(old))
    finally:
        (ctl.folder / "go").touch()
    until(lambda: not is_alive(ctl.pid_in("shim")))
    ctl("daemon", "stop")
    assert ctl.job(1) == job
    ctl("daemon", "stop")
    until(lambda: not processes_of(ctl))
    assert (ctl.folder / "finished").exists() and not (ctl.folder / "ran").exists()
    assert len((ctl.folder / "runs").read_text().split()) == 1


@pytest.mark.parametrize("name", ["daemon.sock", "daemon.lock"])
def test_a_deleted_socket_or_lock_costs_nothing(ctl, name):
    job = ctl.submit(f"{PAUSE}; exit 7")
    ctl.until_logged(job, "before")
    before = ctl.daemon()
    os.unlink(before["socket"] if name == "daemon.sock" else state_folder(ctl) / name)
    if name == "daemon.lock":
        until(lambda: not is_alive(before["pid"]))
    queued = ctl.submit("true")
    assert (ctl.daemon() == before) == (name == "daemon.sock")
    ctl("daemon", "stop")
    (ctl.folder / "go").touch()
    assert [column(ctl.wait(each), "exit_code") for each in (job, queued)] == [[7], [0]]


def test_a_job_inherits_nothing_from_an_old_one_with_its_id(ctl, tmp_path):
    ctl.finish("true")
    ctl("daemon", "stop")
    database = state_folder(ctl) / "trainctl.db"
    backup = database.read_bytes()
    old = ctl.finish("echo old; exit 7")
    ctl("daemon", "stop")
    database.write_bytes(backup)
    # A daemon numbers on from the folders that it finds, so this one is out of sight as it starts.
    folder = attempt_folder(old).parent
    folder.rename(tmp_path / "hidden")
    ctl("daemon", "start")
    (tmp_path / "hidden").rename(folder)
    new = ctl.submit(PAUSE)
    ctl.until_logged(new, "before")
    ctl.kill_daemon()
    assert (new, ctl.job(new)["state"]) == (old["id"], "running")
    (ctl.folder / "go").touch()
    assert (column(ctl.wait(new), "exit_code"), ctl.log(new)) == ([0], "before\nafter\n")


def test_the_daemons_log_rotates(ctl):
    ctl("daemon", "start")
    log = state_folder(ctl) / "daemon.log"
    for turn in range(4):
        ctl("daemon", "stop")
        with log.open("a") as file:
            file.write(f"turn {turn}\n".ljust((4 << 20) - file.tell() - 500, "\n"))
        # These lines take it over its limit while the daemon runs.
        ctl("daemon", "start")
        assert f"turn {turn}" in log.read_text()
        until(lambda: ctl.finish("true") and log.stat().st_size < 1 << 20)
    logs = sorted(log.parent.glob("daemon*.log"))
    assert [each.name for each in logs] == ["daemon.1.log", "daemon.2.log", "daemon.log"]
    assert "turn 3" in logs[0].read_text() and "turn 2" in logs[1].read_text()
    assert all(each.stat().st_size <= 4 << 20 and each.stat().st_mode & 0o077 == 0 for each in logs)


def test_a_cancellation_that_cannot_be_stored_or_passed_on_is_refused(linux, ctl):
    job = ctl.submit(f"{GATE}; exit 1")
    record = Path(until(lambda: ctl.job(job)["attempts"])[0]["log"]).with_name("exit")
    until(record.with_name("start").exists)
    pid = ctl.daemon()["pid"]
    _, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, hard))
    (ctl.folder / "go").touch()
    until(record.exists)
    assert "database" in ctl("cancel", job, status=3).err
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (hard, hard))
    assert ctl.wait(job)["state"] == "failed"
