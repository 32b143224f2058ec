"""The machine runs out of processes or descriptors for a while, and jobs start all at once."""

import contextlib
import json
import os
import resource
from pathlib import Path

import pytest
from fault_tools import state_folder
from harness import CUDA_OOM, GATE, PYTHON, ask, column, until


def cgroup_of(pid, controller):
    rows = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines()]
    return next((path.lstrip("/") for _, controllers, path in rows if controller in controllers.split(",")), None)


@pytest.fixture
def pids_cgroup(linux, ctl):
    """That of a daemon which has been started in a new one."""
    if (own := cgroup_of("self", "pids")) is None:
        scope = ["systemd-run", "--quiet", "--scope", "-pTasksMax=1000", *(["--user"] if os.geteuid() else [])]
        yield Path("/sys/fs/cgroup", cgroup_of(ctl.json("daemon", "start", wrapper=scope)["pid"], ""))
        return
    root = Path("/sys/fs/cgroup/pids")
    group = (root / own if (root / own).exists() else root) / f"trainctl-test-{os.getpid()}"
    group.mkdir()
    try:
        ctl("daemon", "start", wrapper=["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"])
        yield group
    finally:
        (group / "pids.max").write_text("max")
        ctl.shut_down()
        until(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


@contextlib.contextmanager
def descriptor_limit(pid, count):
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (count, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def has_met_trouble(ctl, job):
    return f"error: job {job}:" in (state_folder(ctl) / "daemon.log").read_text()


def test_a_job_waits_for_processes_wherever_in_its_start_they_run_out(ctl, pids_cgroup):
    jobs = [ctl.finish("echo $TRAINCTL_JOB_ID >> ran")["id"]]
    for room in range(20):
        until(lambda: len((pids_cgroup / "cgroup.procs").read_text().split()) == 1)
        (pids_cgroup / "pids.max").write_text(str(int((pids_cgroup / "pids.current").read_text()) + room))
        jobs.append(ctl.submit("echo $TRAINCTL_JOB_ID >> ran"))
        until(lambda: ctl.job(jobs[-1])["ended"] or has_met_trouble(ctl, jobs[-1]))
        (pids_cgroup / "pids.max").write_text("max")
        assert column(ctl.wait(jobs[-1]), "cause") == ["none"]
        if not has_met_trouble(ctl, jobs[-1]):
            break
    assert any(has_met_trouble(ctl, job) for job in jobs)
    assert list(map(int, (ctl.folder / "ran").read_text().split())) == jobs


@pytest.mark.unsanitized  # UBSan needs a descriptor to check a type.
def test_a_job_waits_for_descriptors_wherever_in_its_start_they_run_out(ctl, linux):
    jobs = [ctl.finish("echo $TRAINCTL_JOB_ID >> ran")["id"]]
    daemon = ctl.daemon()["pid"]
    for room in range(2, 30):
        jobs.append(int(ctl("submit", "--hold", "job.json").out))
        with descriptor_limit(daemon, len(os.listdir(f"/proc/{daemon}/fd")) + room):
            ctl("release", jobs[-1])
            until(lambda: has_met_trouble(ctl, jobs[-1]) or ctl.job(jobs[-1])["ended"])
        assert column(ctl.wait(jobs[-1]), "cause") == ["none"]
        if not has_met_trouble(ctl, jobs[-1]):
            break
    assert any(has_met_trouble(ctl, job) for job in jobs)
    assert list(map(int, (ctl.folder / "ran").read_text().split())) == jobs


@pytest.mark.unsanitized
def test_an_end_that_finds_the_daemon_out_of_descriptors_is_diagnosed_later(ctl, linux):
    job = ctl.submit(f"echo $PPID > shim; {GATE}; echo 'ModuleNotFoundError: No module named x'; exit 1")
    shim, daemon = ctl.pid_in("shim"), ctl.daemon()["pid"]
    with descriptor_limit(daemon, 3):
        (ctl.folder / "go").touch()
        until(lambda: not Path(f"/proc/{shim}").exists())
    assert column(ctl.json("wait", "--timeout", "1m", job, status=1)["jobs"][0], "cause") == ["environment"]


@pytest.mark.unsanitized
def test_a_file_that_cannot_be_read_for_lack_of_descriptors_is_not_taken_to_be_missing(ctl, linux):
    script = f"import json, sys\nif json.load(open(sys.argv[1]))['batch_size'] > 16: sys.exit({CUDA_OOM!r})"
    ctl.write({"train.py": script, "config.json": '{"batch_size": 32, "gradient_accumulation_steps": 1}'})
    assert column(ctl.finish([PYTHON, "train.py", "config.json"]), "batch_size") == [32, 16]
    job, daemon = int(ctl("submit", "--hold", "job.json").out), ctl.daemon()["pid"]
    with ctl.connect() as client:
        assert "result" in ask(client, "daemon.status")
        with descriptor_limit(daemon, 3):
            spec = {"command": [PYTHON, "train.py", "config.json"], "workdir": str(ctl.folder)}
            assert "Too many open files" in ask(client, "job.submit", spec=spec)["error"]["message"]
            assert "result" in ask(client, "job.release", jobs=[job])
            until(lambda: has_met_trouble(ctl, job))
    assert column(ctl.wait(job), "batch_size") == [16]


def test_jobs_that_start_together_all_get_the_hook(ctl):
    ctl.settings(max_parallel=16)
    job = {"name": "many", "command": "echo {n}", "sweep": {"n": list(range(16))}, "retry": {"stall_timeout": "1h"}}
    ctl.write({"sweep.json": json.dumps(job)})
    ctl("submit", "sweep.json")
    assert [column(job, "cause") for job in ctl.json("wait", "many")["jobs"]] == [["none"]] * 16
