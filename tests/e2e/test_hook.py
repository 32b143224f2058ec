"""The Python start-up hook, as jobs meet it."""

import pytest
from harness import METAL_ABORT, PYTHON, column
from rescues import full_python

# As in PyTorch, the answer comes from torch._C, and is cached while torch is still being imported.
MAC_TORCH = {
    "torch/__init__.py": "from torch import _C\nHAS_MPS = _C._mps_is_available()\n",
    "torch/_C.py": "def _mps_is_available():\n    return True\n",
    "train.py": "import os, torch\n"
    "if torch.HAS_MPS:\n"
    "    print('MPSNDArray.mm:88: failed assertion `MPSKernel unable to load function')\n"
    "    os.abort()\n"
    "print('trained')\n",
}


@pytest.fixture(
    params=["current", *(pytest.param(name, marks=pytest.mark.full) for name in ("python2.7", "tensorflow1.6"))]
)
def python(request):
    return PYTHON if request.param == "current" else full_python(request.param)


def test_it_hides_mps(ctl, python):
    ctl.write(MAC_TORCH)
    job = ctl.finish([python, "train.py"])
    assert column(job, "cause") == ["gpu_fault", "none"]
    assert ctl.log(job) == "trained\n"


def test_hook_false_keeps_it_away(ctl):
    ctl.write(MAC_TORCH)
    assert column(ctl.finish([PYTHON, "train.py"], hook=False), "remedy") == ["cpu_mode", "stop"]


def test_a_healthy_job_keeps_its_own_path(ctl):
    job = ctl.finish([PYTHON, "-c", "import sys; print(sys.path[1])"], submitter={"PYTHONPATH": "/mine"})
    assert ctl.log(job) == "/mine\n"


def test_it_chains_to_the_users_own_sitecustomize_and_imports_no_framework(ctl, python):
    ctl.write({**MAC_TORCH, "mine/sitecustomize.py": "MINE = 'mine'\nprint('loaded')\n"})
    script = "import sys, sitecustomize; print(sitecustomize.MINE); print('torch' in sys.modules)"
    job = ctl.finish([python, "-c", script], device="cpu", env={"PYTHONPATH": str(ctl.folder / "mine")})
    assert ctl.log(job) == "loaded\nmine\nFalse\n"


def test_a_missing_framework_is_still_an_import_error(ctl, python):
    script = "try:\n    import torch\nexcept ImportError:\n    print('none')"
    assert ctl.log(ctl.finish([python, "-c", script], device="cpu")) == "none\n"


def test_a_patch_that_fails_does_not_break_the_job(ctl):
    ctl.write({"torch.py": "_C = type('Frozen', (), {'__slots__': (), '_mps_is_available': None})()\n"})
    job = ctl.finish([PYTHON, "-c", "import torch; print('trained')"], device="cpu")
    assert job["state"] == "succeeded"
    assert "the start-up hook could not set up torch" in ctl.log(job)


def test_it_loads_from_a_state_folder_with_a_colon(ctl):
    ctl.env["TRAINCTL_HOME"] += "/a:b"
    ctl.write(MAC_TORCH)
    assert ctl.finish([PYTHON, "train.py"])["state"] == "succeeded"


@pytest.mark.full
def test_it_turns_on_memory_growth_in_the_real_tensorflow_1_6(ctl):
    script = """
import sys, tensorflow as tf
sessions = [tf.Session(), tf.Session(config=tf.ConfigProto(allow_soft_placement=True)), tf.InteractiveSession(),
            tf.train.MonitoredTrainingSession()._tf_sess()]
if not all(session._config and session._config.gpu_options.allow_growth for session in sessions):
    sys.exit("failed to allocate 7.41G (7960118784 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY")
assert sessions[1]._config.allow_soft_placement and sessions[2]._config.graph_options.place_pruned_graph
"""
    job = ctl.finish([full_python("tensorflow1.6"), "-c", script])
    assert column(job, "cause") == ["gpu_reservation", "none"], ctl.log(job)


def test_it_reaches_a_command_that_sets_pythonpath(ctl):
    ctl.write(MAC_TORCH)
    assert column(ctl.finish(f"PYTHONPATH=. {PYTHON} train.py"), "cause") == ["gpu_fault", "none"]


def test_a_script_that_takes_the_first_of_no_gpus_is_explained(ctl):
    ctl.write({"train.py": METAL_ABORT + "gpus = []\nprint(gpus[0])\n"})
    job = ctl.finish([PYTHON, "train.py"])
    assert (job["state"], job["cause"]) == ("failed", "gpu_fault")
    assert "the first of a list of GPUs" in ctl("explain", job["id"]).out
