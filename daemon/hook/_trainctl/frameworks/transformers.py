"""The tasks for Transformers' Trainer, whose arguments a script may fix in its code."""

import os

from _trainctl import Any, batch, on_import
from _trainctl.patching import Call, adjusted, on_call, replace

unused_checkpoint = [os.environ.get("TRAINCTL_CHECKPOINT")]


@on_call("cpu_mode", "transformers.training_args", "TrainingArguments.__post_init__")
def use_cpu(call):
    # type: (Call) -> None
    arguments = call.args[0]
    replace(arguments, "use_cpu" if hasattr(arguments, "use_cpu") else "no_cuda", True)
    for name in ("fp16", "bf16", "tf32", "fp16_full_eval", "bf16_full_eval", "use_mps_device"):
        if getattr(arguments, name, None):
            setattr(arguments, name, False)
    if getattr(arguments, "ddp_backend", None) == "nccl":
        arguments.ddp_backend = "gloo"


@on_import("cpu_mode", "transformers.modeling_utils")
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


@on_call("scale", "transformers.training_args", "TrainingArguments.__post_init__")
def scale(call):
    # type: (Call) -> None
    arguments = call.args[0]
    size, own = arguments.per_device_train_batch_size, arguments.gradient_accumulation_steps
    if batch.is_size(size) and batch.is_size(own):
        fixed = getattr(arguments, "deepspeed", None)  # DeepSpeed's file may repeat the accumulation, and must agree.
        batch.note("train", size, None if fixed else own)
        arguments.per_device_train_batch_size = batch.capped(size)
        if not fixed:
            arguments.gradient_accumulation_steps = batch.accumulation(size, own)
    size = arguments.per_device_eval_batch_size
    if batch.is_size(size):
        batch.note("other", size)
        arguments.per_device_eval_batch_size = batch.capped(size)


@on_call("resume", "transformers.trainer", "Trainer.train")
def resume(call):
    # type: (Call) -> None
    """Trainer obeys --resume_from_checkpoint only if the script hands the flag's value to `train`."""
    checkpoint = unused_checkpoint.pop() if unused_checkpoint else None  # A later call is a new stage, not resumed.
    if not checkpoint or call.get("resume_from_checkpoint") is not None or call.get("trial") is not None:
        return
    if getattr(call.args[0].args, "resume_from_checkpoint", None) == checkpoint:
        call.set("resume_from_checkpoint", checkpoint)
