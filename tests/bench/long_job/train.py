"""Trains a CNN with BatchNorm or a transformer on made-up data, and saves the weights. It knows nothing of who runs it."""

import argparse
import resource
import time
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Bottleneck(nn.Module):
    def __init__(self, width):
        super().__init__()
        layers = []
        for given, made, size in ((width, width // 2, 1), (width // 2, width // 2, 3), (width // 2, width, 1)):
            layers += [nn.Conv2d(given, made, size, padding=size // 2, bias=False), nn.BatchNorm2d(made), nn.ReLU(True)]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, x):
        return (x + self.layers(x)).relu()


def cnn(samples):
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10)]
    model = nn.Sequential(nn.Conv2d(3, 128, 3, 2, 1), *[Bottleneck(128) for _ in range(16)], *head)
    return model, torch.randn(samples, 3, 32, 32)


def transformer(samples):
    blocks = [
        nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(12)
    ]
    return nn.Sequential(nn.Embedding(100, 256), *blocks, nn.Flatten(), nn.Linear(64 * 256, 10)), torch.randint(
        100, (samples, 64)
    )


def parse_options():
    parser = argparse.ArgumentParser()
    parser.add_argument("model", choices=["cnn", "transformer"])
    parser.add_argument("--samples", type=int)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--grad-accum", type=int, default=1)
    parser.add_argument("--data-limit-mib", type=int, help="have the allocator fail beyond this, as on a small GPU")
    options = parser.parse_args()
    if options.data_limit_mib:
        resource.setrlimit(resource.RLIMIT_DATA, (options.data_limit_mib << 20,) * 2)
    return options


def train(options, batch_size, accumulation):
    with open("attempts", "a") as attempts:
        print(batch_size, file=attempts)
    torch.manual_seed(0)
    model, inputs = globals()[options.model](options.samples)
    start = nn.utils.parameters_to_vector(model.parameters()).detach()
    optimizer = torch.optim.SGD(model.parameters(), 0.002, momentum=0.9)
    status = Path("/proc/self/status").read_text()
    for number, (x, y) in enumerate(DataLoader(TensorDataset(inputs, torch.arange(len(inputs)) % 10), batch_size), 1):
        began = time.monotonic()
        (nn.functional.cross_entropy(model(x), y) / accumulation).backward()
        if number % accumulation == 0:
            optimizer.step()
            optimizer.zero_grad()
    Path("pace").write_text(str(time.monotonic() - began))
    end = nn.utils.parameters_to_vector(model.parameters()).detach()
    Path("moves").write_bytes((end - start).numpy().tobytes())
    Path("before").write_text(status)
    Path("after").write_text(Path("/proc/self/status").read_text())


if __name__ == "__main__":
    given = parse_options()
    train(given, given.batch_size, given.grad_accum)
