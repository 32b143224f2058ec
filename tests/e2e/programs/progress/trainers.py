"""Trains a tiny model for 3 epochs of 8 steps with the framework named, validating between epochs and afterwards."""

import sys

import torch
from torch.utils.data import DataLoader, TensorDataset

x = torch.randn(32, 4)
y = x.sum(1, keepdim=True)


def with_keras():
    import keras

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile(optimizer="sgd", loss="mse")
    model.fit(x, y, batch_size=4, epochs=3, validation_data=(x[:12], y[:12]))
    model.evaluate(x[:12], y[:12], batch_size=4)
    model.predict(x[:20], batch_size=4)


def with_lightning(bar):
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch):
            loss = (self.layer(batch[0]) - batch[1]).square().mean()
            self.log("loss", loss, prog_bar=True)
            return loss

        def validation_step(self, batch):
            self.log("val_loss", (self.layer(batch[0]) - batch[1]).square().mean(), prog_bar=True)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    train, validation = (DataLoader(TensorDataset(x[:n], y[:n]), batch_size=4) for n in (32, 12))
    trainer = lightning.Trainer(max_epochs=3, callbacks=[getattr(lightning.pytorch.callbacks, bar)()])
    model = Model()
    trainer.fit(model, train, validation)
    trainer.validate(model, validation)


def with_trainer():
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Linear):
        def forward(self, inputs, labels):
            return {"loss": (super().forward(inputs) - labels).square().mean()}

    rows = [{"inputs": inputs, "labels": labels} for inputs, labels in zip(x, y)]
    arguments = TrainingArguments(
        "out", per_device_train_batch_size=4, num_train_epochs=3, logging_steps=2, eval_strategy="epoch", report_to=[]
    )
    trainer = Trainer(Model(4, 1), arguments, train_dataset=rows, eval_dataset=rows[:20])
    trainer.train()
    trainer.evaluate()


{
    "keras": with_keras,
    "lightning": lambda: with_lightning("TQDMProgressBar"),
    "lightning-rich": lambda: with_lightning("RichProgressBar"),
    "trainer": with_trainer,
}[sys.argv[1]]()
