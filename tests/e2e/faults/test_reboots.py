"""Everything dies at once, pids come round again, and machines share a home."""

import os
import shutil
import uuid

import pytest
from fault_tools import PAUSE, Machine, attempt_folder, cgroups_of
from harness import column, until

RESUMABLE = {
    "command": """
        if [ -n "{checkpoint}" ]; then echo "from $(cat {checkpoint})"; exit; fi
        echo '{"step": 4}' > 4.json; setsid sleep 600 & echo saved; wait
    """,
    "checkpoint": {"glob": "*.json"},
    "retry": {"backoff": "1ms"},
    "workdir": "out",
}

# What a power cut can leave of a file that was never synced.
FATES = {
    "kept": lambda path: None,
    "emptied": lambda path: os.truncate(path, 0),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "gone": os.unlink,
}


def start_resumable(machine, **keys):
    (machine.folder / "out").mkdir()
    job = machine.submit(**RESUMABLE, **keys)
    machine.until_logged(job, "saved")
    return job


def check_resumed(machine, job):
    job = machine.wait(job)
    assert (column(job, "cause"), column(job, "remedy")) == (["lost", "none"], ["retry", None])
    assert machine.log(job) == 'from {"step": 4}\n'
    return job


@pytest.mark.parametrize("fate", [*FATES, "folder gone"])
def test_after_a_power_cut_the_attempt_is_lost_and_resumes(machine, fate):
    ended = machine.finish("exit 7")
    job = start_resumable(machine)
    queued = machine.submit("echo next")
    folder = attempt_folder(machine.job(job))
    machine.cut_power()
    if fate == "folder gone":
        shutil.rmtree(folder.parent)
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        FATES[fate](path)
    # That has stamped them anew, as a power cut does not, and the checkpoint must still be the younger.
    (machine.folder / "out" / "4.json").touch()
    machine.boot()
    machine.take_new_boot_id()
    check_resumed(machine, job)
    assert machine.log(machine.wait(queued)) == "next\n"
    assert machine.job(ended["id"]) == ended


def test_so_it_does_after_a_containers_restart_which_keeps_the_boot_id(machine):
    job = start_resumable(machine, resources={"memory": "200M"})
    machine.cut_power()
    machine.boot()
    assert not cgroups_of([check_resumed(machine, job)])
    assert machine.log(job, "--attempt", 1) == "saved\n"


@pytest.mark.parametrize("ending", ["exit 0", "exit 7"])
def test_an_attempt_that_ended_before_the_power_cut_is_not_run_again(machine, ending):
    job = machine.submit(f"{PAUSE}; {ending}")
    shim = machine.pid_in("shim")
    machine.kill_daemon()
    (machine.folder / "go").touch()
    until(lambda: not machine.is_alive(shim))
    machine.cut_power()
    machine.boot()
    machine.take_new_boot_id()
    assert column(machine.wait(job), "exit_code") == [int(ending[-1])]


@pytest.mark.parametrize("fate", ["emptied", "zeroed", "gone"])
def test_an_exit_record_that_the_power_cut_caught_unsynced_makes_it_lost_and_not_held(machine, fate):
    job = machine.submit(PAUSE, retry={"backoff": "1ms"})
    shim = machine.pid_in("shim")
    record = attempt_folder(machine.job(job)) / "exit"
    machine.kill_daemon()
    (machine.folder / "go").touch()
    until(lambda: not machine.is_alive(shim))
    machine.cut_power()
    FATES[fate](record)
    machine.boot()
    machine.take_new_boot_id()
    assert column(machine.wait(job), "cause") == ["lost", "none"]


def test_a_shutdown_that_signals_every_process_is_no_failure_of_the_job(machine):
    job = start_resumable(machine)
    machine.shell("kill -TERM -1")
    until(lambda: machine.shell("pgrep -c trainctl || true") == "0\n")
    machine.cut_power()
    machine.boot()
    machine.take_new_boot_id()
    check_resumed(machine, job)


@pytest.mark.parametrize("boot", ["same boot", "new boot"])
@pytest.mark.parametrize("then", ["wait", "cancel"])
def test_the_new_owners_of_the_old_pids_are_left_alone(machine, boot, then):
    machine.shell("echo 5000 > /proc/sys/kernel/ns_last_pid")
    job = machine.submit(f"[ {{attempt}} = 2 ] && [ {then} = wait ] && exit; {PAUSE}", retry={"backoff": "1ms"})
    pids = [machine.pid_in("runs"), machine.pid_in("shim"), machine.daemon()["pid"]]
    socket = machine.daemon()["socket"]
    machine.until_logged(job, "before")
    machine.cut_power()
    machine.boot()
    if boot == "new boot":
        machine.take_new_boot_id()
    # Each leads a session and a group, as the job did, and would die of any signal that trainctl sends.
    for pid in pids:
        take = "echo $(($1 - 1)) > /proc/sys/kernel/ns_last_pid; setsid sleep 600 &> /dev/null & echo $!"
        assert int(machine.shell(take, str(pid))) == pid
    os.unlink(socket)
    assert not machine.daemon()["running"]
    machine("daemon", "stop")
    if then == "cancel":
        machine("cancel", "--now", job)
    job = machine.wait(job)
    assert (job["state"], column(job, "ended_by")[0]) == ({"wait": "succeeded"}.get(then, "cancelled"), "lost")
    assert all(map(machine.is_alive, pids))


def test_machines_that_share_a_home_keep_their_own_queues_whatever_their_names(machine):
    machine.cover("/etc/machine-id", uuid.uuid4().hex)
    other = Machine(machine.home, machine.folder)
    try:
        other.cover("/etc/machine-id", uuid.uuid4().hex)
        job = machine.submit(PAUSE)
        machine.pid_in("runs")
        assert other.json("status")["jobs"] == []
        assert other.finish("echo other")["id"] == job
        other("daemon", "stop")
    finally:
        other.cut_power()
    machine.shell("hostname renamed")
    machine.kill_daemon()
    (machine.folder / "go").touch()
    assert column(machine.wait(job), "cause") == ["none"]
    assert machine.log(job) == "before\nafter\n"
