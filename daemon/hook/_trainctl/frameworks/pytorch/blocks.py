"""Divides a model into blocks: the parts whose activations can be dropped and computed again.

Nothing is put on a model, which may get pickled, and nothing here keeps one alive.
"""

import collections
import sys
import weakref

from _trainctl import Any
from _trainctl.observer import held

SHORTEST_RUN = 4  # Of single layers in a Sequential, that is cut into blocks.
WEIGHTED = ("Linear", "Conv")  # Such a block begins with one of these, which never work in place.


class Block(object):
    """One module, or the layers from `start` to `stop` of a Sequential."""

    def __init__(self, layers, start=0):
        # type: (list[Any], int) -> None
        self.name = type(layers[0]).__name__
        self.start, self.stop = start, start + len(layers)
        self.first, self.last = id(layers[0]), id(layers[-1])
        self.size = sum(1 for layer in layers for _ in layer.modules())


def leaves_in(module):
    # type: (Any) -> int
    return sum(1 for each in module.modules() if not each._modules)


def is_sequence(module):
    # type: (Any) -> bool
    return type(module).forward is sys.modules["torch"].nn.Sequential.forward and "forward" not in vars(module)


def repeats(module):
    # type: (Any) -> int
    """How often the commonest class is among its children that have children."""
    counts = collections.Counter(type(child) for child in module.children() if child._modules)
    return max(counts.values()) if counts else 0


def is_stack(module):
    # type: (Any) -> bool
    nn = sys.modules["torch"].nn
    return isinstance(module, (nn.Sequential, nn.ModuleList, nn.ModuleDict)) and repeats(module) > 1


def is_divided(module, whole):
    # type: (Any, int) -> bool
    """A tower or a stage as one block would save little, since all of it is computed again at once."""
    if type(module).forward is sys.modules["torch"].nn.Module.forward or is_stack(module):
        return True
    share = float(leaves_in(module)) / whole
    if is_sequence(module) and not any(child._modules for child in module.children()):
        return share > 0.25 and len(module) >= 2 * SHORTEST_RUN or share > 0.5
    return share > 0.5 or (share >= 0.15 and any(map(is_stack, module.modules())))


def runs_in(sequence):
    # type: (Any) -> list[Block]
    """About the square root of their number to a block, which holds the least."""
    layers, found, start = list(sequence), [], 0
    length = max(int(len(layers) ** 0.5), 2)
    for place, layer in enumerate(layers + [None]):
        is_single = layer is not None and not layer._modules
        if is_single and (place - start < length or not any(word in type(layer).__name__ for word in WEIGHTED)):
            continue
        if place - start > 1:
            found.append(Block(layers[start:place], start))
        start = place if is_single else place + 1
    return found if sum(each.stop - each.start for each in found) >= SHORTEST_RUN else []


def outermost_caller(module):
    # type: (Any) -> Any
    """A script may call a model's method, or Lightning a step, so that a part is the first to be called."""
    frame = sys._getframe()  # type: Any
    while frame is not None:
        if frame.f_code.co_varnames[:1] == ("self",) and frame.f_code.co_argcount:
            owner = dict(held.local_values(frame)).get("self")  # type: Any
            is_module = isinstance(owner, sys.modules["torch"].nn.Module) and "_modules" in vars(owner)
            if is_module and any(each is module for each in owner.modules()):
                module = owner
        frame = frame.f_back
    return module


class Plan(object):
    """The blocks of every model that has been met, by the ids of their modules."""

    def __init__(self):
        # type: () -> None
        self.known = {}  # type: dict[int, Any]
        self.blocks = {}  # type: dict[int, Block]  # Those that are one module.
        self.runs = {}  # type: dict[int, list[Block]]  # By their Sequential.

    def all(self):
        # type: () -> list[Block]
        return list(self.blocks.values()) + [block for run in self.runs.values() for block in run]

    def add(self, model, divides=True):
        # type: (Any, bool) -> None
        # Keras keeps its state in objects of its own, and compiled code does not call modules.
        is_foreign = any(
            cls.__module__.startswith(("keras.", "torch._dynamo", "torch.jit")) for cls in type(model).__mro__
        )
        if divides and not is_foreign:
            self.divide(model, leaves_in(model))
        for module in model.modules():
            self.known.setdefault(id(module), weakref.ref(module, self.forgetting(id(module))))

    def forgetting(self, key):
        # type: (int) -> Any
        return lambda _: [table.pop(key, None) for table in (self.known, self.blocks, self.runs)]

    def divide(self, module, whole):
        # type: (Any, int) -> None
        if is_sequence(module) and runs_in(module):
            self.runs[id(module)] = runs_in(module)
        for child in module.children():
            if not child._modules or id(child) in self.known or type(child).__module__.startswith("torch._dynamo"):
                continue
            if is_divided(child, whole):
                self.divide(child, whole)
            else:
                self.blocks[id(child)] = Block([child])
