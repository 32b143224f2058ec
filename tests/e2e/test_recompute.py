"""Real shortages of memory in unmodified PyTorch programs: the remedy fits the phase, and is chosen once."""

import sys

import pytest
from harness import CUDA_OOM, column
from rescues import activate, full_python, rescue, run_short

pytestmark = [pytest.mark.torch, pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux machine")]

# A step of 64 rows keeps 50 MiB in each of 8 blocks. `be_short` leaves the process 260 MiB more than it has.
DEEP = """
import argparse, os, resource, torch
from kit import finish, leave_group
from torch import nn
from torch.utils.data import DataLoader

class Block(nn.Module):
    def __init__(self, noisy):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Softsign(), nn.Linear(32, 8))
        self.noise = nn.Sequential(nn.BatchNorm1d(2048), nn.Dropout(0.1)) if noisy else nn.Identity()
    def forward(self, x):
        return x + self.noise(self.layers(x))

def deep(noisy=True, block=Block):
    torch.manual_seed(0)
    return nn.Sequential(*[block(noisy) for _ in range(8)])

def rows(count=192):
    return torch.randn(count, 2048, 8, generator=torch.Generator().manual_seed(1))

def be_short(mib=260):
    if "ROOM" in os.environ:
        held = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
        resource.setrlimit(resource.RLIMIT_DATA, (held + (mib << 20),) * 2)

def train(model, loader, mib=260, **options):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, **options)
    be_short(mib)
    for x in loader:
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
    finish(model)
"""
BARE = DEEP + "train(deep(), DataLoader(rows(), 64, shuffle=True))"


@pytest.fixture
def ctl(ctl, torch_python):
    return activate(ctl, torch_python)


def remedies(done):
    return column(done.job, "remedy")[:-1]


def test_a_bare_command_ends_with_the_same_weights_and_the_next_has_no_failed_attempt(ctl):
    done = rescue(ctl, BARE)
    assert done.is_same("exact") and (done.causes, remedies(done)) == (["host_oom", "none"], ["recompute"])
    again = rescue(ctl, BARE)
    assert again.is_same("exact") and again.causes == ["none"]


def test_a_small_shortage_has_only_some_blocks_recomputed(ctl):
    done = rescue(ctl, DEEP + "train(deep(), DataLoader(rows(256), 64), 470)")
    seen = done.job["attempts"][-1]["observed"]
    assert done.is_same("exact") and remedies(done) == ["recompute"] and 0 < seen["recomputed"] < seen["blocks"] == 8


def test_a_kill_beside_workers_whose_transform_is_a_module(ctl):
    script = """
def collate(samples):
    return nn.Identity()(torch.stack(samples))
os.environ.pop("ROOM", None)
train(deep(), DataLoader(rows(), 64, num_workers=2, collate_fn=collate))
"""
    done = rescue(ctl, DEEP + script, resources={"memory": "560MiB"})
    assert done.is_same("exact") and remedies(done) == ["recompute"]


def test_two_ranks(ctl):
    script = """
torch.distributed.init_process_group("gloo")
data = rows(384)
loader = DataLoader(data, 64, sampler=torch.utils.data.DistributedSampler(data))
train(nn.parallel.DistributedDataParallel(deep()), loader)
leave_group()
"""
    done = rescue(ctl, DEEP + script, command="torchrun --standalone --nproc-per-node 2 train.py")
    assert done.is_same("exact") and remedies(done) == ["recompute"]


def test_a_compiled_model(ctl):
    script = """
import torch._dynamo, torch._functorch.aot_autograd
train(torch.compile(deep(noisy=False), backend="aot_eager"), DataLoader(rows(), 64), 330)
"""
    done = rescue(ctl, DEEP + script)
    assert done.is_same("assumed") and done.distance == 0 and remedies(done) == ["recompute"]


def test_a_block_that_does_not_repeat_itself_has_the_remedy_taken_back(ctl):
    script = """
HIDDEN = torch.Generator()
class Wayward(Block):
    def forward(self, x):
        return super().forward(x * torch.rand(8, generator=HIDDEN))
train(deep(block=Wayward), DataLoader(rows(), 64))
"""
    done = rescue(ctl, DEEP + script)
    assert done.is_changed("effective_batch") and remedies(done) == ["recompute", "smaller_batch"]
    taken_back = done.job["attempts"][1]
    assert (taken_back["cause"], taken_back["observed"]["updates"]) == ("mismatch", 0)
    assert "recompute" not in done.job["attempts"][-1]["settings"]["in_force"]


@pytest.mark.parametrize(("limit", "cause"), [("be_short()", "host_oom"), ("", "user_error")])
def test_onednns_vague_error_is_a_shortage_only_under_a_ulimit(ctl, limit, cause):
    failure = "nn.Linear(1, 1)(torch.ones(1))\nraise RuntimeError('could not create a primitive')"
    ctl.write({"train.py": f"{DEEP}{limit}\n{failure}"})
    assert run_short(ctl, "python train.py", 8)[0]["cause"] == cause


def test_a_job_that_names_its_batch_size_gets_a_smaller_one_first(ctl):
    ctl.write({"train.py": DEEP + "import sys\ntrain(deep(), DataLoader(rows(), int(sys.argv[1])))"})
    job, _ = run_short(ctl, "python train.py {batch_size}", 8, batch_size=64)
    assert column(job, "remedy") == ["smaller_batch", None]


def test_a_batch_that_is_far_too_large_is_cut_once(ctl):
    script = """
torch.manual_seed(0)
model = nn.Sequential(nn.Embedding(4000, 8), nn.Linear(8, 4000))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
be_short(200)
for x in DataLoader(torch.randint(4000, (64, 256)), 64):
    nn.functional.cross_entropy(model(x).flatten(0, 1), x.flatten()).backward()
    optimizer.step()
"""
    ctl.write({"train.py": DEEP + script})
    job, _ = run_short(ctl, "python train.py", 8)
    assert column(job, "remedy") == ["smaller_batch", None] and 4 <= column(job, "batch_size")[-1] <= 16


EVALUATES = """
import argparse, torch
from kit import *
from torch.utils.data import DataLoader
parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=8)
parser.add_argument("--eval-batch-size", type=int, default=32)
args = parser.parse_args()
model, loader = Net(), DataLoader(data(), args.batch_size, shuffle=True)
for epoch in range(2):
    train(model.train(), loader, epochs=1)
    model.eval()
    with torch.no_grad():
        for x in {}:
            model(x)
"""


@pytest.mark.parametrize("batches", ["DataLoader(rows_for()[0], 32)", "rows_for()[0].split(args.eval_batch_size)"])
def test_an_evaluation_gets_smaller_batches_and_the_training_stays(ctl, batches):
    done = rescue(ctl, EVALUATES.format(batches))
    assert done.is_same("assumed") and done.distance == 0 and remedies(done) == ["smaller_eval_batch"]
    assert done.job["attempts"][0]["observed"]["phase"] == "eval"


def test_an_evaluation_that_cannot_be_changed_leaves_the_training_alone(ctl):
    ctl.write({"train.py": EVALUATES.format("[rows_for()[0]]")})
    job, explanation = run_short(ctl, "python train.py", 8)
    assert (
        column(job, "remedy") == ["smaller_eval_batch", "stop"] and "it is the evaluation that runs out" in explanation
    )


def test_a_data_set_that_does_not_fit_runs_once(ctl):
    script = """
class Cached(torch.utils.data.Dataset):
    kept = []
    def __len__(self):
        return 4096
    def __getitem__(self, index):
        self.kept.append(torch.ones(1 << (30 if index > 100 else 4)))
        return torch.ones(8)
train(nn.Linear(8, 8), DataLoader(Cached(), 64))
"""
    ctl.write({"train.py": DEEP + script})
    job, explanation = run_short(ctl, "python train.py", 8)
    assert column(job, "remedy") == ["stop"] and "it is the data set that does not fit" in explanation


LEAKS = """
import time
model, kept, first = deep(noisy=False), [], 0
optimizer = torch.optim.SGD(model.parameters(), 0.1)
if os.environ.get("TRAINCTL_CHECKPOINT"):
    first, state = torch.load("last.pt")
    model.load_state_dict(state)
be_short()
for epoch in range(first, 16):
    for x in DataLoader(rows(4), 2):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
        kept.append(torch.ones(4 << 20))
        time.sleep(0.03)
    torch.save((epoch + 1, model.state_dict()), "last.pt")
finish(model)
"""


def test_a_leak_is_met_by_resuming_for_as_long_as_the_job_gets_further(ctl):
    done = rescue(ctl, DEEP + LEAKS, checkpoint="last.pt")
    assert done.is_same("assumed") and done.distance == 0 and set(remedies(done)) == {"retry"}


def test_a_leak_with_no_checkpoint_is_named_and_not_met_by_halving(ctl):
    ctl.write({"train.py": DEEP + LEAKS})
    job, _ = run_short(ctl, "python train.py", 8)
    assert (job["state"], len(job["attempts"])) == ("failed", 2) and "so it leaks" in job["hint"]


def test_weights_and_states_that_cannot_fit_run_once_and_are_told_what_would(ctl):
    script = """
model = nn.Sequential(nn.Linear(8, 5000), nn.Linear(5000, 9000))
optimizer = torch.optim.Adam(model.parameters())
for x in DataLoader(torch.ones(640, 8), 64):
    model(x).sum().backward()
    optimizer.step()
"""
    ctl.write({"train.py": DEEP + script})
    job, _ = run_short(ctl, "python train.py", 8, resources={"memory": "750MiB"})
    assert column(job, "remedy") == ["stop"] and "the job may have 750 MiB; LoRA" in job["hint"]


def test_a_model_that_main_memory_cannot_hold_does_not_fall_back_to_the_cpu(ctl):
    # The weights are never touched, and the card's error is a stand-in's.
    script = "model = nn.ParameterList([torch.empty(1 << 28)])\nmodel.to('cpu')\n"
    ctl.write({"train.py": f"{DEEP}{script}raise RuntimeError({CUDA_OOM!r})"})
    job, explanation = run_short(ctl, "python train.py", 8, resources={"memory": "900MiB"})
    assert column(job, "remedy") == ["stop"] and "main memory cannot hold either" in explanation


@pytest.mark.full
@pytest.mark.trainers
@pytest.mark.parametrize("python", ["trainers", "transformers5"])
def test_trainer_with_an_evaluation_that_needs_a_remedy_too(ctl, python):
    script = """
from transformers import Trainer, TrainingArguments
class Scored(nn.Sequential):
    def forward(self, x, labels):
        if not self.training and len(x) > 32 and "ROOM" in os.environ:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        scores = super().forward(x).square().mean((1, 2))
        return {"loss": scores.mean(), "logits": scores}
model, data = Scored(*deep()), [{"x": x, "labels": 0} for x in rows()]
arguments = TrainingArguments("out", per_device_train_batch_size=64, per_device_eval_batch_size=96, num_train_epochs=1,
                              eval_strategy="epoch", save_strategy="no", report_to=[])
trainer = Trainer(model, arguments, None, data, data)
be_short(300)
trainer.train()
finish(model, offloads=arguments.eval_accumulation_steps)
"""
    done = rescue(activate(ctl, full_python(python)), DEEP + script)
    assert done.is_same("assumed") and done.distance == 0 and remedies(done) == ["recompute", "smaller_eval_batch"]
    assert done.result["offloads"] == 1


@pytest.mark.full
@pytest.mark.trainers
def test_lightning(ctl):
    script = """
import lightning
class Module(lightning.LightningModule):
    def training_step(self, x):
        for block in self.blocks:
            x = block(x)
        return x.square().mean()
    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())
    def on_train_start(self):
        be_short()
module = Module()
module.blocks = nn.ModuleList(deep())
lightning.Trainer(max_epochs=1, logger=False, enable_checkpointing=False).fit(module, DataLoader(rows(), 64))
finish(module)
"""
    done = rescue(activate(ctl, full_python("trainers")), DEEP + script)
    assert done.is_same("exact") and remedies(done) == ["recompute"]
