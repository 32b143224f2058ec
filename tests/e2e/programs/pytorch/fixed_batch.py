"""Tells bright pictures from dark ones, at a batch size that is written into the code."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
images = torch.randn(512, 1, 8, 8)
loader = DataLoader(TensorDataset(images, (images.mean((1, 2, 3)) > 0).long()), batch_size=512, shuffle=True)
model = nn.Sequential(
    nn.Upsample(size=112), nn.Conv2d(1, 16, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(64, 2)
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for inputs, labels in loader:
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(inputs), labels)
    loss.backward()
    optimizer.step()
    print(f"loss {loss.item():.4f} on {len(inputs)} samples")
