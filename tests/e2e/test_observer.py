"""What the observer sees of a job, and that a healthy job computes the same with it as without."""

import pytest
from harness import CUDA_OOM, GATE, PYTHON, column, until
from rescues import activate, full_python, rescue

PARSER = """
import argparse, os, sys
parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=64)
parser.add_argument("--token")
args = parser.parse_args()
"""
TOO_LARGE = f"{PARSER}if args.batch_size > 32:\n    raise RuntimeError({CUDA_OOM!r})\n"


def test_a_job_that_is_no_python_is_not_observed(ctl):
    job = ctl.finish("true")
    assert (column(job, "observed"), job["fidelity"]) == ([None], "exact")


@pytest.mark.parametrize("tail", ["> log 2>&1", "2> /dev/null", "2>&1 | cat > log", ">> log 2>&1; echo done"])
def test_a_failure_is_known_wherever_the_output_goes(ctl, tail):
    ctl.write({"train.py": TOO_LARGE})
    job = ctl.finish(f"{PYTHON} train.py {tail}")
    assert (column(job, "cause"), column(job, "batch_size")) == (["gpu_oom", "none"], [64, 32])


def test_a_kill_for_memory_behind_a_redirect(ctl, linux):
    ctl.write({"train.py": PARSER + "import time\nheld = b'x' * (args.batch_size << 22)\ntime.sleep(2)\n"})
    ctl.write({"run.sh": f"{PYTHON} train.py > log 2>&1\necho done\n"})
    job = ctl.finish("bash run.sh", resources={"memory": "200MiB"})
    assert (column(job, "cause"), column(job, "batch_size")) == (["host_oom", "none"], [64, 32])


def test_an_earlier_runs_error_in_a_file_that_is_appended_to_does_not_count(ctl):
    ctl.write({"train.py": PARSER + "sys.exit(3)", "log": CUDA_OOM + "\n"})
    assert column(ctl.finish(f"{PYTHON} train.py >> log 2>&1"), "cause") == ["unknown"]


def test_a_failure_that_a_later_run_makes_up_for_does_not_fail_the_job(ctl):
    ctl.write({"train.py": TOO_LARGE})
    assert column(ctl.finish(f"{PYTHON} train.py || {PYTHON} train.py --batch-size 8"), "cause") == ["none"]


def test_a_failure_that_a_python_parent_survives_only_gives_a_warning(ctl):
    ctl.write(
        {"train.py": TOO_LARGE, "search.py": "import os, sys\nos.system(sys.executable + ' train.py 2>/dev/null')"}
    )
    job = ctl.finish([PYTHON, "search.py"])
    assert (job["state"], [each["code"] for each in job["warnings"]]) == ("succeeded", ["looks_failed"])


def test_a_helper_with_a_batch_size_that_only_gives_a_status_does_not_fail_the_job(ctl):
    ctl.write({"cache.py": PARSER + "sys.exit('the cache is there already')"})
    job = ctl.finish(f"{PYTHON} cache.py || true")
    assert job["state"] == "succeeded" and "cache.py" in job["warnings"][0]["text"]


def test_progress_shows_behind_a_redirect(ctl):
    ctl.write({"train.py": PARSER + f"print('step 30/120 loss 0.5', flush=True)\nos.system({GATE!r})\n"})
    job = ctl.submit(f"{PYTHON} train.py > log 2>&1")
    progress = until(lambda: ctl.job(job)["progress"])
    assert (progress["step"], progress["total"]) == (30, 120)


def test_an_argument_that_only_the_process_had_is_not_shown(ctl):
    ctl.write({"train.py": TOO_LARGE, "run.sh": f"{PYTHON} train.py --batch-size 64 --token $(cat secret)"})
    ctl.write({"secret": "hf_" + "s3cret" * 6})
    job = ctl.finish("bash run.sh")
    assert column(job, "batch_size") == [64, 32]
    ctl("report", job["id"], "--output", "page.html")
    shown = [str(job), ctl("explain", job["id"]).out, (ctl.folder / "page.html").read_text()]
    assert not [text for text in shown if "s3cret" in text]


NOISY = """
import torch
from kit import *
from torch.utils.data import DataLoader
model = torch.nn.Sequential(Net(norm=True, outputs=4), torch.nn.Dropout(0.3), torch.nn.Linear(4, 1))
loader = DataLoader(data(70), 16, shuffle=True, num_workers=1)
"""
HEALTHY = {
    "plain": ("torch", "python train.py", "train(model, loader, optimizer=torch.optim.AdamW(model.parameters()))"),
    "traced": (
        "torch",
        "python train.py",
        """
if hasattr(torch.jit, "trace"):
    torch.jit.trace(Net(), rows_for(4)[0])
torch.fx.symbolic_trace(Net().layers)
train(model, loader)
""",
    ),
    "ddp": (
        "torch",
        "torchrun --standalone --nproc-per-node 2 train.py",
        """
torch.distributed.init_process_group("gloo")
loader = DataLoader(data(), 8, sampler=torch.utils.data.DistributedSampler(data()))
train(torch.nn.parallel.DistributedDataParallel(model), loader)
leave_group()
""",
    ),
    "compile": (
        "torch",
        "python train.py",
        """
import dataclasses
@dataclasses.dataclass
class Shape:
    batch_size: int
optimizer = torch.optim.Adam(model.parameters())
whole = torch.compile(lambda x: model(x) / Shape(4).batch_size, backend="aot_eager", fullgraph=True)
@torch.compile(backend="aot_eager")
def step(x, y):
    (model(x) - y).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
for x, y in loader:
    whole(x).sum().backward()
    step(x, y)
counters = torch._dynamo.utils.counters
finish(model, breaks=sum(counters["graph_break"].values()), graphs=counters["stats"]["unique_graphs"])
""",
    ),
    "trainer": (
        "transformers5",
        "python train.py",
        """
from transformers import Trainer, TrainingArguments
class Scored(torch.nn.Sequential):
    def forward(self, x, labels):
        return {"loss": (super().forward(x) - labels).square().mean()}
rows = [{"x": x, "labels": y} for x, y in data(70)]
Trainer(Scored(model), TrainingArguments("out", eval_strategy="epoch", report_to=[]), None, rows, rows).train()
finish(model)
""",
    ),
    "lightning": (
        "trainers",
        "python train.py",
        """
import lightning
class Module(lightning.LightningModule):
    def training_step(self, batch):
        return loss_of(self.net, batch)
    validation_step = training_step
    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())
module = Module()
module.net = model
trainer = lightning.Trainer(max_epochs=2, limit_train_batches=2, limit_val_batches=2)
trainer.fit(module, loader, loader)
trainer.limit_train_batches, trainer.fit_loop.max_epochs = 0.7, 3
trainer.fit(module, loader, loader)
finish(model)
""",
    ),
    "keras": (
        "trainers",
        "python train.py",
        """
import keras
from keras import layers
keras.utils.set_random_seed(0)
model = keras.Sequential([layers.Dense(8), layers.BatchNormalization(), layers.Dropout(0.3), layers.Dense(1)])
model.compile("adam", "mse")
model.fit(*[each.numpy() for each in rows_for(70)], batch_size=16, epochs=2, validation_split=0.2)
finish(model)
""",
    ),
}


def marks_of(name):
    return [pytest.mark.torch] if HEALTHY[name][0] == "torch" else [pytest.mark.full, pytest.mark.trainers]


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks_of(name)) for name in HEALTHY])
def test_a_healthy_job_ends_with_the_very_weights_of_a_run_by_hand(ctl, name):
    python, command, script = HEALTHY[name]
    done = rescue(activate(ctl, full_python(python)), NOISY + script, room=64, command=command)
    assert done.is_same("exact") and done.result == done.expected
    (attempt,) = done.job["attempts"]
    assert attempt["observed"]["samples"] > 0
