"""The hook's tasks in the real frameworks. The checks themselves are in scripts/."""

import pytest
from hooked import checks_in, expect, run

SCALE = "observe,change,scale"


@pytest.mark.torch
@pytest.mark.parametrize("check", checks_in("torch_idioms.py"))
def test_pytorch_in_cpu_mode(check):
    expect(check, "torch", "torch_idioms.py", "cpu_mode")


@pytest.mark.torch
@pytest.mark.parametrize("check", checks_in("torch_loaders.py"))
def test_scaling_a_data_loader(check):
    expect(check, "torch", "torch_loaders.py", SCALE)


@pytest.mark.torch
@pytest.mark.xdist_group("recompute_traps")
@pytest.mark.parametrize("check", checks_in("recompute_traps.py"))
def test_a_trap_for_recomputing(check):
    expect(check, "torch", "recompute_traps.py", "observe,change,recompute")


@pytest.mark.full
@pytest.mark.trainers
@pytest.mark.xdist_group("recompute_models")
@pytest.mark.parametrize("check", checks_in("recompute_models.py"))
def test_recomputing_a_real_model(check):
    expect(check, "transformers5", "recompute_models.py", "observe,change,recompute")


@pytest.mark.full
@pytest.mark.parametrize("check", checks_in("keras_fits.py"))
@pytest.mark.parametrize("python", ["trainers", "frameworks"], ids=["on_pytorch", "on_tensorflow"])
def test_scaling_keras(python, check):
    expect(check, python, "keras_fits.py", SCALE)


@pytest.mark.full
@pytest.mark.parametrize("check", checks_in("trainers.py"))
def test_trainers(check):
    expect(check, "trainers", "trainers.py", SCALE + ",cpu_mode,resume")


@pytest.mark.full
@pytest.mark.parametrize("check", checks_in("tensorflow_idioms.py"))
def test_tensorflow_in_cpu_mode(check):
    expect(check, "frameworks", "tensorflow_idioms.py", "cpu_mode")


@pytest.mark.full
def test_tensorflow_1_in_cpu_mode_with_memory_growth(tmp_path):
    script = """
import tensorflow as tf
with tf.device("/gpu:0"):
    total = tf.constant(2) + 1
for session in (tf.Session(), tf.Session("", None, tf.ConfigProto()), tf.InteractiveSession()):
    print(session.run(total), session._config.gpu_options.allow_growth)
"""
    assert run("tensorflow1.6", ["-c", script], "cpu_mode,memory_growth", tmp_path).stdout == "3 True\n" * 3


TRAINING = """
import torch
from torch import nn
torch.manual_seed(0)
{seed}
model = nn.Sequential(nn.Linear(8, 16), nn.Dropout(0.2), nn.BatchNorm1d(16), nn.Linear(16, 1)){move}
data = torch.utils.data.DataLoader(torch.randn(64, 8), 16, shuffle=True, pin_memory={gpu})
scaler = torch.amp.GradScaler("{device}", enabled={gpu})
for x in [*data, *data]:
    with torch.autocast("{device}", enabled={gpu}):
        loss = (model(x{move}) - torch.randn(16, 1, device="{device}")).square().mean()
    model.zero_grad()
    scaler.scale(loss).backward()
    for parameter in model.parameters():
        parameter.data -= 0.1 * parameter.grad
    print(loss.item().hex())
"""


@pytest.mark.torch
def test_a_gpu_script_has_exactly_the_loss_of_the_cpu_script(tmp_path):
    for_gpu = TRAINING.format(seed="torch.cuda.manual_seed_all(1)", move=".cuda()", device="cuda", gpu=True)
    for_cpu = TRAINING.format(seed="", move="", device="cpu", gpu=False)
    losses = run("torch", ["-c", for_gpu], "cpu_mode", tmp_path).stdout.split()
    assert len(set(losses)) == 8
    assert losses == run("torch", ["-c", for_cpu], "", tmp_path).stdout.split()
