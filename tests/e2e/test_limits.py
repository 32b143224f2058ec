"""The costliest inputs near each limit are refused, or accepted, within 100 MiB. tests/bench/limits.py times them."""

import contextlib
import json
import subprocess

import pytest
from harness import BIN, PYTHON
from oversized import JOB_FILES, MIB, NOTEBOOK, REQUESTS, peak_memory

# The sanitizers hold freed memory back.
BUDGET = float("inf") if b"__asan_init" in (BIN / "trainctl").read_bytes() else 100 * MIB

# A child's peak starts from its parent's, so this parent is a small one.
MEASURE = """\
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measured(ctl, *arguments, **options):
    done = ctl(*arguments, wrapper=[PYTHON, "-S", "-c", MEASURE], **options)
    assert int(done.out.split()[-1]) < BUDGET
    return done


@pytest.mark.parametrize("name", JOB_FILES)
def test_a_job_file(ctl, name):
    make, refusal = JOB_FILES[name]
    ctl.write({"job.yaml": make(), "a.ipynb": NOTEBOOK})
    if refusal is None:
        assert " is valid" in measured(ctl, "check", "job.yaml").out
    else:
        message = measured(ctl, "submit", "job.yaml", status=2).err
        assert refusal in message and "job.yaml" in message and len(message) < 600
        assert ctl.json("status")["jobs"] == []


def test_files_without_end(ctl):
    assert "limit of 1 MiB" in measured(ctl, "submit", "/dev/zero", status=2).err
    with subprocess.Popen(["yes", "# more"], stdout=subprocess.PIPE) as writer:
        assert "limit of 1 MiB" in measured(ctl, "submit", "-", stdin=writer.stdout, status=2).err
    (ctl.folder / "a.ipynb").symlink_to("/dev/zero")
    assert "cannot be read" in measured(ctl, "submit", "a.ipynb", status=2).err
    ctl.settings()
    (ctl.home / "settings.yaml").unlink()
    (ctl.home / "settings.yaml").symlink_to("/dev/zero")
    assert "limit of 1 MiB" in measured(ctl, "submit", "--", "true", status=2).err


def test_a_config_file_that_is_data(ctl):
    ctl.write({"data.json": "[" + "0," * 500_000 + "0]"})
    assert "--bs" in measured(ctl, "check", "--", "python", "a.py", "--bs", "8", "--data", "data.json").out


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_sent_twice(linux, ctl, name):
    make, refusal = REQUESTS[name]
    line = make().encode() + b"\n"
    with ctl.connect() as client, client.makefile() as answers:
        for _ in range(2):
            client.sendall(line)
            answer = json.loads(answers.readline())
            assert answer["result"] if refusal is None else refusal in answer["error"]["message"]
    assert peak_memory(ctl.daemon()["pid"]) < BUDGET
    assert ctl.json("status")["jobs"] == []


@pytest.mark.parametrize(
    ("name", "jobs"), [("100,000 values", 1), pytest.param("10,000 jobs", 10_000, marks=pytest.mark.full)]
)
def test_the_daemon_takes_what_is_at_a_limit(ctl, name, jobs):
    ctl.write({"job.yaml": JOB_FILES[name][0]()})
    assert len(ctl.json("submit", "--hold", "job.yaml")["ids"]) == jobs


def test_many_unfinished_requests_share_one_budget(linux, ctl):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(ctl.connect()) for _ in range(20)]
        for client in clients:
            client.sendall(b'{"id": 1, "method": "daemon.status"}' + b" " * (7 * MIB))
        for client in reversed(clients):
            client.sendall(b"\n")
        first, *_, last = (json.loads(client.makefile().readline()) for client in clients)
    assert "send this one again" in first["error"]["message"] and last["result"]["running"]
    assert peak_memory(ctl.daemon()["pid"]) < BUDGET


def test_notebooks_that_are_junk(ctl):
    with open(ctl.folder / "zeros.ipynb", "wb") as file:
        file.truncate(3 << 30)
    assert "not a notebook" in measured(ctl, "check", "zeros.ipynb", status=2).err
    for item in ("[],", "{},"):
        ctl.write({"many.ipynb": '{"cells": [' + item * 2_000_000 + "0]}"})
        assert "over the limit" in measured(ctl, "check", "many.ipynb", status=2).err


def test_the_results_in_a_notebook_take_no_memory(ctl):
    image = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 120 * MIB}}
    cells = [{"cell_type": "code", "source": "x = 1", "outputs": [image]}]
    widgets = {f"{n:032}": {"model_name": "HTMLModel", "state": {"value": "100%", "bar": [1]}} for n in range(150_000)}
    ctl.write({"a.ipynb": json.dumps({"cells": cells, "metadata": {"widgets": {"state": widgets}}, "nbformat": 4})})
    assert " is valid" in measured(ctl, "check", "a.ipynb").out
    ctl.write({"a.ipynb": json.dumps({"cells": cells + [{"source": []}] * 200_000, "nbformat": 4})})
    assert "limit of 500,000 values" in measured(ctl, "check", "a.ipynb", status=2).err
