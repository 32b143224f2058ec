"""In a split, cuts each of the first attempt's batches into pieces, and weighs each piece's loss.

A smaller batch size alone would not do. With `drop_last` it keeps samples that were dropped, and without, an epoch's
short last batch makes fewer pieces, so that it weighs less or misses its update.
"""

import weakref

from _trainctl import Any, change, on_import
from _trainctl.patching import named_after

whole = weakref.WeakSet()  # type: Any


def unweighted(share):
    # type: (float) -> float
    """For a loop that divides a mean loss by its accumulation. `share` is the piece's part of its batch's samples."""
    return share * change.pieces()


weight_of = [unweighted]  # type: list[Any]  # A framework's module puts in what holds for its loss.


def leave_whole(batches):
    # type: (Any) -> None
    if is_cut(batches):
        whole.add(batches)
        if len(batches.sampler) % change.number("old_loader"):
            from _trainctl import check

            check.doubt("the last samples of each epoch are dealt out to its processes in other batches")


def is_plain(batches):
    # type: (Any) -> bool
    """A subclass may give batch_size another meaning, or may have used the value already."""
    return type(batches).__name__ == "BatchSampler" and type(batches).__module__ == "torch.utils.data.sampler"


def count_samples(batches):
    # type: (Any) -> int | None
    try:
        return len(batches.sampler)
    except (AttributeError, NotImplementedError, TypeError):
        return None


def is_cut(batches):
    # type: (Any) -> bool
    if change.pieces() == 1 or not is_plain(batches) or batches in whole:
        return False
    is_smaller = batches.batch_size * change.pieces() == change.number("old_loader")
    return is_smaller and count_samples(batches) == change.number("samples")


def short_batch(batches):
    # type: (Any) -> list[int]
    """The sizes of the pieces at an epoch's end that do not make a full batch."""
    count = change.pieces() if is_cut(batches) else 1
    rest = 0 if batches.drop_last else (count_samples(batches) or 0) % (batches.batch_size * count)
    return [(rest + index) // count for index in reversed(range(count)) if (rest + index) // count]


@on_import("change", "torch.utils.data.sampler")
def cut_batches(module):
    # type: (Any) -> None
    cls = module.BatchSampler
    plain_iter, plain_len = cls.__iter__, cls.__len__

    def cut(batches):
        # type: (Any) -> Any
        size, count = batches.batch_size, change.pieces()
        for batch in plain_iter(cls(batches.sampler, size * count, batches.drop_last)):
            for piece in [size] * count if len(batch) == size * count else short_batch(batches):
                yield batch[:piece]
                batch = batch[piece:]

    def length(batches):
        # type: (Any) -> Any
        if not is_cut(batches):
            return plain_len(batches)
        return len(batches.sampler) // change.number("old_loader") * change.pieces() + len(short_batch(batches))

    if change.pieces() > 1:
        cls.__iter__ = named_after(plain_iter, lambda batches: cut(batches) if is_cut(batches) else plain_iter(batches))
        cls.__len__ = named_after(plain_len, length)
