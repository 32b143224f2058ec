"""Tells bright pictures from dark ones, with DistributedDataParallel."""

import argparse

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batch-size", type=int, default=32, help="for each process")
parser.add_argument("--grad-accum-steps", type=int, default=1)
args = parser.parse_args()

dist.init_process_group("gloo")
torch.manual_seed(0)
images = torch.randn(2048, 1, 8, 8)
dataset = TensorDataset(images, (images.mean((1, 2, 3)) > 0).long())
loader = DataLoader(dataset, batch_size=args.batch_size, sampler=DistributedSampler(dataset))
model = nn.Sequential(
    nn.Upsample(size=112), nn.Conv2d(1, 16, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(64, 2)
)
model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

for number, (inputs, labels) in enumerate(loader, 1):
    loss = nn.functional.cross_entropy(model(inputs), labels)
    (loss / args.grad_accum_steps).backward()
    if number % args.grad_accum_steps == 0:
        optimizer.step()
        optimizer.zero_grad()

if dist.get_rank() == 0:
    updates = optimizer.state_dict()["state"][0]["step"]
    print(f"{updates:.0f} updates from {len(loader)} batches in each of {dist.get_world_size()} processes")
# While the model holds the group, its threads outlive the interpreter, and now and then abort the exit.
del model, optimizer, loss
dist.barrier()
dist.destroy_process_group()
