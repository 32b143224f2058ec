"""The tasks for Transformers' Trainer, whose arguments a script may fix in its code."""

import os

import _trainctl_batch as batch
from _trainctl_patching import Call, adjusted, before, replace

MYPY = False
if MYPY:
    from typing import Any


def use_cpu(module):
    # type: (Any) -> None
    def change(call):
        # type: (Call) -> None
        arguments = call.args[0]
        replace(arguments, "use_cpu" if hasattr(arguments, "use_cpu") else "no_cuda", True)
        for name in ("fp16", "bf16", "tf32", "fp16_full_eval", "bf16_full_eval", "use_mps_device"):
            if getattr(arguments, name, None):
                setattr(arguments, name, False)
        if getattr(arguments, "ddp_backend", None) == "nccl":
            arguments.ddp_backend = "gloo"

    before(module.TrainingArguments, "__post_init__", change)


def load_onto_cpu(module):
    # type: (Any) -> None
    def change(call):
        # type: (Call) -> None
        places = call.get("device_map")
        if isinstance(places, dict):
            call.set("device_map", {part: place if place == "disk" else "cpu" for part, place in places.items()})
        elif isinstance(places, int) or str(places).startswith(("cuda", "mps")):
            call.set("device_map", "cpu")

    model = module.PreTrainedModel
    model.from_pretrained = classmethod(adjusted(model.from_pretrained.__func__, change))


def scale(module):
    # type: (Any) -> None
    def change(call):
        # type: (Call) -> None
        arguments = call.args[0]
        size, own = arguments.per_device_train_batch_size, arguments.gradient_accumulation_steps
        if batch.is_size(size) and batch.is_size(own):
            fixed = getattr(arguments, "deepspeed", None)  # Its own file may hold the number too, and they must agree.
            batch.note("train", size, None if fixed else own)
            arguments.per_device_train_batch_size = batch.capped(size)
            if not fixed:
                arguments.gradient_accumulation_steps = batch.accumulation(size, own)
        size = arguments.per_device_eval_batch_size
        if batch.is_size(size):
            batch.note("other", size)
            arguments.per_device_eval_batch_size = batch.capped(size)

    before(module.TrainingArguments, "__post_init__", change)


def resume(module):
    # type: (Any) -> None
    """Trainer reads --resume_from_checkpoint only if the script hands it on."""
    unused = [os.environ.get("TRAINCTL_CHECKPOINT")]

    def hand_on(call):
        # type: (Call) -> None
        checkpoint = unused.pop() if unused else None  # A later call is another stage, which starts afresh.
        if not checkpoint or call.get("resume_from_checkpoint") is not None or call.get("trial") is not None:
            return
        if getattr(call.args[0].args, "resume_from_checkpoint", None) == checkpoint:
            call.set("resume_from_checkpoint", checkpoint)

    before(module.Trainer, "train", hand_on)
