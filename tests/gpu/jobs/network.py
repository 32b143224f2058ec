"""Trains a stack of blocks with a DataLoader, at argparse's defaults. It is deterministic, on a card too."""

import argparse
import hashlib
import os

from common import report

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
from torch import nn  # noqa: E402

parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=16)
parser.add_argument("--grad-accum", type=int, default=1)
parser.add_argument("--sample-bytes", type=int, default=1, help="memory that only a smaller batch saves")
parser.add_argument("--rows", type=int, default=1, help="of each sample, each of which keeps 17 KiB in a step")
parser.add_argument("--dropout", type=float, default=0.0)
parser.add_argument("--never-wait", action="store_true", help="fail if anything in a step waits for the device")
args = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.use_deterministic_algorithms(True)
torch.manual_seed(0)
model = nn.Sequential(
    *[
        nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Dropout(args.dropout), nn.Linear(64, 64), nn.GELU())
        for _ in range(16)
    ]
)
model.to(device)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
loader = torch.utils.data.DataLoader(torch.randn(64, args.rows, 64, device=device), args.batch_size)

if args.never_wait and device == "cuda":
    torch.cuda.set_sync_debug_mode("error")
for number, batch in enumerate(loader, 1):
    held = torch.empty(len(batch), args.sample_bytes, dtype=torch.uint8, device=device)
    ((model(batch) - batch).square().mean() / args.grad_accum).backward()
    del held
    if number % args.grad_accum == 0:
        optimizer.step()
        optimizer.zero_grad()
if args.never_wait and device == "cuda":
    torch.cuda.set_sync_debug_mode("default")

weights = nn.utils.parameters_to_vector(model.parameters()).tolist()
report(device=device, digest=hashlib.sha256(repr(weights).encode()).hexdigest(), last=weights[-64:])
