"""The scale task for PyTorch's DataLoader."""

import _trainctl_batch as batch
from _trainctl_patching import after_init

MYPY = False
if MYPY:
    from typing import Any


def shuffles(sampler):
    # type: (Any) -> bool
    if isinstance(getattr(sampler, "shuffle", None), bool):
        return bool(sampler.shuffle)
    return any("Random" in cls.__name__ or "Distributed" in cls.__name__ for cls in type(sampler).__mro__)


def scale(module):
    # type: (Any) -> None
    def cap(loader):
        # type: (Any) -> None
        if type(loader.dataset).__module__.startswith("keras."):
            return  # Made by fit, which has been given its size already, or must keep it.
        # With batch_size=None, a BatchSampler can be the sampler, and the data set is asked for whole batches.
        batches = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
        # What a subclass's batch_size means, and whether it has been used already, is unknown.
        if type(batches) is not module.BatchSampler or not batch.is_size(batches.batch_size):
            return
        size = getattr(batches, batch.ASKED, batches.batch_size)
        batch.note("train" if shuffles(batches.sampler) else "other", size)
        if batch.capped(size) < size:
            setattr(batches, batch.ASKED, size)
            batches.batch_size = batch.capped(size)
            if loader.batch_size is not None:
                vars(loader)["batch_size"] = batches.batch_size  # DataLoader refuses an assignment.

    after_init(module.DataLoader, cap)
