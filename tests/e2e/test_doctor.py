"""Each of doctor's checks passes on a sound set-up, and fails on a broken one."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import threading
from pathlib import Path

import pytest
from harness import PYTHON, UNSHARE
from user_manager import without_manager


@pytest.fixture
def tools(tmp_path):
    """All that is on doctor's PATH."""
    (tmp_path / "tools").mkdir()
    return tmp_path / "tools"


@pytest.fixture
def doctor(ctl, tmp_path, tools):
    """Runs it, and returns the worst finding of the check with this name."""
    without_manager(ctl, tmp_path)

    def run(name, wrapper=()):
        done = ctl("doctor", "--json", status=None, wrapper=[*wrapper, shutil.which("env"), f"PATH={tools}"])
        report = json.loads(done.out)
        broken = any(check["status"] == "problem" for check in report["checks"])
        assert (done.returncode, report["ok"]) == (int(broken), not broken)
        assert all(bool(check["fix"]) == (check["status"] != "ok") for check in report["checks"])
        found = [check for check in report["checks"] if check["name"] == name]
        return max(found, key=lambda check: ["ok", "note", "problem"].index(check["status"]), default=None)

    return run


@pytest.fixture
def state(ctl):
    """The state folder, as a daemon that has stopped leaves it."""
    ctl("daemon", "start")
    ctl("daemon", "stop")
    return next(ctl.home.glob("machine-*"))


def assert_problem(finding, detail, fix=""):
    assert finding["status"] == "problem" and detail in finding["detail"] and fix in finding["fix"], finding


def mounted(options, folder, then="true"):
    return [*UNSHARE, "sh", "-c", f'mount -t tmpfs -o {options} tmpfs "$0" && {then} && exec "$@"', folder]


def test_a_fresh_set_up_is_sound_and_a_problem_comes_with_its_fix(ctl, doctor, tools):
    checks = ctl.json("doctor", env={"PATH": str(tools)})["checks"]
    assert {"folders", "socket", "disk", "daemon", "settings", "gpu", "service"} <= {check["name"] for check in checks}
    ctl.settings(max_paralel=2)
    shown = ctl("doctor", status=1, env={"PATH": str(tools)}).out.splitlines()
    at = next(index for index, line in enumerate(shown) if line.startswith("PROBLEM"))
    assert "max_parallel" in shown[at] and "fix: " in shown[at + 1] and shown[-1] == "1 problem found"
    ctl.settings()


def test_a_daemon_that_is_stuck(ctl, doctor):
    assert doctor("daemon")["status"] == "ok"
    pid = ctl.daemon()["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert_problem(doctor("daemon"), "does not answer", f"kill -9 {pid}")
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_daemon_that_cannot_start(doctor, state):
    database = sqlite3.connect(state / "trainctl.db")
    database.execute("PRAGMA user_version = 9999")
    database.close()
    assert_problem(doctor("daemon"), "newer trainctl")


@pytest.mark.parametrize("difference", [{"version": "0.0.1"}, {"protocol": 1}])
def test_a_daemon_of_another_version(ctl, doctor, difference):
    status = json.loads(ctl("daemon", "start", "--json").out)
    ctl("daemon", "stop")
    path = Path(status["socket"])
    path.unlink(missing_ok=True)

    def answer():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(json.dumps({"id": 1, "result": {**status, **difference}}).encode() + b"\n")

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        threading.Thread(target=answer, daemon=True).start()
        assert_problem(doctor("daemon"), "but this is trainctl", "trainctl daemon stop")
    path.unlink()


def test_folders(ctl, doctor, state):
    assert doctor("folders")["status"] == "ok"
    ctl("daemon", "stop")
    state.chmod(0o755)
    assert_problem(doctor("folders"), "open to other users", f"chmod 700 {state}")
    state.chmod(0o700)
    ctl.home.chmod(0o777)
    assert_problem(doctor("folders"), "every user can write", "chmod o-w")
    ctl.home.chmod(0o700)
    state.rename(ctl.home / "moved")
    state.symlink_to("moved")
    assert_problem(doctor("folders"), "is a link")
    state.unlink()
    state.touch()
    assert_problem(doctor("folders"), "not a folder")
    assert doctor("daemon")["status"] == "note"


@pytest.mark.system
def test_folders_of_another_user_or_on_a_read_only_disk(linux, ctl, doctor, state):
    assert_problem(doctor("folders", mounted("ro", ctl.home)), "Read-only")
    # The root folder is another user's, unless this is root; who can give a folder away.
    if os.geteuid() == 0:
        os.chown(state, 54321, -1)
        finding = doctor("folders")
    else:
        finding = doctor("folders", [*UNSHARE, "sh", "-c", 'mount --rbind /usr "$0" && exec "$@"', state])
    assert_problem(finding, "belongs to another user", "chown")


def test_a_file_in_the_place_of_the_socket(ctl, doctor, state):
    path = Path(ctl.daemon()["socket"])
    path.unlink(missing_ok=True)
    path.mkdir()
    try:
        assert_problem(doctor("socket"), "not a socket")
    finally:
        path.rmdir()
    assert doctor("socket")["status"] == "ok"


@pytest.mark.system
def test_a_full_disk(linux, ctl, doctor, state):
    assert_problem(doctor("disk", mounted("size=1m", ctl.home)), "only 1 MiB free", "trainctl clean")
    assert_problem(doctor("disk", mounted("size=9g,nr_inodes=1", ctl.home)), "no inodes")


@pytest.mark.system
def test_shared_memory(linux, ctl, doctor):
    ctl("daemon", "start")
    assert doctor("shm", mounted("size=8g", "/dev/shm"))["status"] == "ok"
    small = doctor("shm", mounted("size=64m", "/dev/shm"))
    assert small["status"] == "note" and "--shm-size" in small["fix"]
    assert_problem(doctor("shm", mounted("size=9m", "/dev/shm", 'fallocate -l 8M "$0/left"')), "1 MiB free", "remove")
    assert_problem(doctor("shm", mounted("ro", "/dev/shm")), "not writable")


@pytest.mark.parametrize("name", ["rules", "knobs"])
def test_tables_that_do_not_parse(ctl, doctor, name):
    (ctl.home / f"{name}.d").mkdir(parents=True)
    assert doctor(name)["status"] == "ok"
    (ctl.home / f"{name}.d/mine.yaml").write_text("a: [\n")
    assert_problem(doctor(name), "mine.yaml")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("curl", {"notify": {"webhook": "http://127.0.0.1/hush"}}),
        ("sbatch", {"executor": "slurm"}),
        ("notify-send", {"notify": {"desktop": True}}),
    ],
)
def test_programs_that_the_settings_call_for(ctl, doctor, tools, name, settings):
    assert doctor(name) is None
    ctl.settings(**settings)
    finding = doctor(name)
    assert_problem(finding, "not on PATH")
    assert "hush" not in str(finding)
    (tools / name).symlink_to(shutil.which(name))
    assert doctor(name)["status"] == "ok"


def test_a_database_that_was_set_aside(doctor, state):
    assert doctor("database") is None
    (state / "trainctl.db.damaged-1").touch()
    assert_problem(doctor("database"), "trainctl.db.damaged-1", "rm ")


def test_the_gpu_driver(doctor, gpus):
    gpus.add_card()
    assert doctor("gpu")["status"] == "ok"
    gpus.add_card(lost=True)
    assert_problem(doctor("gpu"), "GPU 1")
    gpus.set_driver(init=18)
    assert_problem(doctor("gpu"), "driver", "eboot")


def test_cgroups(ctl, doctor, in_memory_cgroup):
    ctl("daemon", "start", wrapper=in_memory_cgroup(400))
    hidden = doctor("cgroups", mounted("ro", "/sys/fs/cgroup"))
    assert hidden["status"] == "note" and "measuring" in hidden["detail"]
    limited = ctl.finish("cat /proc/self/cgroup", resources={"memory": "100M"})
    assert (doctor("cgroups")["status"] == "ok") == ("trainctl-attempt-" in ctl.log(limited))


def test_papermill(doctor, tools):
    absent = doctor("papermill")
    assert absent["status"] == "note" and "pip install papermill" in absent["fix"]
    (tools / "papermill").write_text("#!/bin/sh\necho ImportError: gone >&2; exit 1\n")
    (tools / "papermill").chmod(0o755)
    assert "ImportError: gone" in doctor("papermill")["detail"]
    (tools / "papermill").unlink()
    (tools / "papermill").symlink_to(Path(PYTHON).parent / "papermill")
    assert doctor("papermill")["status"] == "ok"
    (tools / "papermill").unlink()
    (tools / "python3").write_text(f'#!/bin/sh\nexec {PYTHON} "$@"\n')
    (tools / "python3").chmod(0o755)
    assert doctor("papermill")["status"] == "ok"
