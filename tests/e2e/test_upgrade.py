"""A newer build over a running daemon, and clients and daemons of different versions."""

import contextlib
import json
import shutil
import socket
import threading
from pathlib import Path

import pytest
from harness import EXAMPLES, GATE, PATIENCE, PYTHON, Trainctl, column
from releases import releases

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("releases")]

ADVICE = "run `trainctl daemon stop`, which leaves jobs running"


def install(how, release, folder):
    """Returns the client's path."""
    if how == "deb":
        return release.install_deb(folder) / "bin/trainctl"
    if how == "tarball over the old one":
        return release.unpack(folder) / "bin/trainctl"
    shutil.rmtree(folder, ignore_errors=True)
    return release.unpack(folder / release.version) / "bin/trainctl"


@pytest.mark.parametrize("how", ["deb", "tarball over the old one", "tarball, and the old folder removed"])
def test_an_upgrade_loses_no_job(request, ctl, tmp_path, how):
    if how == "deb":
        request.getfixturevalue("linux")
    old, new = releases()
    ctl.program = install(how, old, tmp_path / "installed")
    ctl.settings(max_parallel=2)
    ctl.write({"tensorflow.py": (EXAMPLES / "stand_ins/tensorflow.py").read_text()})
    long = ctl.submit(f"echo before; {GATE}; echo after; exit 7")
    failing = ctl.submit(
        f"echo before; until [ -e fail ]; do sleep 0.02; done; {PYTHON} -c 'import tensorflow as t; t.Session()'"
    )
    ctl("submit", "--hold", "--name", "held", "--", "echo", "released")
    for job in (long, failing):
        ctl.until_logged(job, "before")

    ctl.program = install(how, new, tmp_path / "installed")
    # The old daemon's files are gone, and it still starts an attempt, with the start-up hook.
    ctl.write({"fail": ""})
    assert column(ctl.wait(failing), "remedy") == ["memory_growth", None]
    assert ctl.daemon()["version"] == old.version

    ctl("daemon", "stop")
    assert ctl.job(long)["state"] == "running"
    assert ctl.daemon()["version"] == new.version != old.version
    ctl.write({"go": ""})
    assert column(ctl.wait(long), "exit_code") == [7]
    assert ctl.log(long) == "before\nafter\n"
    ctl("release", "held")
    assert ctl.log(ctl.wait("held")) == "released\n"


def test_a_newer_client_works_with_an_older_daemon_or_says_what_to_do(ctl):
    old, new = releases()
    ctl.program = old.prefix / "bin/trainctl"
    job = ctl.submit(f"echo running; {GATE}")
    ctl.program = new.prefix / "bin/trainctl"
    ctl.until_logged(job, "running")
    assert ctl.job(job)["state"] == "running"
    ctl("explain", job)
    ctl("hold", job)
    ctl("release", job)
    refusal = ctl("submit", "--", "true", status=2).err
    assert ADVICE in refusal
    assert old.version in refusal

    ctl("daemon", "stop")
    ctl.write({"go": ""})
    ctl("run", "--", "true")
    assert column(ctl.wait(job), "exit_code") == [0]


def test_an_older_client_works_with_a_newer_daemon_or_says_what_to_do(ctl):
    old, new = releases()
    ctl.program = new.prefix / "bin/trainctl"
    ctl("daemon", "start")
    ctl.program = old.prefix / "bin/trainctl"
    assert ctl("run", "--name", "greeting", "--", "echo", "hello").out == "hello\n"
    assert "greeting" in ctl("status").out
    assert "newer than this client" in ctl("retry", "greeting", status=2).err
    assert ctl.daemon()["version"] == new.version


@contextlib.contextmanager
def client_that_sends(change, ctl, tmp_path):
    """A client whose one request is changed on its way to the daemon, as if a later build had written it."""
    client = Trainctl(tmp_path / "later", ctl.folder)
    path = Path(client.daemon()["socket"])
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def relay():
        with listener.accept()[0] as incoming, ctl.connect() as daemon:
            request = json.loads(incoming.makefile().readline())
            change(request)
            daemon.sendall(json.dumps(request).encode() + b"\n")
            incoming.sendall(daemon.makefile("rb").readline())

    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(PATIENCE)
        listener.bind(str(path))
        listener.listen()
        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        try:
            yield client
            thread.join()
        finally:
            path.unlink()


@pytest.mark.parametrize(
    ("change", "beginning"),
    [
        (lambda request: request["params"]["spec"]["retry"].update(jitter=1), "`retry.jitter` needs a newer daemon"),
        (lambda request: request.update(method="job.enqueue"), "the running daemon is older"),
    ],
    ids=["key", "method"],
)
def test_what_a_daemon_of_the_same_version_number_does_not_know_gets_the_same_advice(ctl, tmp_path, change, beginning):
    with client_that_sends(change, ctl, tmp_path) as client:
        refusal = client("submit", "--", "true", status=2).err
    assert refusal.startswith(f"trainctl: {beginning}")
    assert ADVICE in refusal
    assert "unknown key" not in refusal
    assert ctl.json("status")["jobs"] == []
