"""Trains on small pictures first and large ones later. The model loads its own data, so it saves the batch size."""

from lightning.pytorch.cli import LightningCLI
from main import Classifier, pictures
from torch.utils.data import DataLoader


class Progressive(Classifier):
    def __init__(self, batch_size: int = 32, lr: float = 0.1):
        super().__init__(lr)
        self.save_hyperparameters()

    def resolution(self):
        return 8 if self.current_epoch < 2 else 128

    def train_dataloader(self):
        return DataLoader(pictures(), batch_size=self.hparams.batch_size, shuffle=True)


if __name__ == "__main__":
    LightningCLI(Progressive)
