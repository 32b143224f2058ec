"""Writes tests/e2e/states/NAME: a state folder as the present build leaves it, with a job of each kind, and
a database with the lesson of a job that is the same on every machine.

Usage: keep_state.py NAME
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from harness import CUDA_OOM, Trainctl, until

# It names no file, and finds no Python whose packages would be part of its identity.
LEARNER = {
    "command": f"[ {{batch_size}} = 16 ] || {{ echo '{CUDA_OOM}'; exit 1; }}",
    "workdir": "/",
    "env": {"PATH": "/nowhere", "HOME": "/nowhere", "PYTHONPATH": "", "VIRTUAL_ENV": "", "CONDA_PREFIX": ""},
    "batch_size": 64,
    "grad_accum": 1,
}


def fill(ctl):
    def finish(command, **keys):
        return ctl.finish(command, workdir="/", **keys)

    finish(r"printf 'caf\351 epoch 3/3\n'", name="plain")
    finish(f"[ {{batch_size}} = 16 ] || {{ echo '{CUDA_OOM}'; exit 1; }}", name="split", batch_size=64, grad_accum=1)
    finish("""[ {device} = cpu ] || { echo 'MPSLibrary.mm:218: failed assertion'; kill -ABRT $$; }""", device="mps")
    finish("echo \"ModuleNotFoundError: No module named 'timm'\"; exit 1", name="hopeless")
    finish("true", name="skipped", after=["hopeless"])
    finish("true", name="refused", executor="slurm", slurm={"partition": "gpu"}, env={"PATH": "/nowhere"})
    ctl.wait(ctl("retry", "hopeless").out.strip())
    waiting = {"command": "echo {lr} $KEPT", "workdir": "/", "sweep": {"lr": ["1e-4", "007"]}, "priority": 2}
    ctl.write({"grid.json": json.dumps(waiting)})
    ctl("submit", "--hold", "grid.json", env={"KEPT": "submitted"})
    ctl("cancel", 9)

    # Its exit record is left for the next daemon to read, and with it a notice becomes due.
    notify = {"command": 'echo "told of $TRAINCTL_EVENT" >&2; exit 1'}
    unread = ctl.submit("echo before; sleep 2; exit 3", workdir="/", name="unread", notify=notify)
    ctl.until_logged(unread, "before")
    jobs = ctl.json("status", "--all")["jobs"]
    ctl("daemon", "stop")
    until(Path(jobs[-1]["attempts"][0]["log"]).with_name("exit").exists)
    return jobs


def new_user(folder):
    ctl = Trainctl(Path(folder) / "home", Path(folder))
    ctl.env = {"TRAINCTL_HOME": str(ctl.home), "PATH": "/usr/bin:/bin"}
    return ctl


def keep_jobs(target):
    with tempfile.TemporaryDirectory() as folder:
        ctl = new_user(folder)
        jobs = fill(ctl)
        (state,) = ctl.home.glob("machine-*")
        kept = shutil.ignore_patterns("alive", "control", "daemon.*", "reserve", "hook-*", "trainctl-*")
        shutil.copytree(state, target / "state", ignore=kept)
    (target / "jobs.json").write_text(json.dumps(jobs, indent=1).replace(str(state), "STATE") + "\n")


def keep_lesson(target):
    with tempfile.TemporaryDirectory() as folder:
        ctl = new_user(folder)
        ctl.finish(**LEARNER)
        ctl("clean")
        ctl("daemon", "stop")
        shutil.copy(next(ctl.home.glob("machine-*/trainctl.db")), target / "lesson.db")


if __name__ == "__main__":
    for keep in (keep_jobs, keep_lesson):
        keep(Path(__file__).with_name("states") / sys.argv[1])
