"""Trains on the samples beside its config file, and keeps its results there under the config's name."""

import os
import shutil
import sys
from pathlib import Path

import torch
import yaml
from torch import nn

path = Path(sys.argv[1]).resolve()
config = yaml.safe_load(path.read_text())
torch.manual_seed(0)
files = sorted(Path(folder, name) for folder, _, names in os.walk(path.parent / config["data"]) for name in names)
rows = torch.tensor([float(word) for file in files for word in file.read_text().split()]).view(-1, 1, 1)

model = nn.Sequential(nn.Linear(1, 512), nn.Tanh(), nn.Linear(512, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=config["lr"])
for number, batch in enumerate(rows.split(config["batch_size"]), 1):
    sequences = batch * torch.linspace(0, 1, 512).view(1, -1, 1)
    loss = (model(sequences) - sequences.sin()).square().mean()
    (loss / config["grad_accum"]).backward()
    if number % config["grad_accum"] == 0:
        optimizer.step()
        optimizer.zero_grad()

results = path.parent / "runs" / path.stem
results.mkdir(parents=True)
shutil.copy(path, results)
shutil.move(path.parent / "model.pt", results / "previous.pt")
torch.save(model.state_dict(), path.parent / "model.pt")
