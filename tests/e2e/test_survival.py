"""A job outlives its supervisor."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BIN, GATE, METAL_ABORT, PYTHON, column, is_alive, until

PAUSE = f"echo $$ >> runs; echo $PPID > shim; echo before; {GATE}; echo after"


def attempt_folder(job):
    return Path(job["attempts"][-1]["log"]).parent


def test_after_kill_9_the_next_daemon_adopts_the_running_job(ctl):
    job = ctl.submit(f"{PAUSE}; exit 7")
    behind = ctl.submit("echo next")
    pid = ctl.pid_in("runs")
    ctl.kill_daemon()
    assert is_alive(pid)
    assert [job["state"] for job in ctl.json("status")["jobs"]] == ["running", "queued"]
    (ctl.folder / "go").touch()
    assert column(ctl.wait(job), "exit_code") == [7]
    assert ctl.log(job) == "before\nafter\n"
    assert (ctl.folder / "runs").read_text() == f"{pid}\n"
    assert ctl.wait(behind)["state"] == "succeeded"


def test_a_job_that_ends_with_no_daemon_keeps_its_status_and_whole_output(ctl):
    job = ctl.submit(f"{PAUSE}; seq 200000; exit 7")
    shim = ctl.pid_in("shim")
    ctl.kill_daemon()
    (ctl.folder / "go").touch()
    until(lambda: not is_alive(shim))
    assert not ctl.daemon()["running"]
    first_answer = ctl.job(job)
    assert (first_answer["state"], column(first_answer, "exit_code")) == ("failed", [7])
    assert ctl.log(job) == "before\nafter\n" + "".join(f"{n}\n" for n in range(1, 200001))


def test_a_failure_with_no_daemon_is_remedied_by_the_next(ctl):
    (ctl.folder / "train.py").write_text(METAL_ABORT)
    job = ctl.submit(f'{PAUSE}; "{PYTHON}" train.py')
    shim = ctl.pid_in("shim")
    ctl("daemon", "stop")
    (ctl.folder / "go").touch()
    until(lambda: not is_alive(shim))
    assert column(ctl.wait(job), "cause") == ["gpu_fault", "none"]


def test_a_daemon_that_a_job_started_outlives_that_job(ctl):
    ctl.settings(max_parallel=2)
    inner = "echo $$ > inner; until [ -e more ]; do sleep 0.02; done"
    command = f"{PAUSE}; \"{ctl.program}\" submit -- sh -c '{inner}'; until [ -e inner ]; do sleep 0.02; done"
    outer = ctl.submit(command, resources={"memory": "1G"})
    ctl.pid_in("shim")
    ctl("daemon", "stop")
    (ctl.folder / "go").touch()
    ctl.pid_in("inner")
    daemon = ctl.daemon()["pid"]
    assert ctl.wait(outer)["state"] == "succeeded"
    (ctl.folder / "more").touch()
    assert column(ctl.wait(2), "cause") == ["none"]
    assert ctl.daemon()["pid"] == daemon


def test_the_timeout_holds_with_no_daemon(ctl):
    job = ctl.submit(PAUSE, timeout="2s")
    pid = ctl.pid_in("runs")
    ctl.kill_daemon()
    until(lambda: not is_alive(pid))
    assert ctl.wait(job)["cause"] == "timeout"


def test_run_outlives_the_daemon(ctl):
    client = ctl.start("run", "--", "bash", "-c", f"{PAUSE}; exit 7")
    assert client.stdout.readline() == b"before\n"
    ctl.kill_daemon()
    (ctl.folder / "go").touch()
    assert client.communicate()[0] == b"after\n"
    assert client.returncode == 7


def test_a_job_whose_shim_is_killed_is_ended_before_its_retry(ctl):
    escape = f"\"{PYTHON}\" -c \"import os, time; os.setsid(); print(os.getpid(), file=open('escaped', 'w'), flush=True); time.sleep(600)\""
    first = f"{escape} & (env -i /bin/sh -c 'echo $$ > bare; exec /bin/sleep 600' &); {PAUSE}"
    second = 'ps -o stat= -p "$(cat escaped),$(cat bare),$(cat runs)" | grep -v Z || echo alone'
    job = ctl.submit(f"if [ {{attempt}} = 1 ]; then {first}; else {second}; fi", retry={"backoff": 0})
    for name in ("escaped", "bare"):
        ctl.pid_in(name)
    ctl.until_logged(job, "before")
    os.kill(ctl.pid_in("shim"), signal.SIGKILL)
    assert column(ctl.wait(job), "cause") == ["lost", "none"]
    assert ctl.log(job) == "alone\n"


def test_with_daemon_shim_and_job_all_killed_the_attempt_is_lost_and_retried(ctl):
    job = ctl.submit(PAUSE, retry={"backoff": "100ms"})
    ctl.until_logged(job, "before")
    ctl.kill_daemon()
    for name in ("shim", "runs"):
        os.kill(ctl.pid_in(name), signal.SIGKILL)
    (ctl.folder / "go").touch()
    assert column(ctl.wait(job), "remedy") == ["retry", None]
    assert ctl.log(job, "--attempt", 1) == "before\n"


@pytest.mark.parametrize("record", ["version=1\nended_by=jo", "version=2\n.\n"])
def test_an_unreadable_record_holds_the_job(ctl, record):
    job = ctl.submit(PAUSE)
    shim = ctl.pid_in("shim")
    path = attempt_folder(ctl.job(job)) / "exit"
    ctl.kill_daemon()
    (ctl.folder / "go").touch()
    until(lambda: not is_alive(shim))
    whole = path.read_text()
    path.write_text(record)
    until(lambda: ctl.job(job)["state"] == "held")
    assert str(path) in ctl.job(job)["reason"]
    assert ctl.finish("true")["state"] == "succeeded"

    path.write_text(whole)
    ctl("daemon", "stop")
    assert column(ctl.wait(job), "cause") == ["none"]


def test_a_request_sent_twice_takes_effect_once(ctl):
    params = {"spec": {"command": "true", "workdir": "/"}, "key": "once"}
    first = ctl.request("job.submit", **params)
    ctl.kill_daemon()
    assert first["result"] == ctl.request("job.submit", **params)["result"] == {"ids": [1]}
    ctl.wait(1)
    first = ctl.request("job.retry", job=1, key="again")
    ctl.kill_daemon()
    assert first["result"] == ctl.request("job.retry", job=1, key="again")["result"] == {"ids": [2]}


def test_a_cancellation_that_was_stored_but_never_passed_on_is_passed_on_by_the_next_daemon(ctl):
    job = ctl.submit(PAUSE)
    ctl.until_logged(job, "before")
    control = attempt_folder(ctl.job(job)) / "control"
    hidden = control.rename(control.with_name("hidden"))
    ctl.request("job.cancel", jobs=[job])
    ctl.kill_daemon()
    assert is_alive(ctl.pid_in("runs"))
    hidden.rename(control)
    assert ctl.wait(job)["state"] == "cancelled"


def test_a_daemon_outlives_the_removal_of_its_programs(ctl, tmp_path):
    shutil.copytree(BIN, tmp_path / "bin", ignore=shutil.ignore_patterns("unit_tests"))
    subprocess.run([tmp_path / "bin" / "trainctl", "daemon", "start"], env=ctl.env, check=True)
    shutil.rmtree(tmp_path / "bin")
    assert ctl.finish("true")["state"] == "succeeded"
