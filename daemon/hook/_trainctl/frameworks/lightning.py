"""The tasks for Lightning, under either of its package names."""

from _trainctl import Any, attempt, batch, on_import
from _trainctl.patching import Call, named_after, on_call

CONNECTORS = """
    lightning.pytorch.trainer.connectors.accelerator_connector lightning.fabric.connector
    pytorch_lightning.trainer.connectors.accelerator_connector lightning_fabric.connector
"""


def count(devices):
    # type: (Any) -> int
    """A process for each GPU that is named, which keeps the effective batch. A single process for "all GPUs"."""
    if isinstance(devices, str):
        devices = [part for part in devices.split(",") if part.strip()] if "," in devices else devices
    if isinstance(devices, str):
        return max(int(devices), 1) if devices.isdigit() else 1
    return max(len(devices) if hasattr(devices, "__len__") else devices or 1, 1)


@on_call("cpu_mode", CONNECTORS, "_AcceleratorConnector.__init__ AcceleratorConnector.__init__ _Connector.__init__")
def use_cpu(call):
    # type: (Call) -> None
    accelerator = call.get("accelerator")
    kind = accelerator if isinstance(accelerator, str) else type(accelerator).__name__
    if accelerator is not None and kind not in ("auto", "gpu", "cuda", "mps", "CUDAAccelerator", "MPSAccelerator"):
        return
    call.set("accelerator", "cpu")
    call.set("devices", count(call.get("gpus") or call.get("devices")))
    call.clear("gpus")  # Lightning 1 has this argument.
    if str(call.get("precision")) in ("16", "16-mixed", "16-true", "bf16", "bf16-mixed"):
        call.set("precision", 32)


def can_accumulate(trainer):
    # type: (Any) -> bool
    others = [type(each).__name__ for each in list(trainer.callbacks) + [trainer.strategy]]
    set_elsewhere = "GradientAccumulationScheduler" in others or "DeepSpeedStrategy" in others
    return bool(trainer.lightning_module.automatic_optimization) and not set_elsewhere


@on_call("scale", "lightning.pytorch.loops.fit_loop pytorch_lightning.loops.fit_loop", "_process_dataloader")
def scale(call):
    # type: (Call) -> None
    """The DataLoader caps itself. Here Trainer meets the loader, before working out the length of an epoch."""
    trainer, size = call.get("trainer"), batch.asked_of(call.get("dataloader"))
    if size is None or not getattr(call.get("stage"), "value", "train").startswith("train"):
        return
    # Loaders can be set up many times, so each time starts from the script's own figures.
    names = ("accumulate_grad_batches", "limit_train_batches", "val_check_interval")
    own = vars(trainer).get("_trainctl_own") or {name: getattr(trainer, name) for name in names}
    able = can_accumulate(trainer)
    batch.note("train", size, own[names[0]] if able else None)
    wanted = {name: own[name] * batch.pieces(size) for name in names[1:] if batch.is_size(own[name])}
    if able:
        wanted[names[0]] = batch.accumulation(size, own[names[0]])
    for name, value in wanted.items():
        if value != own[name]:
            trainer._trainctl_own = own
            setattr(trainer, name, value)


def members(value):
    # type: (Any) -> dict[Any, Any]
    if isinstance(value, dict):
        return value
    return vars(value) if type(value).__name__ == "Namespace" else {}


def keep_sizes(given, merged):
    # type: (dict[Any, Any], dict[Any, Any]) -> None
    """Put the given batch sizes and numbers of workers back into a configuration, at any depth."""
    for key, value in list(merged.items()):
        if members(value):
            inner = dict(members(given.get(key)))
            if key == "dict_kwargs":  # A subclass's saved arguments arrive here, and beat the subclass's init_args.
                inner = dict(members(given.get("init_args")), **inner)
            keep_sizes(inner, members(value))
        elif key in given and ("batch_size" in str(key) or "num_workers" in str(key)):
            merged[key] = given[key]


@on_import("resume", "lightning.pytorch.cli pytorch_lightning.cli")
def resume(module):
    # type: (Any) -> None
    """LightningCLI lets a checkpoint's hyper-parameters beat the command line, and so would undo a remedy."""
    original = getattr(module.LightningCLI, "_parse_ckpt_path", None)
    if original is None:
        return

    def parse(self):
        # type: (Any) -> None
        given = []  # type: list[Any]
        attempt("LightningCLI", lambda: given.append(self.config.clone()))
        original(self)
        attempt("LightningCLI", lambda: keep_sizes(members(given[0]), members(self.config)))

    module.LightningCLI._parse_ckpt_path = named_after(original, parse)
