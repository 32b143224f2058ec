"""Trains a residual network with BatchNorm and dropout on handwritten digits. A step takes about 700 MiB."""

import hashlib

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def layer(given: int, made: int, size: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(given, made, size, padding="same"), nn.BatchNorm2d(made), nn.ReLU())


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(layer(8, 64, 1), nn.Dropout2d(0.05), nn.Conv2d(64, 8, 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + 0.1 * self.layers(x)


torch.manual_seed(0)
digits = load_digits()
data = TensorDataset(torch.tensor(digits.images[:, None] / 16).float(), torch.tensor(digits.target))
model = nn.Sequential(layer(1, 8, 3), *[Block() for _ in range(24)], nn.Flatten(), nn.Linear(8 * 8 * 8, 10))
optimiser = torch.optim.Adam(model.parameters(), lr=0.005)

for epoch in (1, 2):
    for images, labels in DataLoader(data, batch_size=599, shuffle=True):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimiser.step()
    print(f"epoch {epoch}/2 loss {loss.item():.4f}")

weights = b"".join(tensor.numpy().tobytes() for tensor in model.state_dict().values())
print("fingerprint of the weights:", hashlib.sha256(weights).hexdigest()[:16])
