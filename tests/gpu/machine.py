"""A real NVIDIA card, and a trainctl that may use it. What is known of the card comes from nvidia-smi alone."""

import contextlib
import functools
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import PATIENCE, Trainctl, column, until  # noqa: E402

__all__ = ["MIB", "GpuTest", "cards", "column", "nvidia_smi"]

JOBS = Path(__file__).resolve().parent / "jobs"
PYTHON = os.environ.get("TRAINCTL_GPU_PYTHON") or sys.executable
PYTHON = os.path.abspath(shutil.which(PYTHON) or PYTHON)  # Jobs run in another folder.
MIB = 1 << 20

# The tests count on the frameworks' defaults.
TUNING = ("XLA_PYTHON_CLIENT_", "XLA_CLIENT_", "JAX_PLATFORM", "PYTORCH_CUDA_ALLOC", "PYTORCH_ALLOC", "TF_FORCE_")


@dataclass
class Card:
    index: int
    uuid: str
    name: str
    driver: str
    used: int
    free: int

    @property
    def total(self):
        """Without the driver's reserve, which nvidia-smi's own total includes."""
        return self.used + self.free


def nvidia_smi(query):
    command = ["nvidia-smi", query, "--format=csv,noheader,nounits"]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout
    return [[field.strip() for field in line.split(",")] for line in output.splitlines() if line.strip()]


def cards():
    rows = nvidia_smi("--query-gpu=index,uuid,name,driver_version,memory.used,memory.free")
    return [Card(int(index), *names, int(used) * MIB, int(free) * MIB) for index, *names, used, free in rows]


@functools.cache
def chosen_card():
    """The emptiest of those that the tester may use, as it was before any test ran."""
    try:
        found = cards()
    except (OSError, subprocess.CalledProcessError) as error:
        raise unittest.SkipTest(f"nvidia-smi shows no card: {error}") from None
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is not None:
        found = [card for card in found if {str(card.index), card.uuid} & set(allowed.split(","))]
    if not found:
        raise unittest.SkipTest("nvidia-smi shows no card that CUDA_VISIBLE_DEVICES allows")
    return min(found, key=lambda card: card.used / card.total)


def environment_on(card):
    plain = {name: value for name, value in os.environ.items() if not name.startswith(TUNING)}
    return {**plain, "CUDA_VISIBLE_DEVICES": card.uuid, "PYTHONDONTWRITEBYTECODE": "1"}


def report_in(output):
    reports = [line for line in output.splitlines() if line.startswith("report {")]
    return json.JSONDecoder().raw_decode(reports[-1], len("report "))[0] if reports else None


@functools.cache
def why_unusable(framework):
    """Asked without trainctl, so that a fault of the machine's is not taken for one of trainctl's."""
    command = [PYTHON, JOBS / "fill.py", framework]
    done = subprocess.run(command, env=environment_on(chosen_card()), capture_output=True, text=True, timeout=PATIENCE)
    if done.returncode != 0:
        return done.stderr[-2000:] or f"It ended with status {done.returncode}."
    return None if report_in(done.stdout)["on_gpu"] else "It is installed, but sees no GPU."


class GpuTest(unittest.TestCase):
    """Each test has a trainctl of its own, whose jobs are all confined to `card`."""

    def setUp(self):
        self.card = chosen_card()
        self.assertLess(self.card.used, self.card.total / 10, "these tests need a card that nobody else is using")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        root = Path(tempfile.mkdtemp(prefix="trainctl-gpu-")).resolve()
        self.addCleanup(shutil.rmtree, root)
        shutil.copytree(JOBS, root / "work")
        self.ctl = Trainctl(root / "home", root / "work")
        self.ctl.env = {name: value for name, value in self.ctl.env.items() if not name.startswith(TUNING)}
        self.addCleanup(self.ctl.check_daemon_log)
        self.addCleanup(self.ctl.shut_down)
        self.until_released()
        self.ctl("daemon", "start")

    def needs(self, framework):
        optional = framework != "torch"
        if optional and framework in os.environ.get("TRAINCTL_GPU_WITHOUT", "").replace(",", " ").split():
            self.skipTest(f"TRAINCTL_GPU_WITHOUT leaves out {framework}")
        if problem := why_unusable(framework):
            advice = "Name a Python that has it in TRAINCTL_GPU_PYTHON"
            if optional:
                advice += f", or leave it out with TRAINCTL_GPU_WITHOUT={framework} (or =jax,tensorflow for both)"
            self.fail(f"{PYTHON} has no {framework} with GPU support. {advice}.\n{problem}")
        self.until_released()

    def taken(self):
        """How much more of the card is in use than before the tests."""
        return next(card.used for card in cards() if card.uuid == self.card.uuid) - self.card.used

    def until_released(self):
        """The driver frees a process's memory some time after it has ended."""
        until(lambda: self.taken() < self.card.total / 50)

    def share(self, fraction):
        """Of the card, in bytes that make whole MiB."""
        return int(self.card.total * fraction) // MIB * MIB

    @contextlib.contextmanager
    def outsider_holding(self, fraction):
        command = [sys.executable, JOBS / "hold.py", str(self.share(fraction))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=environment_on(self.card), **pipes) as holder:
            try:
                self.assertEqual(holder.stdout.readline(), "holding\n")
                yield
            finally:
                holder.kill()

    def submit(self, *arguments, **keys):
        """Unless a test asks for it there is no CPU fallback, which would ask the host for a card's worth of memory."""
        keys = {"retry": {"cpu_fallback": False, "max_attempts": 4}, "timeout": "2m", **keys}
        return self.ctl.submit([PYTHON, *arguments], submitter={"CUDA_VISIBLE_DEVICES": self.card.uuid}, **keys)

    def story(self, job):
        """All that a failure should show, since whoever reads it may not have the machine any more."""
        attempts = self.ctl.job(job)["attempts"]
        logs = [self.ctl.log(job, "--attempt", attempt["number"])[-3000:] for attempt in attempts]
        return "\n".join(["", self.ctl("explain", job).out, *logs, self.ctl("gpus", status=None).out])

    def until_job(self, job, condition):
        """Waits for the job's JSON to meet a condition, and fails as soon as it no longer can."""
        try:
            until(lambda: (now := self.ctl.job(job))["ended"] or condition(now))
        except AssertionError:
            self.fail("it never got that far" + self.story(job))
        self.assertIsNone(self.ctl.job(job)["ended"], self.story(job))

    def until_at_gate(self, job):
        self.until_job(job, lambda now: now["attempts"] and "at the gate" in self.ctl.log(job))

    def open_gate(self):
        self.ctl.write({"go": ""})

    def report(self, job):
        """What the script of the latest attempt found."""
        found = report_in(self.ctl.log(job))
        self.assertIsNotNone(found, self.story(job))
        return found

    def succeeds(self, job, after=()):
        """Waits, and returns the job's JSON. `after` has a cause and the acceptable remedies for each failure."""
        self.ctl("wait", job, "--timeout", "2m", status=None)
        done, story = self.ctl.job(job), self.story(job)
        self.assertEqual(done["state"], "succeeded", story)
        self.assertEqual(column(done, "cause"), [*(cause for cause, *_ in after), "none"], story)
        for remedy, (_, *acceptable) in zip(column(done, "remedy"), after):
            self.assertIn(remedy, acceptable, story)
        return done

    def assert_trained(self, job, on_card):
        found = self.report(job)
        expected = ("cuda", [self.card.uuid], 1) if on_card else ("cpu", [], 0)
        self.assertEqual((found["device"], found["visible"], found["contexts"]), expected)
        self.assertLess(found["loss"], 0.01)
        self.assertEqual(column(self.ctl.job(job), "gpus")[-1], expected[1])
