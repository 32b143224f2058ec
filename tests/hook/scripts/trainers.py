"""Transformers and Lightning, in CPU mode, under `hook: scale`, and resumed."""

import inspect
import os

import checks
import lightning
import safetensors.torch
import torch
import transformers
from checks import same, scaled
from lightning.pytorch.cli import LightningCLI
from torch.utils.data import DataLoader

X = torch.randn(32, 3, generator=torch.Generator().manual_seed(0))
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def linear():
    torch.manual_seed(0)
    return torch.nn.Linear(3, 1)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.sizes = linear(), []

    def forward(self, x):
        self.sizes.append(len(x))
        return {"loss": self.layer(x).square().mean()}


def trainer_with(folder="out", **options):
    arguments = transformers.TrainingArguments(folder, report_to=[], disable_tqdm=True, learning_rate=0.1, **options)
    return transformers.Trainer(Model(), arguments, train_dataset=[{"x": x} for x in X])


def check_trainer_resumes_once():
    options = {"max_steps": 4, "save_steps": 2}
    checkpoint = os.environ["TRAINCTL_CHECKPOINT"]
    first = trainer_with("first", **options)
    inspect.unwrap(type(first).train)(first)  # Stands for the earlier attempt, so it must not count as this one's call.
    for steps in (2, 4):
        trainer = trainer_with(resume_from_checkpoint=checkpoint, **options)
        trainer.train()
        same(len(trainer.model.sizes), steps)


def check_trainer_with_gpu_precision():
    for options in ({"bf16": True, "tf32": True}, {"fp16": True}):
        trainer = trainer_with(max_steps=1, **options)
        same((trainer.train().global_step, trainer.accelerator.mixed_precision), (1, "no"))


def check_trainer_keeps_its_effective_batch():
    options = {"per_device_train_batch_size": 8, "gradient_accumulation_steps": 2, "num_train_epochs": 2}
    whole = trainer_with(**options)
    whole.train()
    with scaled(4, 4) as notes:
        cut = trainer_with(per_device_eval_batch_size=64, **options)
        cut.train()
    same(notes["plan"], (4, 4))
    same((cut.model.sizes, cut.state.global_step, cut.args.per_device_eval_batch_size), ([4] * 16, 4, 4))
    torch.testing.assert_close(cut.model.layer.weight, whole.model.layer.weight)


def check_safetensors():
    safetensors.torch.save_file({"x": X}, "x.safetensors")
    for gpu in ("cuda", "mps", 0):
        assert torch.equal(safetensors.torch.load_file("x.safetensors", device=gpu)["x"], X)
        with safetensors.safe_open("x.safetensors", "pt", gpu) as file:
            assert torch.equal(file.get_tensor("x"), X)


def check_from_pretrained_with_a_device_map():
    config = transformers.GPT2Config(vocab_size=8, n_positions=8, n_embd=4, n_layer=1, n_head=1)
    transformers.GPT2LMHeadModel(config).save_pretrained("tiny")
    for place in ("cuda", {"": 0}, "auto"):
        model = transformers.GPT2LMHeadModel.from_pretrained("tiny", device_map=place)
        same(model(torch.tensor([[1]]).cuda()).logits.shape, (1, 1, 8))


class Module(lightning.LightningModule):
    def __init__(self, batch_size: int = 8, num_workers: int = 0, rate: float = 0.1):
        super().__init__()
        self.save_hyperparameters()
        self.layer, self.sizes, self.types = linear(), [], set()

    def training_step(self, x):
        self.sizes.append(len(x))
        self.types.add(self.layer(x).dtype)
        return self.layer(x).square().mean()

    def train_dataloader(self):
        return DataLoader(X, self.hparams.batch_size)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.rate)


def fitted(**options):
    module = Module()
    lightning.Trainer(max_epochs=2, enable_checkpointing=False, **QUIET, **options).fit(module)
    return module


def check_lightning_on_a_gpu():
    for options in (
        {"accelerator": "gpu", "devices": [1], "precision": "16-mixed"},
        {"accelerator": "cuda", "devices": -1},
    ):
        same(fitted(**options).types, {torch.float32})
    same(lightning.Trainer(accelerator="gpu", devices="0,1", **QUIET).num_devices, 2)
    same(lightning.Fabric(accelerator="cuda", devices=1).device.type, "cpu")


def check_lightning_keeps_its_effective_batch():
    options = {"accumulate_grad_batches": 2, "limit_train_batches": 2, "reload_dataloaders_every_n_epochs": 1}
    whole = fitted(**options)
    with scaled(4, 4) as notes:
        cut = fitted(**options)
    same((notes["plan"], cut.sizes, cut.trainer.global_step), ((4, 4), [4] * 8, 2))
    torch.testing.assert_close(cut.layer.weight, whole.layer.weight)


def resumed(folder, prefix, *first, **options):
    def cli(*words):
        defaults = {**QUIET, "default_root_dir": folder}
        return LightningCLI(
            Module, args=["fit", *first, *words], trainer_defaults=defaults, save_config_callback=None, **options
        )

    earlier = cli("--trainer.max_epochs=1", f"{prefix}batch_size=16", f"{prefix}num_workers=1", f"{prefix}rate=0.5")
    path = earlier.trainer.checkpoint_callback.best_model_path
    model = cli(
        "--trainer.max_epochs=2", f"{prefix}batch_size=8", f"{prefix}num_workers=0", f"--ckpt_path={path}"
    ).model
    same((model.sizes, model.hparams.num_workers, model.hparams.rate), ([8] * 4, 0, 0.5))


def check_lightning_cli_resumes_with_the_new_sizes():
    resumed("plain", "--model.")


def check_lightning_cli_resumes_a_subclass_with_the_new_sizes():
    resumed("subclass", "--model.init_args.", "--model=__main__.Module", subclass_mode_model=True)


if __name__ == "__main__":
    checks.main()
