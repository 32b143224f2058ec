"""Runs real Pythons under the start-up hook, with the environment that the daemon would give them."""

import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

HOOK = Path(__file__).resolve().parents[2] / "daemon" / "hook"
SCRIPTS = Path(__file__).resolve().parent / "scripts"
DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
WARNING = "trainctl: warning"

OLD_AND_NEW = ["current", *(pytest.param(name, marks=pytest.mark.full) for name in ("python2.7", "tensorflow1.6"))]


def python(name):
    if name == "current":
        return sys.executable
    variable = "TRAINCTL_TORCH_PYTHON" if name == "torch" else "TRAINCTL_FULL_PYTHONS"
    assert variable in os.environ, "run these through ./dev test or ./dev test-full"
    return os.environ[variable] if name == "torch" else str(Path(os.environ[variable]) / name / "bin" / "python")


def environment(tasks, **extra):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("TRAINCTL_", "PYTHONPATH"))}
    env.update(PYTHONDONTWRITEBYTECODE="1", OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
    if tasks:
        env.update(PYTHONPATH=str(HOOK), TRAINCTL_HOOK=tasks)
    if "cpu_mode" in tasks:
        env.update(dict.fromkeys(DEVICE_VARIABLES, ""), JAX_PLATFORMS="cpu", ACCELERATE_USE_CPU="true")
    return {**env, **{name: str(value) for name, value in extra.items()}}


def observing(folder, **change):
    """The variable for an attempt that is observed, and that is to make this change."""
    lines = "".join(f"{key}={value}\n" for key, value in change.items())
    write(Path(folder), {"attempt/change": f"version=1\n{lines}.\n"})
    return {"TRAINCTL_HOOK_RECORDS": Path(folder) / "attempt" / "observed"}


def records_in(folder):
    """The last value of each key, for each process."""
    texts = [path.read_text() for path in sorted((folder / "attempt" / "observed").glob("*.record"))]
    return [dict(line.split("=", 1) for line in text.split("\n") if line) for text in texts]


def run(name, arguments, tasks, folder, warns=False, **extra):
    done = subprocess.run(
        [python(name), *map(str, arguments)],
        cwd=folder,
        env=environment(tasks, **extra),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (WARNING in done.stderr) == warns, done.stderr
    return done


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def checks_in(script):
    return re.findall(r"^def check_(\w+)", (SCRIPTS / script).read_text(), re.MULTILINE)


@functools.cache
def outcomes(name, script, tasks):
    """A framework takes seconds to import, so one process makes all of a script's checks."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        extra = {"RESULTS": results, "KERAS_BACKEND": "torch" if name == "trainers" else "tensorflow"}
        extra.update(observing(folder, **({"room": 0} if "recompute" in tasks else {})))
        try:
            run(name, [SCRIPTS / script], tasks, folder, TRAINCTL_CHECKPOINT="first/checkpoint-2", **extra)
        except AssertionError as error:
            return dict.fromkeys(checks_in(script), str(error))
        return json.loads(results.read_text())


def expect(check, name, script, tasks):
    outcome = outcomes(name, script, tasks)[check]
    if outcome != "passed":
        pytest.fail(outcome, pytrace=False)
