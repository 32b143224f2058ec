"""Bad input gets a clear error, the daemon stays up, and no queued job is lost."""

import json
import os
import random
import socket

import pytest
from harness import GATE, column, until


@pytest.fixture
def busy(ctl):
    """With one job running and one queued, both of which must get through the test."""
    ctl.submit(GATE)
    ctl.submit("true")
    pid = ctl.daemon()["pid"]
    yield ctl
    (ctl.folder / "go").touch()
    ctl("wait", 1, 2)
    assert ctl.daemon()["pid"] == pid
    assert len(ctl.json("status")["jobs"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("command: x\nbatchsize: 3\n", "bad.yaml:2: unknown key `batchsize`; did you mean `batch_size`?"),
        ("command: x\nsweep: {lr: [1]}\n", "bad.yaml:2: the sweep's `lr` is not used"),
        ("command: x {lr}\nsweep: {lr: []}\n", "bad.yaml:2: `sweep.lr` needs at least one value"),
        ("expect: '{a}'\nsweep: {a: [b, '']}\ncommand: x\n", "bad.yaml:2: an empty value of the sweep would leave"),
        ("command: [x, {a}, {workers}]\nsweep: {a: [b, c]}\n", "bad.yaml:1: {workers} has no value"),
        ("command: x\nexecutor: slrum\n", "bad.yaml:2: `executor` must be one of local, slurm"),
        ("command: x\nworkdir: nowhere\n", "bad.yaml:2: the work folder"),
        ("command: [x\n", "not valid YAML"),
        ("#" * 1_100_000, "over the limit of 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_job_file(busy, text, message):
    (busy.folder / "bad.yaml").write_text(text)
    done = busy("submit", "bad.yaml", status=2)
    assert message in done.err and done.out == ""
    error = busy.json("check", "bad.yaml", status=2)["error"]
    assert error["code"] == "bad_file" and message in error["message"]
    busy("run", "bad.yaml", status=125)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a command"),
        ("stats", "did you mean `status`?"),
        ("submit", "give a job file"),
        ("submit --", "no program"),
        ("submit missing.yaml", "no such file"),
        ("submit train.py", "-- python train.py"),
        ("submit python train.py", "goes after `--`"),
        ("submit . ", "cannot be read"),
        ("submit --gpus two -- true", "a whole number"),
        ("hold", "name the jobs to hold, or give --all"),
        ("submit --batch-size many -- true", "--batch-size: "),
        ("submit -- echo {batch_size}", "{batch_size} has no value"),
        ("status 99", "no job 99"),
        ("cancel 1 nobody", "no job named `nobody`"),
        ("wait --timeout soon", "takes a duration"),
        ("retry", "name the jobs"),
        ("diagnose missing.log", "cannot be read"),
        ("daemon", "start, stop or status"),
    ],
)
def test_bad_usage(busy, arguments, message):
    assert message in busy(*arguments.split(), status=2).err


def test_a_missing_program_runs_once_and_is_named(ctl):
    done = ctl("run", "--", "no-such-program", status=127)
    assert "the program 'no-such-program' was not found" in done.err
    assert column(ctl.job(1), "cause") == column(ctl.finish("no-such-program"), "cause") == ["environment"]


@pytest.mark.parametrize(
    ("content", "mode", "message"), [("", 0o644, "Permission denied"), ("#!/no/such\n", 0o755, "#! line")]
)
def test_a_program_that_cannot_start(ctl, content, mode, message):
    (ctl.folder / "train").write_text(content)
    (ctl.folder / "train").chmod(mode)
    assert message in ctl("run", "--", "./train", status=126).err


def test_a_work_folder_that_goes_while_the_job_is_queued(ctl):
    (ctl.folder / "gone").mkdir()
    _, doomed, last = ctl.submit(GATE), ctl.submit("true", workdir="gone"), ctl.submit("true")
    (ctl.folder / "gone").rmdir()
    (ctl.folder / "go").touch()
    assert f"cannot enter the work folder '{ctl.folder}/gone'" in ctl.wait(doomed)["reason"]
    assert ctl.wait(last)["state"] == "succeeded"


def test_broken_settings_refuse_new_jobs_and_spare_queued_ones(busy):
    (busy.home / "settings.yaml").write_text("\nmax_paralel: 2")
    assert "settings.yaml:2: unknown key `max_paralel`" in busy("submit", "--", "true", status=2).err


def test_a_daemon_that_cannot_start_says_why(ctl):
    ctl.home.write_text("a file")
    error = ctl.json("status", status=3)["error"]
    assert error["code"] == "unreachable" and str(ctl.home) in error["message"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"hello", -32700),
        (b"\xff\xfe\0", -32700),
        (b"[" * 1_000_000, -32700),
        (b"[1]", -32600),
        (b'{"id": 1}', -32600),
        (b"x" * (9 << 20), -32600),
        (b'{"id": 1, "method": "job.list", "protocol": 999}', -32600),
        (b'{"id": 1, "method": "nonsense"}', -32601),
        (b'{"id": 1, "method": "job.list", "params": 3}', -32602),
        (b'{"id": 1, "method": "job.cancel", "params": {"jobs": [{}]}}', -32602),
        (b'{"id": 1, "method": "job.submit", "params": {"spec": {}, "submitter": {"environment": 3}}}', -32602),
        (b'{"id": 1, "method": "job.submit", "params": {"spec": {"command": "x", "workdir": "relative"}}}', -32000),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_garbage_on_the_socket_gets_an_error_and_the_connection_goes_on(busy, line, code):
    with busy.connect() as client:
        client.sendall(line + b'\n{"jsonrpc": "2.0", "id": "next", "method": "daemon.status"}')
        client.shutdown(socket.SHUT_WR)
        refusal, answer = map(json.loads, client.makefile())
    assert refusal["error"]["code"] == code and refusal["error"]["message"]
    assert answer["id"] == "next" and answer["result"]["running"]


def test_clients_that_stall_vanish_or_never_read_hold_up_nobody(busy):
    with busy.connect() as stalled, busy.connect() as deaf:
        stalled.sendall(b'{"id": 1, "met')
        deaf.sendall(b'{"id": 1, "method": "job.list"}\n' * 200)
        with busy.connect() as vanishing:
            vanishing.sendall(random.Random(1).randbytes(2000))
        assert len(busy.json("status")["jobs"]) == 2


def test_waiters_that_vanish_leave_no_descriptor_behind(busy, linux):
    descriptors = f"/proc/{busy.daemon()['pid']}/fd"
    before = len(os.listdir(descriptors))
    for _ in range(20):
        with busy.connect() as client:
            client.sendall(b'{"id": 1, "method": "job.wait", "params": {"jobs": [1]}}\n')
    until(lambda: len(os.listdir(descriptors)) <= before)
