"""Runs a block without keeping its activations, and runs it again when the backward pass asks for them.

torch.utils.checkpoint does the same, but shows neither what it saved, which the guard compares, nor how many bytes.
"""

import collections
import gc
import sys
import weakref

from _trainctl import Any
from _trainctl.frameworks.pytorch import guard
from _trainctl.frameworks.pytorch.circumstances import Circumstances

COMPARED = 4  # The last tensors of a block, to which any difference before them has spread.


class Habits(object):
    """What a block's calls have shown. None is not yet known."""

    changes_input = None  # type: bool | None
    changes_large = None  # type: bool | None
    communicates = False
    replays = 0


class Complete(BaseException):
    """The second run has made all that the backward pass needs."""


class Place(object):
    """Stands in autograd's graph for a tensor, and holds that tensor from the second run until it has been used."""

    tensor = None  # type: Any


def collectives():
    # type: () -> Any
    distributed = sys.modules["torch"].distributed
    if not distributed.is_available() or not distributed.is_initialized():
        return None
    try:
        return [group._get_sequence_number_for_group() for group in distributed.distributed_c10d._world.pg_map]
    except (AttributeError, RuntimeError):
        return object()  # Unequal to any other count.


class Replay(object):
    """One call of a block. It lives as long as the graph needs any of the call's tensors."""

    def __init__(self, name, function, modules, habits):
        # type: (str, Any, list[Any], Habits) -> None
        self.name, self.function, self.modules, self.habits = name, function, modules, habits
        self.places = []  # type: list[Any]
        self.samples = {}  # type: dict[int, Any]
        self.dropped = 0  # Bytes.
        # Every tensor is compared at a block's repeats 1, 2, 4 and so on, and its effects on the outside are looked for.
        self.is_thorough = habits.replays & (habits.replays + 1) == 0

    def forward(self, args, kwargs, device):
        # type: (tuple[Any, ...], dict[str, Any], Any) -> Any
        try:
            self.circumstances = Circumstances(self.modules, args, kwargs, device, self.habits)
        except Exception as error:
            self.give_up(error, "holds something that could not be copied")
        latest = collections.deque(maxlen=1 if self.is_thorough else COMPARED)  # type: Any
        sizes, before = [], collectives() if self.is_thorough else None
        counted = {}  # type: dict[int, Any]

        def pack(tensor):
            # type: (Any) -> Place
            place = Place()
            if guard.is_telling(tensor):
                base = tensor if tensor._base is None else tensor._base
                if id(base) not in counted or counted[id(base)]() is not base:
                    counted[id(base)] = weakref.ref(base)
                    sizes.append(base.numel() * base.element_size())
                if self.is_thorough:
                    self.samples[len(self.places)] = guard.sample_of(tensor)
                else:
                    latest.append((len(self.places), tensor.detach()))
            self.places.append(weakref.ref(place))
            return place

        try:
            with sys.modules["torch"].autograd.graph.saved_tensors_hooks(pack, self.unpack):
                result = self.function(*args, **kwargs)
            self.samples.update((number, guard.sample_of(tensor)) for number, tensor in latest)
        finally:
            latest.clear()
        self.dropped = sum(sizes)
        self.circumstances.after_forward()
        if self.is_thorough and collectives() != before:
            self.habits.communicates = True
        return result

    def unpack(self, place):
        # type: (Place) -> Any
        if place.tensor is None:
            self.run_again()
        tensor = place.tensor
        # A pass that keeps the graph would otherwise keep every block's tensors.
        place.tensor = None
        return tensor

    def run_again(self):
        # type: () -> None
        if not self.circumstances.are_inputs_intact():
            guard.fail(self.name, "had its input changed in place")
        outside = guard.outside_state(self.modules) if self.is_thorough else {}
        marks = []  # type: list[Any]  # Each lives as long as the second run's own graph.

        def pack(tensor):
            # type: (Any) -> Place
            number, mark = len(marks), Place()
            if number == len(self.places):
                guard.fail(self.name, "did more when it ran again")
            marks.append(weakref.ref(mark))
            place = self.places[number]()
            if place is not None:
                place.tensor = tensor.detach()
            if number in self.samples:
                guard.compare(self.name, self.samples[number], guard.sample_of(tensor))
            if len(marks) == len(self.places) and not self.is_thorough:
                raise Complete()
            return mark

        self.call(pack)
        if len(marks) < len(self.places):
            guard.fail(self.name, "did less when it ran again")
        if self.is_thorough:
            self.look_for_effects(outside, marks)
        self.habits.replays += 1

    def call(self, pack):
        # type: (Any) -> None
        def unpack(_):
            # type: (Any) -> None
            guard.fail(self.name, "takes a gradient inside itself")

        try:
            with self.circumstances.restored() as (args, kwargs):  # noqa: SIM117 - the hook runs on Python 2.7.
                with sys.modules["torch"].autograd.graph.saved_tensors_hooks(pack, unpack):
                    self.function(*args, **kwargs)
        except Complete:
            pass
        except Exception as error:
            self.give_up(error, "failed when it ran again")

    def give_up(self, error, words):
        # type: (Exception, str) -> None
        if isinstance(error, MemoryError) or "memory" in str(error).lower():
            raise error
        guard.fail(self.name, "%s (%s)" % (words, type(error).__name__))

    def look_for_effects(self, outside, marks):
        # type: (dict[str, Any], list[Any]) -> None
        for name, value in guard.outside_state(self.modules).items():
            if outside.get(name) != value:
                guard.fail(self.name, "changes %s each time that it runs" % name)
        if any(mark() is not None for mark in marks):
            gc.collect()
        if any(mark() is not None for mark in marks):
            guard.fail(self.name, "hands tensors to something outside itself")
