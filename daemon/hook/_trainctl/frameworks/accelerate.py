"""The observer's part for Accelerate, which has the last word on a script's accumulation."""

import os

from _trainctl import change
from _trainctl.observer import held, record
from _trainctl.patching import Call, after, on_call


@on_call("observe", "accelerate.accelerator", "Accelerator.__init__")
def offer_accumulation(call):
    # type: (Call) -> None
    own = call.get("gradient_accumulation_steps")
    if own is not None:
        call.set("gradient_accumulation_steps", held.offer("accelerate", "gradient_accumulation_steps", own))


@on_call("observe", "accelerate.accelerator", "Accelerator.__init__", after)
def note_accumulation(call):
    # type: (Call) -> None
    """The script need not use Accelerate's accumulation, unless it or its launcher has set that."""
    steps = call.args[0].gradient_accumulation_steps
    if change.is_size(steps) and os.environ.get("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "").isdigit():
        held.noted["accelerate", "gradient_accumulation_steps"] = steps
    held.flush()
    record.note("processes", call.args[0].num_processes)


@on_call("change", "accelerate.data_loader", "BatchSamplerShard.__init__")
def keep_batches_even(call):
    # type: (Call) -> None
    """Accelerate deals batches out to the processes, and takes a short one for the last."""
    from _trainctl.frameworks.pytorch import pieces

    pieces.leave_whole(call.get("batch_sampler"))
