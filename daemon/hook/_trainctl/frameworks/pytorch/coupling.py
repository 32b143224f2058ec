"""Finds what makes a sample's gradient depend on the others in its batch, so that a split trains another model."""

import sys
import weakref

from _trainctl import Any, on_import
from _trainctl.observer import record
from _trainctl.patching import after

NEAR_LOSS = 40  # Operations between the loss and a comparison of samples.
NEAR_MEAN = 8  # The same for the division that makes the loss a mean.
LAYERS = ("Addmm", "Convolution", "Embedding", "Linear", "Mm", "Rnn", "LayerNorm", "CompiledFunction")
ELEMENTWISE = ("Mul", "Sub", "Add")

norms = weakref.WeakSet()  # type: Any
divisors = {}  # type: dict[tuple[Any, int], list[float]]  # Of a batch's first piece of each size.


@on_import("observe", "torch.nn.modules.batchnorm")
def follow_norms(module):
    # type: (Any) -> None
    for name in ("__init__", "__setstate__"):  # The second is for a model that is copied or loaded whole.
        after(module._BatchNorm, name, lambda call: norms.add(call.args[0]))


def note_layers():
    # type: () -> None
    is_coupled = any(each.training or not each.track_running_stats for each in list(norms))
    record.note("coupling", "BatchNorm" if is_coupled else None)


def shape_of(node, output=0):
    # type: (Any, int) -> tuple[int, ...]
    outputs = getattr(node, "_input_metadata", ())
    return tuple(outputs[output].shape) if output < len(outputs) else ()


def below(node, depth):
    # type: (Any, int) -> list[Any]
    found, level, seen = [], [node], {node}
    for _ in range(depth):
        found += level
        level = list({each for upper in level for each, _ in upper.next_functions if each is not None} - seen)
        seen.update(level)
    return found


def is_activation(node):
    # type: (Any) -> bool
    """As opposed to a weight, which reaches its use through no layer."""
    return node is not None and any(word in type(each).__name__ for each in below(node, 12) for word in LAYERS)


def compares_samples(node, size, processes):
    # type: (Any, int, int) -> bool
    """Whether the node gives a value for each pair of samples, as a product or by broadcasting."""
    name, shape = type(node).__name__, shape_of(node)
    if len(shape) < 2 or any(side % size or not size <= side <= 16 * size * processes for side in shape[:2]):
        return False
    operands = node.next_functions
    if name.startswith(("MmBackward", "Cdist", "EuclideanDist")) and len(shape) == 2:
        # Keys from a second network have no gradient, and neither has a frozen layer's weight.
        is_square = shape[1] in (shape[0], shape[0] * processes) and shape[0] <= 2 * size
        sides = [is_activation(each) or (each is None and is_square) for each, _ in operands[:2]]
        return all(sides)
    if name.startswith(ELEMENTWISE + ("Expand",)) and min(shape[:2]) > 1:
        spread = [each for each, output in operands if each is not None and shape_of(each, output)[:2] == (1, shape[1])]
        return len(shape) <= 3 and any(len(shape_of(each)) == len(shape) and is_activation(each) for each in spread)
    return False


def check(loss, size):
    # type: (Any, int) -> None
    """For a split, before a backward pass."""
    checks = sys.modules["_trainctl"].load("check")
    if record.facts.get("coupling"):
        checks.find("split", "BatchNorm takes its statistics from batches of %d" % size, ends=False)
    root, processes = getattr(loss, "grad_fn", None), int(record.facts.get("processes") or 1)
    if root is None or record.facts.get("trial") or size < 2:
        return
    if any(compares_samples(node, size, processes) for node in below(root, NEAR_LOSS)):
        checks.find("split", "its loss compares the samples of a batch, of which there are now %d" % size, ends=False)


def divisor_of(node):
    # type: (Any) -> Any
    """What a node divides a sum by, such as the number of targets that are no padding, or the sum of their weights."""
    name = type(node).__name__
    if name.startswith("NllLoss") and node._saved_reduction == 1:
        return node._saved_total_weight
    is_scalar = name == "DivBackward0" and shape_of(node) == ()
    return node._saved_other if is_scalar else None


def check_divisors(loss, size, batch):
    # type: (Any, int, Any) -> None
    """For a split. A mean of the pieces' means is the batch's mean only if the pieces divide by the same number."""
    root, checks = getattr(loss, "grad_fn", None), sys.modules["_trainctl"].load("check")
    if root is None or "finding:split" in record.facts:
        return
    found = sorted(float(each.detach()) for each in map(divisor_of, below(root, NEAR_MEAN)) if each is not None)
    first = divisors.setdefault((batch, size), found)
    if len(first) == len(found) and any(checks.differ(one, other) for one, other in zip(first, found)):
        words = "its loss is a mean over weights or targets, of which the pieces of a batch have different amounts"
        checks.find("split", words, ends=False)
