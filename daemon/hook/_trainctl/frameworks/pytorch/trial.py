"""Tries a batch whole and in halves, to show that a framework's split keeps the gradient.

The trial runs before the first step of a split attempt only. It prints nothing, draws no number that the training
would have drawn, and puts back what the model's code counted meanwhile.
"""

import contextlib
import io
import random
import sys

from _trainctl import Any, Callable, check
from _trainctl.observer import record

LARGEST_COPY = 1 << 16  # Elements of a buffer that is put back.
LARGEST_WEIGHT = 1 << 22  # Elements of a weight whose gradient is compared.


def rows_in(batch):
    # type: (Any) -> int | None
    if isinstance(batch, sys.modules["torch"].Tensor):
        return int(batch.shape[0]) if batch.dim() else None
    parts = batch.values() if hasattr(batch, "keys") else batch if isinstance(batch, (list, tuple)) else []
    return next(filter(None, map(rows_in, parts)), None)


def take(batch, rows, part):
    # type: (Any, int, slice) -> Any
    """A copy, since a loss may change its batch."""
    if isinstance(batch, sys.modules["torch"].Tensor):
        return (batch[part] if batch.dim() and batch.shape[0] == rows else batch).clone()
    if hasattr(batch, "keys"):
        return type(batch)({key: take(batch[key], rows, part) for key in batch})
    if not isinstance(batch, (list, tuple)):
        return batch
    if len(batch) == rows and rows_in(batch) != rows:
        return batch[part]
    parts = [take(each, rows, part) for each in batch]
    return type(batch)(*parts) if hasattr(batch, "_fields") else type(batch)(parts)


class Snapshot(object):
    """The counters, lists and small tensors of some objects."""

    def __init__(self, owners):
        # type: (list[Any]) -> None
        tensor = sys.modules["torch"].Tensor
        self.saved = []  # type: list[tuple[Any, dict[str, Any], str, Any, Any]]
        for owner in owners:
            for place in (vars(owner), vars(owner).get("_buffers", {})):
                for name, value in list(place.items()):
                    if isinstance(value, tensor) and value.numel() <= LARGEST_COPY and not value.is_meta:
                        self.saved.append((owner, place, name, value, value.detach().clone()))
                    elif type(value) in (int, float, list):
                        self.saved.append((owner, place, name, value, list(value) if type(value) is list else value))

    def restore(self):
        # type: () -> list[tuple[Any, str]]
        """Returns the numbers and buffers that had changed."""
        moved = []
        for owner, place, name, value, old in self.saved:
            new = place.get(name)  # type: Any
            place[name] = value
            if type(old) is list:
                value[:] = old
            elif type(old) in (int, float):
                moved += [(owner, name)] if type(new) is not type(old) or new != old else []
            elif not (hasattr(new, "shape") and new.shape == old.shape and ((new == old) | (old != old)).all()):
                value.data.copy_(old)
                moved += [(owner, name)] if place is not vars(owner) else []
        return moved


def drops_at_random(module):
    # type: (Any) -> bool
    has_rate = any("drop" in name and isinstance(value, float) and value for name, value in vars(module).items())
    return has_rate or any(word in type(module).__name__ for word in ("Drop", "Stochastic"))


@contextlib.contextmanager
def undisturbed(model):
    # type: (Any) -> Any
    """With no dropout, no output, and every generator left as it was."""
    torch, numpy = sys.modules["torch"], sys.modules.get("numpy")
    states = random.getstate(), numpy and numpy.random.get_state()
    noisy = [each for each in model.modules() if each.training and drops_at_random(each)]
    no_gradient = [each for each in model.parameters() if each.grad is None]
    devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    output, sys.stdout = sys.stdout, io.StringIO()
    try:
        for each in noisy:
            each.training = False
        with torch.random.fork_rng(devices):
            yield
    finally:
        sys.stdout = output
        random.setstate(states[0])
        if numpy:
            numpy.random.set_state(states[1])
        for each in noisy:
            each.training = True
        for each in no_gradient:
            each.grad = None


def outcome(loss, weights):
    # type: (Any, list[Any]) -> list[Any]
    """The loss, and its gradient if that can be had without a whole backward pass."""
    torch = sys.modules["torch"]
    try:
        gradients = [each for each in torch.autograd.grad(loss, weights, allow_unused=True) if each is not None]
    except RuntimeError:
        gradients = []
    value = loss.detach().cpu().double().flatten()
    return [value] + ([torch.cat([each.float().flatten().cpu() for each in gradients])] if gradients else [])


def agree(first, second, is_rough):
    # type: (list[Any], list[Any], bool) -> bool
    limits = (0.01, 0.05) if is_rough else (1e-5, 1e-3)
    pairs = zip(first, second, limits)
    return all(float((one - other).norm()) <= limit * float(one.norm()) + 1e-12 for one, other, limit in pairs)


def run(model, others, batch, size, loss_of, is_rough):
    # type: (Any, list[Any], Any, int, Callable[[Any, int], Any], bool) -> str
    """Notes what the trial shows. Returns how the loss joins its samples: "mean", "sum", or "" if that is not known.

    `loss_of` gets a batch and its number. `others` are the objects beside the model that it may count in. `is_rough`
    says that the arithmetic has 16 bits.
    """
    torch, rows = sys.modules["torch"], rows_in(batch) or 0
    if record.facts.get("coupling"):
        return ""
    if rows != size or rows < 2:
        check.doubt("a batch of %d could not be tried in halves, to show that the gradient stays" % size)
        return ""
    weights = [each for each in model.parameters() if each.requires_grad and each.numel() <= LARGEST_WEIGHT][-4:]
    is_rough = is_rough or any(each.element_size() < 4 for each in model.parameters())
    is_rough = is_rough or (torch.cuda.is_initialized() and torch.backends.cudnn.allow_tf32)
    half, snapshot, found = rows // 2, Snapshot(list(model.modules()) + others), []
    try:
        with undisturbed(model):
            # Always four passes, since the ranks may talk to each other in each.
            for start, stop, number in ((0, 2 * half, 0), (0, half, 0), (half, 2 * half, 1), (0, 2 * half, 0)):
                found.append(outcome(loss_of(take(batch, rows, slice(start, stop)), number), weights))
    except Exception as error:
        check.doubt("a trial of its loss on half a batch failed with %s" % type(error).__name__)
        return ""
    finally:
        moved = snapshot.restore()
    return judge(found, moved, model, is_rough)


def judge(found, moved, model, is_rough):
    # type: (list[list[Any]], list[tuple[Any, str]], Any, bool) -> str
    whole, first, second, again = found
    for owner, name in moved:
        if name in vars(owner).get("_buffers", {}):
            check.find("split", "its buffer %s changes with each batch, of which there are now more" % name, ends=False)
        elif owner is model:
            check.doubt("the model's %s changes with each batch, of which there are now more" % name)
    if not agree(whole, again, is_rough) or not bool(whole[0].isfinite().all()):
        check.doubt("its loss is random, so a trial could not show that the gradient stays")
        return ""
    for kind, divisor in (("mean", 2), ("sum", 1)):
        if agree(whole, [(one + other) / divisor for one, other in zip(first, second)], is_rough):
            if len(whole) > 1 and float(whole[1].norm()) > 0:
                record.note("trial", kind)
            else:
                check.doubt("a trial could not read its gradient")
            return kind
    check.find("split", "in a trial, two halves of a batch did not give the gradient of the whole", ends=False)
    return ""
