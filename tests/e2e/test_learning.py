"""The same job starts with the settings that worked."""

import pytest
from fake_gpus import GIB
from harness import METAL_ABORT, PYTHON, column

TRAIN = "import sys, fake_gpus as g\nprint(*sys.argv[1:])\ng.allocate(int(sys.argv[2]) * g.GIB)\n"
COMMAND = ["python", "train.py", "--batch-size", 32, "--accum", 1, "--config", "conf.yaml"]


@pytest.fixture
def rescued(ctl, gpus):
    """A job that came down to a batch of 8, in a Python environment of its own."""
    gpus.add_card(12 * GIB)
    gpus.set_driver(version="550.54")
    ctl.write({"train.py": TRAIN, "conf.yaml": "lr: 1", "env/bin/python": f'#!/bin/sh\nexec {PYTHON} "$@"\n'})
    (ctl.folder / "env/bin/python").chmod(0o755)
    ctl.env["PATH"] = f"{ctl.folder}/env/bin:{ctl.env['PATH']}"
    job = ctl.finish(COMMAND)
    assert column(job, "batch_size") == [32, 8]
    return job


def test_the_second_submission_has_no_failed_attempt(ctl, rescued):
    ctl("clean")
    ctl.kill_daemon()
    done = ctl("run", "--name", "other", "--priority", 3, "--", *COMMAND)
    assert done.out == "--batch-size 8 --accum 4 --config conf.yaml\n"
    job = ctl.job("other")
    assert (job["learned_from"], column(job, "cause"), job["altered"]) == (rescued["id"], ["none"], [])
    assert f"worked for job {rescued['id']}" in done.err and "--fresh" in ctl("explain", "other").out


CHANGES = {
    "script": lambda ctl, gpus: ctl.write({"train.py": TRAIN + "# changed"}),
    "config": lambda ctl, gpus: ctl.write({"conf.yaml": "lr: 2"}),
    "packages": lambda ctl, gpus: ctl.write({"env/lib/python3.12/site-packages/torch-9.0.dist-info/METADATA": ""}),
    "settings": lambda ctl, gpus: ["--set", "env.WIDTH=2"],
    "model": lambda ctl, gpus: gpus.set_card(0, model="Another GPU"),
    "driver": lambda ctl, gpus: gpus.set_driver(version="560.1"),
    "fresh": lambda ctl, gpus: ["--fresh"],
    "forget one": lambda ctl, gpus: ctl("forget", 1) and None,
    "forget all": lambda ctl, gpus: ctl("forget") and None,
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_starts_as_submitted_after_a_change(ctl, gpus, rescued, change):
    job = ctl.json("run", *(CHANGES[change](ctl, gpus) or []), "--", *COMMAND)
    assert (job["learned_from"], column(job, "batch_size")) == (None, [32, 8])


def test_a_fresh_start_of_another_job_leaves_the_lesson(ctl, rescued):
    ctl("run", "--fresh", "--batch-size", 2, "--", *COMMAND)
    assert ctl.finish(COMMAND)["learned_from"] == rescued["id"]


def test_a_changed_effective_batch_is_not_carried_over(ctl, rescued):
    jobs = [ctl.finish(COMMAND[:4]) for _ in range(2)]
    assert jobs[0]["altered"] == ["effective_batch"]
    assert (jobs[1]["learned_from"], column(jobs[1], "batch_size")) == (None, [32, 8])


def test_cpu_mode_is_carried_over_only_after_a_metal_assertion(ctl):
    first, second = (ctl.finish([PYTHON, "-c", METAL_ABORT]) for _ in range(2))
    assert (second["learned_from"], column(second, "cpu_mode"), second["altered"]) == (first["id"], [True], ["device"])
    assert [warning["code"] for warning in second["warnings"]] == ["cpu_mode"]

    no_driver = '[ "${CUDA_VISIBLE_DEVICES-x}" = "" ] || { echo "RuntimeError: No CUDA GPUs are available"; exit 1; }'
    assert [column(ctl.finish(no_driver), "cpu_mode") for _ in range(2)] == [[False, True]] * 2


def test_a_fresh_start_that_works_drops_the_lesson(ctl):
    command = [PYTHON, "-c", "import os\nif os.path.exists('mended'): raise SystemExit\n" + METAL_ABORT]
    ctl.finish(command)
    (ctl.folder / "mended").touch()
    ctl("run", "--fresh", "--", *command)
    assert column(ctl.finish(command), "cpu_mode") == [False]
