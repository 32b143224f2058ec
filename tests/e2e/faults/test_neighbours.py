"""Unruly clients and jobs hold up nobody else, and other users get nothing. Others finish while they carry on."""

import contextlib
import json
import os
import random
import resource
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from fault_tools import PAUSE, state_folder
from harness import BIN, CUDA_OOM, GATE, PYTHON, Trainctl, column, request_line, until

NOBODY = 65534


def connect(path):
    client = socket.socket(socket.AF_UNIX)
    client.connect(path)
    return client


def others_get_on(ctl):
    """A job is submitted, fails, is retried and is followed, and another is cancelled."""
    script = '[ "$TRAINCTL_ATTEMPT" = 2 ] || kill -SEGV $$; echo through'
    assert ctl("run", "--set", "retry.backoff=1ms", "--", "sh", "-c", script).out == "through\n"
    job = ctl.submit("echo up; sleep 600")
    ctl.until_logged(job, "up")
    ctl("cancel", job)
    assert ctl.wait(job)["state"] == "cancelled"


def test_fifty_clients_that_start_the_daemon_together_get_one_and_a_job_each(ctl):
    gate, opener = os.pipe()
    wrapper = ["sh", "-c", 'read _; exec "$@"', "-"]
    clients = [ctl.start("submit", "--hold", "--", "true", wrapper=wrapper, stdin=gate) for _ in range(50)]
    os.close(gate)
    os.close(opener)
    assert sorted(int(client.communicate()[0]) for client in clients) == list(range(1, 51))
    assert (state_folder(ctl) / "daemon.log").read_text().count("is listening") == 1


@pytest.mark.parametrize(
    "data",
    [request_line("job.list", all=True), b"\n", b"garbage\n", b"x", b'{"jsonrpc": "2.0", "method": "daemon.status"}\n'],
    ids=["requests", "empty lines", "garbage", "one endless line", "notifications"],
)
def test_a_client_that_floods(ctl, data):
    def pump(step):
        with contextlib.suppress(OSError):
            while step():
                pass

    block = data * (65536 // len(data))
    with ctl.connect() as client:
        client.sendall(data)
        steps = lambda: client.sendall(block) or True, lambda: client.recv(65536)
        threads = [threading.Thread(target=pump, args=[step]) for step in steps]
        for thread in threads:
            thread.start()
        try:
            others_get_on(ctl)
            assert all(thread.is_alive() for thread in threads)
        finally:
            client.shutdown(socket.SHUT_RDWR)
            for thread in threads:
                thread.join()


def test_clients_that_stall_or_never_read_are_served_when_they_wake(ctl):
    with ctl.connect() as stalled, ctl.connect() as deaf:
        request = request_line("daemon.status")
        stalled.sendall(request[:20])
        # The daemon stops reading from a client whose answers pile up, so this ends.
        deaf.settimeout(0.3)
        sent = 0
        with contextlib.suppress(socket.timeout):
            while sent < 50 << 20:
                sent += deaf.send((request * 100)[sent % len(request) :])
        assert sent < 50 << 20
        others_get_on(ctl)
        stalled.sendall(request[20:])
        assert json.loads(stalled.makefile().readline())["result"]["running"]
        deaf.settimeout(60)
        deaf.shutdown(socket.SHUT_WR)
        assert sum("result" in json.loads(answer) for answer in deaf.makefile()) == (sent + 1) // len(request)


def test_clients_that_vanish_at_any_byte_leave_a_whole_job_or_none(ctl, linux, seed):
    chance = random.Random(seed)
    status = ctl.json("daemon", "start")
    ctl.finish("true")
    descriptors = Path(f"/proc/{status['pid']}/fd")
    before = len(os.listdir(descriptors))
    whole = set()
    for number in range(200):
        request = request_line("job.submit", spec={"name": f"n{number}", "command": "true", "workdir": "/"}, hold=True)
        request = chance.choice(
            [request, request, request_line("job.list", all=True), request_line("gpu.list"), chance.randbytes(99)]
        )
        length = chance.choice([len(request), chance.randrange(len(request) - 1)])
        if b"job.submit" in request and length == len(request):
            whole.add(f"n{number}")
        with connect(status["socket"]) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", chance.randrange(2), 0))
            client.sendall(request[:length])
    others_get_on(ctl)
    until(lambda: len(os.listdir(descriptors)) <= before)
    assert sorted(job["name"] for job in ctl.json("status")["jobs"] if job["state"] == "held") == sorted(whole)


@pytest.mark.parametrize("descriptors", [128, None], ids=["more than it has descriptors", "within its limit"])
def test_hundreds_of_idle_connections(ctl, descriptors):
    def limit():
        if descriptors:
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    ctl.settings(max_parallel=2)
    path = ctl.json("daemon", "start", preexec_fn=limit)["socket"]
    job = ctl.submit(GATE)
    with contextlib.ExitStack() as stack:
        waiter = stack.enter_context(connect(path))
        waiter.sendall(request_line("job.wait", jobs=[job]))
        ctl.job(job)
        for number in range(100 if os.uname().sysname == "Darwin" else 500):
            stack.enter_context(connect(path)).sendall(
                [b"", b'{"id": 1, "met', request_line("daemon.status")][number % 3]
            )
        others_get_on(ctl)
        (ctl.folder / "go").touch()
        assert json.loads(waiter.makefile().readline())["result"]["jobs"][0]["state"] == "succeeded"


@pytest.mark.parametrize("printer", ["yes", "cat /dev/zero"], ids=["lines", "one line"])
def test_a_job_that_prints_without_end(ctl, printer):
    ctl.settings(max_parallel=2, log_limit="1M")
    job = ctl.submit(f"{printer} | head -c 3000000 || true; echo $$ > runs; exec {printer}")
    ctl.pid_in("runs")
    others_get_on(ctl)
    assert ctl.job(job)["state"] == "running"
    ctl("cancel", job)
    job = ctl.wait(job)
    assert (job["state"], [warning["code"] for warning in job["warnings"]]) == ("cancelled", ["log_limit"])
    assert len(ctl("logs", job["id"]).stdout) < 1.1 * (1 << 20)


@pytest.mark.parametrize("children", [400, pytest.param(4000, marks=pytest.mark.full)])
@pytest.mark.parametrize("ending", ["cancel", "shim killed"])
def test_a_job_that_forks_thousands_of_children(machine, children, ending):
    # Half of them leave the session, and all ignore SIGTERM.
    script = f"""
        $SIG{{TERM}} = "IGNORE";
        for my $n (1 .. {children}) {{ next if fork // die; POSIX::setsid() if $n % 2; sleep 600; exit }}
        $| = 1; print "forked\\n"; sleep 600
    """
    machine.write({"forks.pl": script})
    machine.settings(max_parallel=2)
    keys = {"stop": {"grace": "100ms"}, "retry": {"max_attempts": 1}}
    job = machine.submit("echo $PPID > shim; exec perl -MPOSIX= forks.pl", **keys)
    machine.until_logged(job, "forked")
    others_get_on(machine)
    count = "ps -o stat= -C perl | grep -cv Z || true"
    assert int(machine.shell(count)) == children + 1
    if ending == "cancel":
        machine("cancel", job)
    else:
        machine.kill(machine.pid_in("shim"))
    assert machine.wait(job)["cause"] == ("cancelled" if ending == "cancel" else "lost")
    assert int(machine.shell(count)) == 0


def test_a_preparation_that_is_stuck_on_a_disk_is_cancelled_and_leaves_nothing(ctl):
    ctl.settings(max_parallel=2, hook=False)
    ctl.write({"train.py": f"exit({CUDA_OOM!r})", "config.json": '{"batch_size": 32}'})
    job = ctl.submit(f"echo up; {GATE}; {PYTHON} train.py config.json", hook=True)
    ctl.until_logged(job, "up")
    # The next attempt's preparation reads this, before it copies the config file.
    (stuck,) = state_folder(ctl).glob("hook-*/sitecustomize.py")
    stuck.unlink()
    os.mkfifo(stuck)
    (ctl.folder / "go").touch()
    with stuck.open("w"):
        others_get_on(ctl)
        ctl("cancel", job)
        assert column(ctl.wait(job), "ended_by") == ["job", "cancel"]
        ctl("clean", job)
    until(lambda: f"job {job}: removed" in (state_folder(ctl) / "daemon.log").read_text())
    assert not (state_folder(ctl) / "jobs" / str(job)).exists()


def test_a_job_that_closes_its_output_has_not_ended(ctl):
    ctl.settings(max_parallel=2)
    job = ctl.submit(f"echo said; exec <&- >&- 2>&-; echo $$ > runs; {GATE}; exit 7")
    ctl.pid_in("runs")
    others_get_on(ctl)
    assert ctl.job(job)["state"] == "running"
    (ctl.folder / "go").touch()
    assert (column(ctl.wait(job), "exit_code"), ctl.log(job)) == ([7], "said\n")


# Prints what `nobody` gets of each file that is named after the socket, and then of the socket.
AS_NOBODY = f"""
import os, socket, sys
os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})
for path in sys.argv[2:]:
    print("readable" if os.access(path, os.R_OK) else "denied")
client = socket.socket(socket.AF_UNIX)
try:
    client.connect(sys.argv[1])
    client.sendall({request_line("daemon.status")!r})
    print(client.recv(99).decode() or "closed")
except PermissionError:
    print("denied")
except ConnectionError:
    print("closed")
"""


@pytest.fixture
def in_the_open():
    """trainctl under a folder that everyone can read, as pytest's own are not."""
    assert os.geteuid() == 0, "acting as another user needs root"
    root = Path(tempfile.mkdtemp()).resolve()
    root.chmod(0o755)
    ctl = Trainctl(root / "home", root)
    ctl.home.mkdir(mode=0o755)
    shutil.copy(BIN / "trainctl", root)
    yield ctl
    ctl.shut_down()
    shutil.rmtree(root)


def test_another_user_can_neither_connect_nor_read(in_the_open):
    ctl = in_the_open
    path = Path(ctl.json("daemon", "start", umask=0)["socket"])
    ctl("submit", "--", "bash", "-c", PAUSE, umask=0)
    ctl.until_logged(1, "before")

    def nobody_gets(*paths):
        return subprocess.check_output([PYTHON, "-c", AS_NOBODY, path, *paths], text=True).split()

    state = state_folder(ctl)
    assert nobody_gets(ctl.folder / "trainctl") == ["readable", "denied"]
    assert set(nobody_gets(state, *state.rglob("*"))) == {"denied"}
    ctl.program = ctl.folder / "trainctl"
    refused = ctl("cancel", 1, status=3, user=NOBODY, group=NOBODY, extra_groups=[])
    assert refused.err and ctl.job(1)["state"] == "running"
    ctl.program = BIN / "trainctl"

    # Each barrier holds without the one before it: the files' own modes, and then the daemon's look at its peer.
    state.chmod(0o755)
    assert set(nobody_gets(*state.iterdir())) == {"denied"}
    assert path.parent == state
    path.chmod(0o666)
    assert nobody_gets() == ["closed"]
    ctl("daemon", "stop")
    ctl("daemon", "start")
    assert nobody_gets(state) == ["denied", "denied"]
