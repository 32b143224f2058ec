"""A small task for the scripts of the tests that judge a rescue by its weights."""

import json
import os
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import TensorDataset


def use_memory(rows):
    """A batch of more than $ROOM rows gets the allocator's own error, at no cost."""
    if rows > int(os.environ.get("ROOM", rows)):
        torch.empty(rows << 44, dtype=torch.uint8)


def rows_for(count=64):
    x = torch.randn(count, 6, generator=torch.Generator().manual_seed(1))
    return x, x.sum(1, keepdim=True).sin() + 1


def data(count=64):
    return TensorDataset(*rows_for(count))


class Net(nn.Module):
    def __init__(self, norm=False, outputs=1):
        super().__init__()
        torch.manual_seed(0)
        middle = nn.BatchNorm1d(12) if norm else nn.Identity()
        self.layers = nn.Sequential(nn.Linear(6, 12), middle, nn.Tanh(), nn.Linear(12, outputs))

    def forward(self, x):
        use_memory(len(x))
        return self.layers(x)


def loss_of(model, batch):
    return nn.functional.mse_loss(model(batch[0]), batch[1])


def train(model, batches, accumulation=1, epochs=2, optimizer=None, schedule=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(epochs):
        for number, batch in enumerate(batches, 1):
            (loss_of(model, batch) / accumulation).backward()
            if number % accumulation == 0:
                optimizer.step()
                optimizer.zero_grad()
                if schedule:
                    schedule.step()
    finish(model)


def finish(model, **facts):
    if os.environ.get("RANK", "0") == "0":
        weights = [value for each in model.parameters() for value in each.detach().flatten().tolist()]
        Path("result.json").write_text(json.dumps({"weights": weights, **facts}))


def leave_group():
    """Gloo sometimes aborts while Python shuts down."""
    torch.distributed.barrier()
    os._exit(0)
