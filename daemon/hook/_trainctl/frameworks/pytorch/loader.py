"""Observes PyTorch's DataLoader, and changes its batch size and its workers."""

import collections
import copy
import sys
import weakref

from _trainctl import Any, attempt, change, on_import
from _trainctl.frameworks.pytorch import pieces
from _trainctl.observer import held, record, training
from _trainctl.patching import Call, after, named_after, on_call

LOADERS = "torch.utils.data.dataloader"

# How sure it is that a loader is the training's.
MADE, READ, MADE_SHUFFLED, READ_SHUFFLED, TRAINED_ON = range(5)

feeds = weakref.WeakKeyDictionary()  # type: Any  # By the loaders' iterators.
latest = [None]  # type: list[Any]  # The feed that was last read while gradients were on.
asked_sizes = weakref.WeakKeyDictionary()  # type: Any  # Of the loaders that were resized as they were made.
for_evaluation = weakref.WeakSet()  # type: Any  # The samplers that were resized as an evaluation's.
made = [0]


def shuffles(sampler):
    # type: (Any) -> bool
    if isinstance(getattr(sampler, "shuffle", None), bool):
        return bool(sampler.shuffle)
    return any("Random" in cls.__name__ or "Distributed" in cls.__name__ for cls in type(sampler).__mro__)


def batches_of(loader):
    # type: (Any) -> Any
    """With batch_size=None, a BatchSampler can be the sampler, and the data set is asked for whole batches."""
    batches = getattr(loader, "batch_sampler", None)
    return getattr(loader, "sampler", None) if batches is None else batches


def plain_size(loader):
    # type: (Any) -> int | None
    """The batch size of a loader that can be given another."""
    batches = batches_of(loader)
    return batches.batch_size if pieces.is_plain(batches) and change.is_size(batches.batch_size) else None


def resize(loader, size):
    # type: (Any, int) -> None
    batches_of(loader).batch_size = size
    if loader.batch_size is not None:
        vars(loader)["batch_size"] = size  # DataLoader refuses an assignment.


def resized(loader, size):
    # type: (Any, int) -> Any
    """A copy for a framework. The script's own loader keeps its length, by which the script may size a schedule."""
    smaller = copy.copy(loader)
    name = "sampler" if loader.batch_sampler is None else "batch_sampler"
    vars(smaller).update({name: copy.copy(batches_of(loader)), "_iterator": None})
    resize(smaller, size)
    return smaller


class Feed(object):
    """What a sampler of batches shows of itself, and its batches that were read and not yet trained on."""

    def __init__(self, outer):
        # type: (Any) -> None
        batches = outer
        while getattr(batches, "batch_sampler", None) is not None:  # Accelerate wraps it, to share or skip batches.
            batches = batches.batch_sampler
        size = getattr(batches, "batch_size", None)
        self.size = int(size) if size is not None and change.is_size(size) else None
        self.is_plain = pieces.is_plain(batches)
        self.samples = pieces.count_samples(batches) if self.is_plain else None
        self.is_shuffled = shuffles(getattr(batches, "sampler", batches))
        self.length = len(outer) if self.samples is not None else None
        self.is_for_evaluation = self.is_plain and batches in for_evaluation
        self.is_cut = pieces.is_cut(batches)
        self.last_sizes = pieces.short_batch(batches) if self.samples else []
        self.waiting = collections.deque(maxlen=4096)  # type: Any  # Their numbers, from 1.

    def introduce(self, certainty):
        # type: (int) -> None
        training.meet_loader(self.size, self.samples, self.is_plain, certainty)

    def take(self):
        # type: () -> tuple[int, float, bool]
        """The oldest waiting batch's size, its part of the batch that it was cut from, and whether it is the last."""
        number = self.waiting.popleft()
        left = -1 if self.length is None else self.length - number
        if not 0 <= left < len(self.last_sizes):
            return self.size or 0, 1.0 / change.pieces(), left == 0
        size = self.last_sizes[-1 - left]
        return size, float(size) / sum(self.last_sizes) if self.is_cut else 1.0 / change.pieces(), left == 0


@on_call("observe", LOADERS, "DataLoader.__init__")
def before_making(call):
    # type: (Call) -> None
    made[0] += 1
    if made[0] <= 10 and not training.now.batches:
        held.scan_callers()
    workers = call.get("num_workers")
    if change.is_size(workers):
        if change.text("workers") and change.text("inside") and workers == change.number("old_workers"):
            workers = change.number("workers")
            call.set("num_workers", workers)
        if workers > int(record.facts.get("workers") or 0):
            record.note("workers", workers)
    if workers == 0 and change.text("workers") == "0":  # DataLoader refuses these without workers.
        call.clear("prefetch_factor", "multiprocessing_context")
        for name, value in (("persistent_workers", False), ("timeout", 0)):
            if call.get(name):
                call.set(name, value)


def is_for_evaluation(feed):
    # type: (Feed) -> bool
    """Like the loader of the evaluation that failed, and unlike the training's."""
    if str(feed.size) not in change.fields.get("old_evaluation", ()):
        return False
    if [str(feed.size), str(feed.samples or 0)] == change.fields.get("training_loader"):
        return feed.samples == change.number("evaluation_samples") and not feed.is_shuffled
    return not feed.is_shuffled or feed.samples == change.number("evaluation_samples")


@on_call("observe", LOADERS, "DataLoader.__init__", after)
def after_making(call):
    # type: (Call) -> None
    loader = call.args[0]
    if training.now.framework == "Keras" or type(loader.dataset).__module__.startswith("keras."):
        return
    size = plain_size(loader)
    if size and change.text("inside") != "framework":
        new = change.new_size(size) if change.text("inside") else size
        if change.text("caps_all") or is_for_evaluation(Feed(batches_of(loader))):
            new = change.new_size_for_evaluation(new)
            if not change.text("caps_all"):
                for_evaluation.add(batches_of(loader))
        if new != size:
            asked_sizes[loader] = size
            resize(loader, new)
    feed = Feed(batches_of(loader))
    if feed.size:
        feed.introduce(MADE_SHUFFLED if feed.is_shuffled else MADE)


def before_reading(iterator):
    # type: (Any) -> None
    feed = feeds.get(iterator)
    has_gradients = sys.modules["torch"].is_grad_enabled()
    if feed is None:
        feed = feeds[iterator] = Feed(iterator._index_sampler)
        if has_gradients and feed.size and not training.now.batches:
            feed.introduce(READ_SHUFFLED if feed.is_shuffled else READ)
            if training.now.loader == (feed.size, feed.samples):
                training.tell("on_loader", feed.size, feed.samples)
    if has_gradients:
        latest[0] = feed
    if iterator._num_yielded == 0:
        feed.waiting.clear()
    training.enter("data")


def bytes_in(batch, depth=0):
    # type: (Any, int) -> int
    if isinstance(batch, sys.modules["torch"].Tensor):
        return int(batch.numel() * batch.element_size())
    parts = batch.values() if hasattr(batch, "keys") else batch if isinstance(batch, (list, tuple)) else []
    return sum(bytes_in(each, depth + 1) for each in parts) if depth < 3 else 0


def after_reading(iterator, batch, has_batch):
    # type: (Any, Any, bool) -> None
    feed = feeds[iterator]
    is_read_for_gradients = feed is latest[0] and sys.modules["torch"].is_grad_enabled()
    if has_batch and is_read_for_gradients:
        feed.waiting.append(iterator._num_yielded)
    is_trainings = training.now.loader in (None, (feed.size, feed.samples))
    is_training = is_read_for_gradients and (is_trainings or training.is_in_training_mode)
    if is_training and iterator._num_yielded == 1:
        record.note("batch_bytes", max(bytes_in(batch), int(record.facts.get("batch_bytes") or 0)))
    if has_batch and not is_training:
        training.meet_evaluation(feed.size if feed.is_plain else None, feed.samples, iterator._num_yielded)
    training.enter("train" if is_training else "eval")


@on_import("observe", LOADERS)
def follow_reading(module):
    # type: (Any) -> None
    cls = module._BaseDataLoaderIter
    original = cls.__next__

    def read(iterator):
        # type: (Any) -> Any
        if training.now.framework == "Keras" or not attempt("DataLoader", before_reading, iterator):
            return original(iterator)
        try:
            batch = original(iterator)
        except StopIteration:
            attempt("DataLoader", after_reading, iterator, None, False)
            raise
        attempt("DataLoader", after_reading, iterator, batch, True)
        return batch

    cls.__next__ = named_after(original, read)
