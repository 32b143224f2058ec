"""Tells bright pictures from dark ones."""

import lightning as L
import torch
from lightning.pytorch.cli import LightningCLI
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def pictures():
    images = torch.randn(1024, 1, 8, 8, generator=torch.Generator().manual_seed(0))
    return TensorDataset(images, (images.mean((1, 2, 3)) > 0).long())


class Pictures(L.LightningDataModule):
    def __init__(self, batch_size: int = 32):
        super().__init__()
        self.save_hyperparameters()

    def train_dataloader(self):
        return DataLoader(pictures(), batch_size=self.hparams.batch_size, shuffle=True)


class Classifier(L.LightningModule):
    def __init__(self, lr: float = 0.1):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(
            nn.Conv2d(1, 16, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(64, 2)
        )

    def resolution(self):
        return 128

    def training_step(self, batch):
        images, labels = batch
        loss = nn.functional.cross_entropy(self.net(nn.functional.interpolate(images, self.resolution())), labels)
        self.log_dict({"loss": loss, "samples": float(len(images))})
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.hparams.lr)


if __name__ == "__main__":
    LightningCLI(Classifier, Pictures)
