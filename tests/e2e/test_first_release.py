"""The real programs of release 0.1, beside today's."""

import os
from pathlib import Path

import pytest
from harness import BIN, CUDA_OOM, GATE, column

pytestmark = pytest.mark.full

NEEDS_16 = f'sh -c \'[ "$0" -le 16 ] || {{ echo "{CUDA_OOM}"; exit 1; }}\' {{batch_size}} {{grad_accum}}'


@pytest.fixture
def old():
    assert "TRAINCTL_FULL_PYTHONS" in os.environ, "run these through ./dev test-full"
    return Path(os.environ["TRAINCTL_FULL_PYTHONS"]) / "release-0.1/build/bin/trainctl"


def as_far_as(old, new):
    """The new JSON, without the fields that have been added since."""
    if isinstance(old, list):
        return [as_far_as(*pair) for pair in zip(old, new, strict=True)]
    return {key: as_far_as(old[key], new[key]) for key in old} if isinstance(old, dict) else new


def test_its_running_jobs_and_lessons_are_taken_over(ctl, old):
    ctl.program = old
    taught = ctl.finish(NEEDS_16, batch_size=64, grad_accum=1)
    running = ctl.submit(f"echo before; {GATE}; {NEEDS_16}", batch_size=32, grad_accum=1)
    waiting = ctl.submit("echo later")
    ctl.until_logged(running, "before")
    ctl.program = BIN / "trainctl"
    assert ctl.json("daemon", "status")["version"].startswith("0.1")
    ctl("daemon", "stop")

    assert ctl.job(running)["state"] == "running"
    (ctl.folder / "go").touch()
    assert column(ctl.wait(running), "batch_size") == [32, 16]
    assert ctl.log(ctl.wait(waiting)) == "later\n"
    assert as_far_as(taught, ctl.job(taught["id"])) == taught
    again = ctl.finish(NEEDS_16, batch_size=64, grad_accum=1)
    assert (again["learned_from"], column(again, "batch_size")) == (taught["id"], [16])


def test_its_client_drives_todays_daemon(ctl, old):
    ctl("daemon", "start")
    ctl.program = old
    assert not ctl.json("daemon", "status")["version"].startswith("0.1")
    job = ctl.finish(NEEDS_16, batch_size=64, grad_accum=1)
    assert column(job, "batch_size") == [64, 32, 16]
    assert "succeeded" in ctl("status").out and "64 → 32" in ctl("explain", job["id"]).out
    assert ctl("run", "--", "echo", "hello").out == "hello\n"
    assert ctl.wait(ctl("retry", "--set", "batch_size=8", job["id"]).out.strip())["state"] == "succeeded"
    gated = ctl.submit(GATE)
    for command in ("hold", "release", "cancel"):
        ctl(command, gated)
    assert ctl.wait(gated)["state"] == "cancelled"
    ctl("report", job["id"], "-o", "report.html")
    assert ctl.json("gpus")["gpus"] == []
    assert ctl.json("forget")["forgotten"] == 1
    assert len(ctl.json("clean")["ids"]) == 4
