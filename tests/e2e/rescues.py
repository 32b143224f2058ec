"""Runs a command by hand with all the memory that it wants, and as a job with less, and compares the two models."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import PATIENCE, column

KIT = Path(__file__).parent / "programs" / "splits"
ROUNDING = 2e-5  # Training moves the weights of these scripts by 0.01 and more.


def full_python(name):
    assert "TRAINCTL_FULL_PYTHONS" in os.environ, "run these through ./dev test-full"
    return Path(os.environ["TRAINCTL_FULL_PYTHONS"]) / name / "bin" / "python"


def activate(ctl, python):
    shutil.copytree(KIT, ctl.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    ctl.env.update(PATH=f"{python.parent}:{ctl.env['PATH']}", OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    ctl.env.update(HF_HUB_DISABLE_TELEMETRY="1", WANDB_MODE="disabled", KERAS_BACKEND="torch")
    return ctl


def result_in(folder):
    path = folder / "result.json"
    return json.loads(path.read_text()) if path.exists() else None


def by_hand(ctl, command):
    folder = ctl.folder.with_name("by-hand")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ctl.folder, folder)
    done = subprocess.run(
        command, shell=True, cwd=folder, env=ctl.env, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return result_in(folder)


@dataclass
class Rescue:
    job: dict
    explanation: str
    expected: dict
    result: dict

    @property
    def distance(self):
        pairs = zip(self.expected["weights"], self.result["weights"], strict=True)
        return max(abs(one - other) for one, other in pairs)

    @property
    def causes(self):
        return column(self.job, "cause")

    @property
    def sizes(self):
        """The batch size and the accumulation that the last attempt was seen to have."""
        seen = self.job["attempts"][-1]["observed"]
        return seen["batch_size"], seen["grad_accum"]

    def is_same(self, fidelity):
        assert (self.job["state"], self.job["fidelity"], self.job["altered"]) == ("succeeded", fidelity, [])
        assert self.distance <= (0 if fidelity == "exact" else ROUNDING)
        return True

    def is_changed(self, *altered):
        assert (self.job["state"], self.job["fidelity"], self.job["altered"]) == ("succeeded", "changed", list(altered))
        assert self.distance > ROUNDING
        return True


def run_short(ctl, command, room, **keys):
    """A job whose batches may have `room` rows."""
    job = ctl.finish(command, env={"ROOM": str(room), **keys.pop("env", {})}, **keys)
    explanation = ctl("explain", job["id"]).out
    logs = "".join(ctl.log(job, "--attempt", attempt["number"]) for attempt in job["attempts"])
    print(explanation, logs)
    assert "start-up hook could not" not in logs
    return job, " ".join(explanation.split())


def rescue(ctl, script, room=8, command="python train.py", **keys):
    ctl.write({"train.py": script})
    expected = by_hand(ctl, command)
    job, explanation = run_short(ctl, command, room, **keys)
    return Rescue(job, explanation, expected, result_in(ctl.folder))
