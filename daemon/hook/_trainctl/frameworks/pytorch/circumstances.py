"""All that a block's result depends on besides its weights, kept from before its forward pass so that it can run again.

The second run works on throw-away copies, so that BatchNorm's statistics, a counter or a cache advance only once.
"""

import contextlib
import random
import sys

from _trainctl import Any
from _trainctl.observer import held

LARGEST_COPY = 1 << 16  # Elements of a buffer that is copied whether or not it is seen to change.
DEEPEST, WIDEST = 8, 256
PLAIN = frozenset([type(None), bool, int, float, str])


class Copier(object):
    """Copies containers and simple objects. What stood in two places still does."""

    def __init__(self, copy_tensor):
        # type: (Any) -> None
        self.copy_tensor = copy_tensor
        self.torch = sys.modules["torch"]
        self.made = {}  # type: dict[int, Any]

    def __call__(self, value, depth=0):
        # type: (Any, int) -> Any
        if type(value) in PLAIN:
            return value
        if id(value) not in self.made:
            is_tensor = isinstance(value, self.torch.Tensor)
            self.made[id(value)] = value, (self.copy_tensor(value) if is_tensor else self.copy(value, depth + 1))
        return self.made[id(value)][1]

    def copy(self, value, depth):
        # type: (Any, int) -> Any
        kind, copy = type(value), __import__("copy")
        if isinstance(value, self.torch.Generator):
            return self.torch.Generator(value.device).set_state(value.get_state())
        if kind is random.Random or kind.__module__.startswith("numpy.random"):
            return copy.deepcopy(value)
        if depth > DEEPEST or callable(value) or "Config" in kind.__name__:
            return value
        if kind is tuple or (isinstance(value, tuple) and hasattr(kind, "_make")):
            return getattr(kind, "_make", tuple)([self(each, depth) for each in value])
        if isinstance(value, (list, dict)):
            twin = copy.copy(value)
            base = list if isinstance(value, list) else dict  # type: Any
            for key, each in () if len(value) > WIDEST else enumerate(value) if base is list else base.items(value):
                base.__setitem__(twin, key, self(each, depth))
            return twin
        if kind.__name__ in ("set", "deque") or (kind.__name__ == "ndarray" and value.size <= LARGEST_COPY):
            return copy.copy(value)
        # An object that owns a resource, or is a library's, is shared. The caches of Transformers are plain.
        is_ours = "Cache" in kind.__name__ or kind.__module__.endswith("cache_utils") or is_simple(kind)
        if not is_ours or not hasattr(value, "__dict__"):
            return value
        twin = copy.copy(value) if kind.__name__ == "SimpleNamespace" else object.__new__(kind)
        vars(twin).update({name: self(each, depth) for name, each in vars(value).items()})
        return twin


def is_simple(kind):
    # type: (Any) -> bool
    is_users = held.is_users(getattr(sys.modules.get(kind.__module__), "__dict__", {}))
    has_own_making = kind.__new__ is not object.__new__ or hasattr(kind, "__del__") or hasattr(kind, "__slots__")
    return kind.__name__ in ("SimpleNamespace", "Namespace") or (is_users and not has_own_making)


def is_dense(tensor):
    # type: (Any) -> bool
    """So that a clone has the same strides, and is given to the same kernels."""
    torch, expected = sys.modules["torch"], 1
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout != torch.strided or tensor.is_nested:
        return False
    for stride, size in sorted(zip(tensor.stride(), tensor.shape)):
        if size > 1 and stride != expected:
            return False
        expected *= size
    return True


def generators(device):
    # type: (Any) -> list[tuple[Any, Any, Any]]
    """How to read, set and compare the state of each global generator."""
    torch, numpy = sys.modules["torch"], sys.modules.get("numpy.random")
    found = [(torch.get_rng_state, torch.set_rng_state, torch.equal), (random.getstate, random.setstate, tuple.__eq__)]
    if device.type != "cpu":
        own = getattr(torch, device.type)
        found.append((lambda: own.get_rng_state(device), lambda state: own.set_rng_state(state, device), torch.equal))
    if numpy is not None:
        found.append((numpy.get_state, numpy.set_state, lambda a, b: a[2:] == b[2:] and (a[1] == b[1]).all()))
    return found


def autocast_of(kind):
    # type: (str) -> tuple[str, Any, bool]
    torch = sys.modules["torch"]
    if hasattr(torch, "get_autocast_dtype"):
        return kind, torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)
    if kind == "cpu":
        return kind, torch.get_autocast_cpu_dtype(), torch.is_autocast_cpu_enabled()
    return "cuda", torch.get_autocast_gpu_dtype(), torch.is_autocast_enabled()


def kernel_switches():
    # type: () -> list[tuple[Any, Any]]
    """How to read and set the choice of kernels, which a script may make for its forward pass alone."""
    torch = sys.modules["torch"]
    names = [name + "_sdp" for name in ("flash", "mem_efficient", "math", "cudnn")]
    cuda = torch.backends.cuda
    found = [
        (getattr(cuda, name + "_enabled"), getattr(cuda, "enable_" + name))
        for name in names
        if hasattr(cuda, "enable_" + name)
    ]
    return found + [(torch._C._get_cudnn_enabled, torch._C._set_cudnn_enabled)]


def is_state(name):
    # type: (str) -> bool
    return name != "_modules" and "hook" not in name and name != "_non_persistent_buffers_set"


class Circumstances(object):
    """`habits` is what the block's earlier calls have shown, and learns from this one."""

    def __init__(self, modules, args, kwargs, device, habits):
        # type: (list[Any], tuple[Any, ...], dict[str, Any], Any, Any) -> None
        self.habits = habits
        self.probes = []  # type: list[tuple[Any, int, bool]]  # An input's version counter, its value, and if it was cloned.
        self.large = []  # type: list[tuple[Any, Any]]  # Large buffers and their copies, until it is seen which change.
        self.own = set()  # type: set[int]  # The copies that a second run may change.
        self.cloneable = {id(each) for each in args + tuple(kwargs.values()) if getattr(each, "requires_grad", False)}
        self.cloneable.update(map(id, args[:1]))
        self.arguments = Copier(self.keep_input)((args, kwargs))
        copy = Copier(self.keep_state)
        self.states = [
            (each, {name: copy(value) for name, value in vars(each).items() if is_state(name)}) for each in modules
        ]
        weights = [weight for each in modules for weight in each._parameters.values() if weight is not None]
        self.flags = [(weight, weight.requires_grad) for weight in weights if weight.is_leaf]
        self.random = [(read, put, same, read()) for read, put, same in generators(device)]
        self.switches = [(read, put, read()) for read, put in kernel_switches()]
        self.autocasts = [autocast_of(kind) for kind in {"cpu", device.type}]

    def keep_input(self, tensor):
        # type: (Any) -> Any
        if isinstance(tensor, sys.modules["torch"].nn.Parameter) or tensor.is_inference():
            return tensor
        kept = probe = tensor.detach()
        is_cloned = self.habits.changes_input is not False and id(tensor) in self.cloneable and is_dense(tensor)
        if is_cloned:
            kept = probe.clone()
            probe.data = probe.new_empty(0)  # It keeps the version counter, and lets the memory go.
            self.own.add(id(kept))
        self.probes.append((probe, tensor._version, is_cloned))
        return kept.requires_grad_(tensor.requires_grad)

    def keep_state(self, tensor):
        # type: (Any) -> Any
        if tensor.grad_fn is not None:  # Its graph would hold the block's previous call, and so every earlier one.
            return tensor.detach().requires_grad_()
        is_large = tensor.numel() > LARGEST_COPY
        is_weight = isinstance(tensor, sys.modules["torch"].nn.Parameter)
        if (
            tensor.requires_grad
            or (is_large and (is_weight or self.habits.changes_large is False))
            or not is_dense(tensor)
        ):
            return tensor
        kept = tensor.detach().clone()
        self.own.add(id(kept))
        if is_large:
            self.large.append((tensor, kept))
        return kept

    def after_forward(self):
        # type: () -> None
        """Lets go of what the block turned out not to change."""
        self.random = [each for each in self.random if not each[2](each[3], each[0]())]
        if self.habits.changes_large is None:
            unchanged = [
                (tensor, kept) for tensor, kept in self.large if tensor.shape == kept.shape and tensor.equal(kept)
            ]
            self.habits.changes_large = len(unchanged) < len(self.large)
            for tensor, kept in unchanged:
                kept.data = tensor
                self.own.discard(id(kept))
        self.large = []

    def are_inputs_intact(self):
        # type: () -> bool
        changed = [is_cloned for probe, version, is_cloned in self.probes if probe._version != version]
        self.habits.changes_input = bool(changed or self.habits.changes_input)
        return all(changed)

    @contextlib.contextmanager
    def restored(self):
        # type: () -> Any
        """Yields the block's arguments."""
        torch = sys.modules["torch"]
        with contextlib.ExitStack() as undo:
            undo.enter_context(torch.enable_grad())
            copy = Copier(lambda tensor: tensor.clone() if id(tensor) in self.own else tensor)
            for module, state in self.states:
                undo.callback(replace_all, vars(module), dict(vars(module)))
                fixed = {name: value for name, value in vars(module).items() if not is_state(name)}
                replace_all(vars(module), dict(fixed, **{name: copy(value) for name, value in state.items()}))
            for weight, flag in self.flags:
                if weight.requires_grad != flag:
                    undo.callback(weight.requires_grad_, not flag)
                    weight.requires_grad_(flag)
            for read, put, _, state in self.random:
                undo.callback(put, read())
                put(state)
            for read, put, is_on in self.switches:
                if read() != is_on:
                    undo.callback(put, not is_on)
                    put(is_on)
            for kind, dtype, is_on in self.autocasts:
                if is_on or autocast_of(kind)[2]:
                    undo.enter_context(torch.autocast(kind, dtype, is_on))
            yield copy(self.arguments)


def replace_all(entries, others):
    # type: (dict[str, Any], dict[str, Any]) -> None
    entries.update(others)
    for name in set(entries) - set(others):
        del entries[name]
