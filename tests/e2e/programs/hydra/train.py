"""Tells bright pictures from dark ones."""

import hydra
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


@hydra.main(version_base=None, config_path="conf", config_name="config")
def main(cfg):
    torch.manual_seed(0)
    images = torch.randn(cfg.data.samples, 1, 8, 8)
    loader = DataLoader(TensorDataset(images, (images.mean((1, 2, 3)) > 0).long()), batch_size=cfg.data.batch_size)
    model = nn.Sequential(
        nn.Upsample(size=112), nn.Conv2d(1, 16, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(64, 2)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=cfg.optim.lr)

    for number, (inputs, labels) in enumerate(loader, 1):
        loss = nn.functional.cross_entropy(model(inputs), labels)
        (loss / cfg.optim.grad_accum_steps).backward()
        if number % cfg.optim.grad_accum_steps == 0:
            optimizer.step()
            optimizer.zero_grad()
    print(f"{optimizer.state_dict()['state'][0]['step']:.0f} updates from {len(loader)} batches")


if __name__ == "__main__":
    main()
