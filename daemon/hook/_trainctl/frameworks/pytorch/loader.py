"""The scale task for PyTorch's DataLoader."""

import sys

from _trainctl import Any, batch
from _trainctl.patching import Call, after, on_call

LOADERS = "torch.utils.data.dataloader"


def shuffles(sampler):
    # type: (Any) -> bool
    if isinstance(getattr(sampler, "shuffle", None), bool):
        return bool(sampler.shuffle)
    return any("Random" in cls.__name__ or "Distributed" in cls.__name__ for cls in type(sampler).__mro__)


@on_call("scale", LOADERS, "DataLoader.__init__", after)
def scale(call):
    # type: (Call) -> None
    loader = call.args[0]
    if type(loader.dataset).__module__.startswith("keras."):
        return  # Keras's fit made this loader, with a batch size that is capped already or must stay.
    # With batch_size=None, a BatchSampler can be the sampler, and the data set is asked for whole batches.
    batches = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    # A subclass may give batch_size another meaning, or may have used the value already.
    if type(batches) is not sys.modules[LOADERS].BatchSampler or not batch.is_size(batches.batch_size):
        return
    size = getattr(batches, batch.ASKED, batches.batch_size)
    batch.note("train" if shuffles(batches.sampler) else "other", size)
    if batch.capped(size) < size:
        setattr(batches, batch.ASKED, size)
        batches.batch_size = batch.capped(size)
        if loader.batch_size is not None:
            vars(loader)["batch_size"] = batches.batch_size  # DataLoader refuses an assignment.
