"""Progress, read from what real programs print."""

import os
from pathlib import Path

import pytest
from harness import GATE, PYTHON, until

WAIT = "\nimport os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\n"


def progress_when(ctl, job, condition):
    return until(lambda: (progress := ctl.job(job)["progress"]) and condition(progress) and progress)


def warnings_of(job):
    return {warning["code"]: warning["text"] for warning in job["warnings"]}


def test_plain_lines(ctl):
    assert ctl.finish("echo 12/25/2026 accuracy 98/100")["progress"] is None
    progress = ctl.finish("echo epoch 2/10 loss 2; echo epoch 3/10 loss 0.5")["progress"]
    assert (progress["step"], progress["total"], progress["unit"]) == (3, 10, "epoch")
    assert (progress["fraction"], progress["metrics"], progress["left_ms"]) == (0.3, {"loss": 0.5}, None)


def test_nested_tqdm_bars_after_a_download_and_before_a_validation(ctl):
    script = (
        "from tqdm import tqdm, trange\n"
        "import time\n"
        "for _ in trange(5000, desc='weights.bin', unit='B', unit_scale=True): pass\n"
        "for epoch in trange(4, desc='Epochs', mininterval=0):\n"
        "    bar = tqdm(total=20, leave=False, mininterval=0, miniters=1)\n"
        "    for step in range(20 if epoch < 2 else 10):\n"
        "        time.sleep(0.002); bar.set_postfix(loss=0.25); bar.update()\n"
        "    if epoch == 2:\n"
        "        for _ in trange(7, leave=False, mininterval=0): pass\n"
        "        print('waiting')\n" + WAIT.replace("\n", "\n        ") + "\n    bar.close()\n"
    )
    job = ctl.submit([PYTHON, "-c", script])
    ctl.until_logged(job, "waiting")
    progress = ctl.job(job)["progress"]
    assert [progress[key] for key in ("step", "total", "epoch", "epochs", "fraction")] == [10, 20, 3, 4, 0.625]
    assert progress["metrics"] == {"loss": 0.25}
    assert progress["left_ms"] == pytest.approx(30 / progress["rate"] * 1000, abs=1000)


def test_tqdm_without_a_total_and_with_scaled_counts(ctl):
    progress = ctl.finish([PYTHON, "-c", "import tqdm; list(tqdm.tqdm(n for n in range(45)))"])["progress"]
    assert (progress["step"], progress["total"], progress["fraction"]) == (45, None, None)
    progress = ctl.finish([PYTHON, "-c", "import tqdm; list(tqdm.trange(12000, unit_scale=True))"])["progress"]
    assert (progress["step"], progress["total"]) == (12000, 12000)
    assert progress["rate"] > 0


def test_the_samples_time_lines_that_have_no_rate(ctl):
    # It prints by the clock, so that it makes 20 steps a second however busy the machine is.
    script = (
        "import time\nt = time.time()\nwhile 1: time.sleep(0.05); print(f'step {int((time.time() - t) * 20)}/9000')"
    )
    progress = progress_when(ctl, ctl.submit([PYTHON, "-c", script]), lambda progress: progress["step"] > 70)
    assert progress["rate"] == pytest.approx(20, rel=0.4)
    assert progress["left_ms"] == pytest.approx((9000 - progress["step"]) / progress["rate"] * 1000, rel=0.02)


def test_an_epoch_heading_far_above_the_end_and_a_log_past_its_limit(ctl):
    line = "\\r 50/100 [==>...] - ETA: 5s - loss: 0.3"
    job = ctl.submit(f"echo Epoch 3/10; printf '{line}%.0s' $(seq 20000); echo; echo waiting; {GATE}")
    ctl.until_logged(job, "waiting")
    assert ctl.job(job)["progress"]["fraction"] == 0.25
    ctl("cancel", "--now", job)
    ctl.settings(log_limit="1MiB")
    job = ctl.submit(f"seq -f 'step %.0f/900000' 200000; {GATE}")
    assert progress_when(ctl, job, lambda progress: progress["step"] == 200000)["total"] == 900000


def test_a_loss_that_turned_nan_is_a_warning(ctl):
    job = ctl.finish("echo step 1/2 loss 0.5; echo step 2/2 loss nan")
    assert "NaN" in warnings_of(job)["nan_loss"]
    assert (job["state"], job["progress"]["metrics"]) == ("succeeded", {"loss": None})
    assert "NaN" in ctl("status", job["id"]).out
    assert not ctl.finish("echo step 1/2 loss 0.5 best_loss=inf")["warnings"]


@pytest.mark.parametrize(("gpu_total", "cpu_total"), [(900, 900), (1800, 900)])
def test_the_slowdown_on_the_cpu_is_per_sample(ctl, gpu_total, cpu_total):
    bar = "printf '\\r 1%%|# | 9/{} [00:01<{}, {}it/s]\\n'".format
    job = ctl.submit(
        f"""case $TRAINCTL_ATTEMPT in
        1) echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1;;
        2) {bar(gpu_total, "00:09", 100)}; echo 'MPSLibrary.mm:218: failed assertion `MPSKernel'; kill -ABRT $$;;
        *) {bar(cpu_total, "07:25", 2)}; {GATE};;
        esac""",
        batch_size=64,
    )
    progress = progress_when(ctl, job, lambda progress: progress["rate"] == 2)
    assert [attempt["settings"]["batch_size"] for attempt in ctl.job(job)["attempts"]] == [64, 32, 64]
    assert (progress["slowdown"], progress["left_ms"]) == (25, 445_000)
    text = warnings_of(ctl.job(job))["cpu_mode"]
    assert "25 times slower" in text and "7m25s left" in text


@pytest.mark.full
@pytest.mark.parametrize(
    ("framework", "steps", "validation"),
    [
        ("keras", 8, "val_loss"),
        ("lightning", 8, "val_loss"),
        ("lightning-rich", 8, "val_loss"),
        ("trainer", 24, "eval_loss"),
    ],
)
def test_real_frameworks(ctl, framework, steps, validation):
    assert "TRAINCTL_FULL_PYTHONS" in os.environ, "run these through ./dev test-full"
    python = Path(os.environ["TRAINCTL_FULL_PYTHONS"]) / "trainers" / "bin" / "python"
    script = Path(__file__).parent / "programs" / "progress" / "trainers.py"
    job = ctl.finish([python, script, framework, "--max_epochs", 3], env={"KERAS_BACKEND": "torch"})
    print(ctl.log(job))
    progress = job["progress"]
    assert (job["state"], progress["step"], progress["total"], progress["fraction"]) == ("succeeded", steps, steps, 1)
    assert progress["metrics"]["loss"] > 0 and progress["metrics"][validation] > 0
    assert progress["rate"] > 0
