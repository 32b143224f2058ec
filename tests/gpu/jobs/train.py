"""Fits a line with PyTorch. Each sample in a batch takes as much memory as the test says."""

import argparse
import os
import types

from common import report, wait_for

parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=64)
parser.add_argument("--accum", type=int, default=1)
parser.add_argument("--sample-bytes", type=int, default=1)
parser.add_argument("--gate", help="a file to wait for before touching the GPU")
parser.add_argument("--insist", action="store_true", help="call .cuda() without asking whether there is a GPU")
parser.add_argument("--stray", action="store_true", help="on a GPU, read memory that is not there")
parser.add_argument("--choose", help="the cards that the script's author had")
args = parser.parse_args()
if args.choose:
    os.environ["CUDA_VISIBLE_DEVICES"] = args.choose

import torch  # noqa: E402


def place(value):
    return value.cuda() if args.insist or torch.cuda.is_available() else value


def read_far_beyond(tensor):
    """PyTorch checks the bounds of its own views, but takes another library's word for them."""
    foreign = {
        "shape": (64,),
        "strides": (1 << 36,),
        "typestr": "<f4",
        "data": (tensor.data_ptr(), False),
        "version": 2,
    }
    torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=foreign), device=tensor.device).add(1)
    torch.cuda.synchronize()


wait_for(args.gate)
torch.manual_seed(0)
model = place(torch.nn.Linear(4, 1))
inputs = place(torch.randn(args.batch_size * args.accum, 4))
if args.stray and inputs.is_cuda:
    read_far_beyond(inputs)

for _ in range(40):
    model.zero_grad()
    for batch in inputs.split(args.batch_size):
        activations = torch.empty(len(batch), args.sample_bytes, dtype=torch.uint8, device=batch.device)
        loss = (model(batch) - batch.sum(1, keepdim=True)).square().mean()
        (loss / args.accum).backward()
        del activations
    for parameter in model.parameters():
        parameter.data -= 0.2 * parameter.grad
report(device=inputs.device.type, batch_size=args.batch_size, accum=args.accum, loss=loss.item())
