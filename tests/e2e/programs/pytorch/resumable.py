"""Saves a checkpoint after each epoch, and can go on from one."""

import argparse
from pathlib import Path

import torch
from torch import nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--resume")
args = parser.parse_args()

torch.manual_seed(0)
points = torch.randn(256, 8)
labels = (points.sum(1) > 0).long()
model = nn.Sequential(nn.Linear(8, 512), nn.ReLU(), nn.Dropout(0.1), nn.Linear(512, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

done = 0
if args.resume:
    checkpoint = torch.load(args.resume)
    model.load_state_dict(checkpoint["model"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    torch.set_rng_state(checkpoint["rng"])
    done = checkpoint["epoch"]

Path("out").mkdir(exist_ok=True)
for epoch in range(done + 1, 6):
    for batch in torch.randperm(len(points)).split(32):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(points[batch]), labels[batch])
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} loss {loss.item()}")
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "rng": torch.get_rng_state()}
    torch.save({"epoch": epoch, **state}, f"out/epoch-{epoch}.pt")

nn.utils.parameters_to_vector(model.parameters()).detach().numpy().tofile("out/weights.bin")
