"""The tasks for Lightning, under either of its package names."""

import os
import weakref

from _trainctl import Any, attempt, change, check, load, on_import
from _trainctl.observer import record, training
from _trainctl.patching import Call, after, named_after, on_call

unused_checkpoint = [os.environ.get("TRAINCTL_CHECKPOINT")]
limits = weakref.WeakKeyDictionary()  # type: Any  # For each Trainer and name, the script's value and ours.
tried = weakref.WeakSet()  # type: Any


def in_both(module):
    # type: (str) -> str
    return "lightning.pytorch.{0} pytorch_lightning.{0}".format(module)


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


@on_call("observe", in_both("trainer.trainer"), "Trainer.fit")
def begin(call):
    # type: (Call) -> None
    trainer = call.args[0]
    training.begin_stage("Lightning")
    is_automatic = getattr(call.get("model"), "automatic_optimization", True)
    training.plan(None, trainer.accumulate_grad_batches if is_automatic else None, trainer.world_size)
    checkpoint = unused_checkpoint.pop() if unused_checkpoint else None  # A later call is a new stage, not resumed.
    if checkpoint and change.is_to_resume():
        call.set("ckpt_path", checkpoint)
    if call.get("ckpt_path") is not None:
        record.note("resumes", 1)


def own_value(trainer, name):
    # type: (Any, str) -> Any
    """Loaders can be set up many times, and the script may assign another value in between."""
    own, ours = limits.get(trainer, {}).get(name, (None, None))
    return own if ours is not None and getattr(trainer, name) == ours else getattr(trainer, name)


def put_value(trainer, name, value):
    # type: (Any, str, Any) -> None
    if value != getattr(trainer, name):
        limits.setdefault(trainer, {})[name] = own_value(trainer, name), value
        setattr(trainer, name, value)


def scale_limit(trainer, name, factor):
    # type: (Any, str, int) -> None
    """A limit that is a fraction needs no change."""
    put_value(trainer, name, change.count_of_batches(name, own_value(trainer, name), factor))


@on_call("observe", in_both("loops.fit_loop"), "_process_dataloader", after)
def meet_training_loader(call):
    # type: (Call) -> None
    """Here Trainer has the loader that it will use, and has yet to work out the length of an epoch."""
    loaders, trainer = load("frameworks.pytorch.loader"), call.args[0]
    size = loaders.plain_size(call.result)
    own = own_value(trainer, "accumulate_grad_batches")
    if size and change.text("inside") and change.new_size(size) != size:
        call.result = loaders.resized(call.result, change.new_size(size))
    feed = loaders.Feed(loaders.batches_of(call.result))
    if feed.size and change.text("inside") and can_accumulate(trainer):
        put_value(trainer, "accumulate_grad_batches", change.new_accumulation(size or feed.size, own))
    factor = trainer.accumulate_grad_batches // own if change.text("caps_all") else change.pieces()
    for name in ("limit_train_batches", "val_check_interval"):
        scale_limit(trainer, name, factor)
    fraction = own_value(trainer, "limit_train_batches")
    if feed.is_cut and isinstance(fraction, float) and fraction < 1:
        put_value(trainer, "limit_train_batches", int(change.divide_up(feed.length, factor) * fraction) * factor)
    feed.introduce(loaders.TRAINED_ON)
    if feed.size:
        training.tell("on_loader", feed.size, feed.samples)
    accumulation = trainer.accumulate_grad_batches if can_accumulate(trainer) else None
    training.plan(size, accumulation, trainer.world_size)
    if not feed.is_cut:
        check.doubt("its loader could not be made to cut the same batches into pieces")


@on_call("observe", in_both("loops.evaluation_loop"), "_process_dataloader", after)
def meet_evaluation_loader(call):
    # type: (Call) -> None
    loaders, trainer, stage = load("frameworks.pytorch.loader"), call.args[0], call.args[2]
    size, name = loaders.plain_size(call.result), "limit_%s_batches" % stage.dataloader_prefix
    if not size:
        return
    if change.new_size_for_evaluation(size) != size:
        call.result = loaders.resized(call.result, change.new_size_for_evaluation(size))
    record.note("count:size for " + name, size)
    first_size = change.number("count:size for " + name) or loaders.asked_sizes.get(call.result) or size
    scale_limit(trainer, name, change.divide_up(first_size, loaders.plain_size(call.result)))


@on_call("observe", in_both("loops.fit_loop"), "_FitLoop.on_run_start")
def note_plan(call):
    # type: (Call) -> None
    trainer = call.args[0].trainer
    folders = [each.dirpath for each in trainer.checkpoint_callbacks if saves_whole_state(each)]
    record.note("checkpoints", folders and [""] + [os.path.join(training.as_glob(each), "*.ckpt") for each in folders])
    budgets = [trainer.max_steps]
    if trainer.num_training_batches != float("inf") and trainer.max_epochs is not None:
        budgets.append(
            change.divide_up(trainer.num_training_batches, trainer.accumulate_grad_batches) * trainer.max_epochs
        )
    training.plan_updates(min([each for each in budgets if each > 0] or [0]) or None)


@on_call("observe", in_both("trainer.trainer"), "Trainer.save_checkpoint", after)
def note_checkpoint(call):
    # type: (Call) -> None
    training.note_saved(call.args[1] if len(call.args) > 1 else call.kwargs["filepath"])


def saves_whole_state(callback):
    # type: (Any) -> bool
    folder = getattr(callback, "dirpath", None)
    return bool(folder) and "://" not in str(folder) and not getattr(callback, "save_weights_only", True)


@on_call("change", in_both("loops.optimization.automatic"), "_AutomaticOptimization.run")
def try_first_step(call):
    # type: (Call) -> None
    trainer = call.args[0].trainer
    if not change.text("split") or trainer in tried:
        return
    tried.add(trainer)
    module, pieces = trainer.lightning_module, load("frameworks.pytorch.pieces")
    pieces.weight_of[0] = pieces.unweighted
    hooks = [name for name in ("on_train_batch_start", "on_train_batch_end") if is_overridden(module, name)]
    hooks += [type(each).__name__ for each in trainer.callbacks if averages_weights(each)]
    if hooks:
        check.doubt("its %s runs for each batch, of which there are now more" % hooks[0])
    if any(word in type(trainer.strategy).__name__ for word in ("FSDP", "DeepSpeed", "ModelParallel")):
        check.doubt("its loss could not be tried on a part of a batch")
        return
    given = call.get("kwargs")

    def loss_of(batch, number):
        # type: (Any, int) -> Any
        arguments = [batch] + [each + number for each in list(given.values())[1:]]
        with trainer.precision_plugin.train_step_context():
            result = module.training_step(*arguments)
        return result["loss"] if isinstance(result, dict) else result

    load("frameworks.pytorch.coupling").note_layers()
    vars(module).update(log=lambda *_, **__: None, log_dict=lambda *_, **__: None)
    try:
        size, is_rough = (training.now.loader or [0])[0], "16" in str(trainer.precision)
        kind = load("frameworks.pytorch.trial").run(module, [], given.get("batch"), size, loss_of, is_rough)
    finally:
        del module.log, module.log_dict
    if kind == "sum":  # Lightning divides it by the accumulation all the same.
        pieces.weight_of[0] = lambda share: change.pieces()


def is_overridden(module, name):
    # type: (Any, str) -> bool
    return not getattr(module, name).__module__.startswith(("lightning.", "pytorch_lightning."))


def averages_weights(callback):
    # type: (Any) -> bool
    is_named_so = any(word in type(callback).__name__ for word in ("EMA", "Ema", "Averag", "Momentum"))
    return is_named_so and is_overridden(callback, "on_train_batch_end")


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


@on_import("resume", in_both("cli"))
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
