"""A batch size is changed wherever a PyTorch program of the user's own keeps it, and the change is checked."""

import json

import pytest
from harness import PYTHON, column
from rescues import activate, rescue, result_in, run_short

pytestmark = pytest.mark.torch

START = "import argparse, dataclasses, json, torch\nfrom torch.utils.data import DataLoader\nfrom kit import *\n"
FLAGS = f"""{START}
parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=16)
parser.add_argument("--grad-accum", type=int, default=1)
parser.add_argument("--max-steps", type=int, default=6)
args = parser.parse_args()
loader = DataLoader(data(), args.batch_size)
"""
TRAIN = "train(Net(), loader, args.grad_accum)\n"


@pytest.fixture
def ctl(ctl, torch_python):
    return activate(ctl, torch_python)


HOLDERS = {
    "argparse": FLAGS + TRAIN,
    "dataclass": f"""{START}
@dataclasses.dataclass(frozen=True)
class Config:
    batch_size: int = 16
    grad_accum: int = 1
config = Config()
train(Net(), DataLoader(data(), config.batch_size), config.grad_accum)
""",
    "constants": f"""{START}
BATCH_SIZE, ACCUMULATION_STEPS = 16, 1
loader = DataLoader(data(), BATCH_SIZE)
train(Net(), loader, ACCUMULATION_STEPS)
""",
    "config object": f"""{START}
def main(config):
    loader = DataLoader(data(), config["train"]["batch_size"])
    train(Net(), loader, config["train"]["grad_accum"])
    json.dump(config, open("used.json", "w"))
main(json.loads('{{"train": {{"batch_size": 16, "grad_accum": 1}}}}'))
""",
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_bare_command_is_split_wherever_the_program_holds_its_batch_size(ctl, holder):
    done = rescue(ctl, HOLDERS[holder])
    assert done.is_same("assumed") and (done.causes, done.sizes) == (["host_oom", "none"], (8, 2))
    assert "the script's own loop" in done.job["receipt"]["verdict"]
    seen = done.job["attempts"][-1]["observed"]
    assert (seen["program"], seen["updates"], seen["samples"], seen["learning_rate"]) == ("train.py", 8, 128, 0.1)
    if holder == "config object":
        assert json.loads((ctl.folder / "used.json").read_text()) == {"train": {"batch_size": 16, "grad_accum": 1}}


@pytest.mark.parametrize("command", ["bash run.sh", "make", "bash run.sh > train.log 2>&1"])
def test_flags_behind_a_wrapper_keep_its_accumulation(ctl, command):
    line = "python train.py --batch-size 16 --grad-accum 2"
    ctl.write({"run.sh": f"{line}\necho done\n", "Makefile": f"all:\n\t{line}\n"})
    done = rescue(ctl, FLAGS + TRAIN, command=command)
    assert done.is_same("assumed") and (done.causes, done.sizes) == (["host_oom", "none"], (8, 4))


def test_the_ranks_of_a_launcher_all_get_the_change(ctl):
    script = """
torch.distributed.init_process_group("gloo")
loader = DataLoader(data(), args.batch_size, sampler=torch.utils.data.DistributedSampler(data()))
train(torch.nn.parallel.DistributedDataParallel(Net()), loader, args.grad_accum)
leave_group()
"""
    done = rescue(ctl, FLAGS + script, command="torchrun --standalone --nproc-per-node 2 train.py")
    assert done.is_same("assumed") and done.job["receipt"]["ran"]["samples_per_update"] == 32


def test_a_neighbour_with_the_same_batch_size_is_left_alone(ctl):
    ctl.write({"pack.py": FLAGS + "print('packs', args.batch_size, loader.batch_size)"})
    done = rescue(ctl, FLAGS + TRAIN, command="python pack.py && python train.py")
    assert done.is_same("assumed") and "packs 16 16" in ctl.log(done.job)


def test_a_loaders_own_batch_size_is_changed_and_that_is_said(ctl):
    done = rescue(ctl, START + "train(Net(), DataLoader(data(), 16, shuffle=True))")
    assert done.is_changed("effective_batch")
    assert [done.job["receipt"][side]["samples_per_update"] for side in ("asked", "ran")] == [16, 8]


def test_a_notebooks_loader_is_reached(ctl, torch_python):
    source = START + "train(Net(), DataLoader(data(), 16, shuffle=True))"
    ctl.write({"train.py": source})
    cell = {"cell_type": "code", "id": "a", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    # The kernel is of the tests' environment, which has no PyTorch.
    cells = [{**cell, "source": f"!{torch_python} train.py"}]
    ctl.write({"n.ipynb": json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": kernel, "cells": cells})})
    job, _ = run_short(ctl, f"{PYTHON} -m papermill n.ipynb out.ipynb", 8)
    assert (column(job, "cause"), job["altered"]) == (["host_oom", "none"], ["effective_batch"])
    assert result_in(ctl.folder)


def test_knobs_false_bars_a_change_inside(ctl):
    ctl.write({"train.py": FLAGS + TRAIN})
    job, _ = run_short(ctl, "python train.py", 8, knobs=False)
    assert (job["state"], column(job, "remedy"), job["fidelity"]) == ("failed", ["stop"], None)


def test_a_program_that_divides_its_batch_by_the_accumulation_gets_only_more_accumulation(ctl):
    script = FLAGS.replace("args.batch_size)", "args.batch_size // args.grad_accum)") + TRAIN
    done = rescue(ctl, script, command="python train.py --batch-size 16")
    assert done.is_same("assumed") and (done.causes, done.sizes) == (["host_oom", "mismatch", "none"], (8, 2))


def test_an_epochs_short_last_batch_keeps_its_weight(ctl):
    assert rescue(ctl, FLAGS.replace("data()", "data(59)") + TRAIN).is_same("assumed")


def test_samples_that_drop_last_left_out_stay_out(ctl):
    script = FLAGS.replace("data(), args.batch_size", "data(60), args.batch_size, drop_last=True")
    assert rescue(ctl, script + TRAIN).is_same("assumed")


def test_batch_norm_makes_a_split_changed(ctl):
    done = rescue(ctl, FLAGS + TRAIN.replace("Net()", "Net(norm=True)"))
    assert done.is_changed("split") and "BatchNorm" in done.explanation


def test_an_in_batch_loss_makes_a_split_changed(ctl):
    script = """
import kit
def contrast(model, batch):
    scores = model(batch[0]) @ model(batch[0] + 0.1).T
    return torch.nn.functional.cross_entropy(scores, torch.arange(len(scores)))
kit.loss_of = contrast
"""
    done = rescue(ctl, FLAGS + script + TRAIN.replace("Net()", "Net(outputs=5)"))
    assert done.is_changed("split") and "compares the samples" in done.explanation


MEANS = {
    "class weights": "cross_entropy(scores, labels, torch.tensor([1.0, 9.0]))",
    "padding": "cross_entropy(scores, labels, ignore_index=1)",
    "a mask": "(scores[:, 0].square() * (1 - labels)).sum() / (1 - labels).sum()",
}


@pytest.mark.parametrize("mean", MEANS)
def test_a_mean_whose_divisor_depends_on_the_samples_makes_a_split_changed(ctl, mean):
    script = f"""
import kit
from torch.nn.functional import cross_entropy
def loss_of(model, batch):
    scores, labels = model(batch[0]), (batch[0][:, 0] > 1).long()
    return {MEANS[mean]}
kit.loss_of = loss_of
"""
    assert rescue(ctl, FLAGS + script + TRAIN.replace("Net()", "Net(outputs=2)")).is_changed("split")


def test_a_schedule_sized_by_the_loader_takes_the_split_back(ctl):
    script = """
model = Net()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.2, total_steps=2 * len(loader))
train(model, loader, args.grad_accum, 2, optimizer, schedule)
"""
    done = rescue(ctl, FLAGS + script)
    assert done.is_changed("effective_batch") and done.causes == ["host_oom", "mismatch", "none"]
    assert done.job["attempts"][-1]["observed"]["learning_rate"] < 1e-3  # It came down.


def test_a_budget_that_counts_batches_is_not_passed_off_as_the_same_training(ctl):
    script = """
import itertools
train(Net(), list(itertools.islice(itertools.cycle(loader), args.max_steps)), args.grad_accum, epochs=1)
"""
    assert rescue(ctl, FLAGS + script).job["fidelity"] == "changed"


def test_a_change_that_does_not_arrive_is_taken_back_and_the_cause_stays(ctl):
    script = FLAGS + "vars(loader)['batch_size'] = loader.batch_sampler.batch_size = 16\n" + TRAIN
    ctl.write({"train.py": script})
    job, explanation = run_short(ctl, "python train.py", 8)
    assert (job["state"], job["cause"], column(job, "cause")) == ("failed", "host_oom", ["host_oom", "mismatch"])
    assert "still makes batches of 16" in explanation


def test_a_program_that_refuses_the_split_gets_the_batch_alone(ctl):
    done = rescue(ctl, FLAGS + "if args.grad_accum > 1:\n    raise ValueError('no accumulation here')\n" + TRAIN)
    assert done.is_changed("effective_batch") and done.causes == ["host_oom", "user_error", "none"]


def test_keep_results_allows_an_assumed_split_only_where_the_accumulation_is_typed(ctl):
    keys = {"retry": {"keep_results": True}}
    assert rescue(ctl, FLAGS + TRAIN, **keys).job["state"] == "failed"
    assert rescue(ctl, FLAGS + TRAIN, command="python train.py --grad-accum 1", **keys).is_same("assumed")


def test_a_lesson_is_used_and_checked_again(ctl):
    assert rescue(ctl, FLAGS + TRAIN).causes == ["host_oom", "none"]
    again = rescue(ctl, FLAGS + TRAIN)
    assert again.is_same("assumed") and (again.causes, again.sizes) == (["none"], (8, 2))
    edited = rescue(ctl, FLAGS.replace("default=16", "default=4") + TRAIN)
    assert edited.is_same("exact") and edited.sizes == (4, 1)


def test_a_model_that_does_not_fit_runs_once(ctl):
    ctl.write({"train.py": FLAGS + "use_memory(100)\n" + TRAIN})
    job, explanation = run_short(ctl, "python train.py", 8)
    assert (column(job, "remedy"), job["attempts"][0]["observed"]["phase"]) == (["stop"], "setup")
    assert "before the model was given a batch" in explanation


def test_a_job_that_resumes_by_itself_is_not_told_that_it_starts_again(ctl):
    script = """
import os
model = Net()
if os.path.exists("last.pt"):
    model.load_state_dict(torch.load("last.pt"))
else:
    train(model, loader, epochs=1)
    torch.save(model.state_dict(), "last.pt")
    if "ROOM" in os.environ:
        os.abort()
train(model, loader, epochs=1)
"""
    done = rescue(ctl, FLAGS + script, room=16, retry={"backoff": "1ms"})
    assert done.is_same("assumed") and done.distance == 0
    assert "last.pt" in done.job["receipt"]["verdict"] and "from the beginning" not in done.explanation
