"""A real network on real data, whose first batch size really does not fit."""

import functools
import subprocess

import pytest
from harness import EXAMPLES, column

pytestmark = pytest.mark.torch
DIGITS = EXAMPLES / "digits"


@pytest.fixture
def ctl(ctl, torch_python):
    ctl.env["PATH"] = f"{torch_python.parent}:{ctl.env['PATH']}"
    return ctl


@functools.cache
def output_of_a_direct_run(python, batch_size, accum):
    command = [python, "-B", "train.py", "--batch-size", str(batch_size), "--accum", str(accum)]
    return subprocess.run(command, cwd=DIGITS, capture_output=True, text=True, check=True).stdout


def check_rescue(ctl, job, python):
    """Returns the failed attempts."""
    *failed, last = job["attempts"]
    assert job["state"] == "succeeded", ctl("explain", job["id"]).out
    assert failed and all((attempt["cause"], attempt["remedy"]) == ("host_oom", "smaller_batch") for attempt in failed)
    batch_size, accum = last["settings"]["batch_size"], last["settings"]["grad_accum"]
    assert batch_size < 512 and batch_size * accum == 512 and job["altered"] == []
    accuracy = ctl.log(job).split()[-2:]
    assert accuracy == output_of_a_direct_run(python, batch_size, accum).split()[-2:]
    assert accuracy[0] == "accuracy" and float(accuracy[1]) > 0.8
    return failed


def test_the_allocator_refuses(ctl, linux, torch_python):
    job = ctl.wait(ctl("submit", DIGITS / "allocator.yaml").out.strip())
    assert "DefaultCPUAllocator" in check_rescue(ctl, job, torch_python)[0]["evidence"]


@pytest.mark.system
def test_it_is_killed_for_exceeding_its_memory_limit(ctl, torch_python):
    ctl.settings(use_cgroups=False)
    job = ctl.wait(ctl("submit", DIGITS / "memory_limit.yaml").out.strip())
    first = check_rescue(ctl, job, torch_python)[0]
    assert (first["ended_by"], first["signal"]) == ("memory", 9)


def test_the_kernel_kills_it_silently(ctl, in_memory_cgroup, torch_python):
    ctl("daemon", "start", wrapper=in_memory_cgroup(700))
    job = ctl.wait(ctl("submit", DIGITS / "memory_limit.yaml", "--set", "resources.memory=none").out.strip())
    first = check_rescue(ctl, job, torch_python)[0]
    assert (first["ended_by"], first["signal"]) == ("job", 9) and first["oom_kills"] > 0
    assert ctl.log(job, "--attempt", 1) == "training at batch size 512, accumulating 1\n"


def test_a_missing_gpu_leads_to_the_cpu(ctl):
    script = "import torch; print(torch.ones(2, device='{device}').sum().item())"
    job = ctl.finish(["python", "-c", script], device="cuda", env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert column(job, "cause") == ["gpu_unavailable", "none"]
    assert ctl.log(job).endswith("2.0\n")


def test_cpu_mode_hides_mps_from_the_real_pytorch(ctl):
    script = "import torch; print(torch._C._mps_is_available.__name__, torch.backends.mps.is_available())"
    assert ctl.log(ctl.finish(["python", "-c", script], device="cpu")).endswith("<lambda> False\n")
