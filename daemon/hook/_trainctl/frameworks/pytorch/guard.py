"""Finds a block that does not repeat itself, and ends the attempt before the optimiser can use its gradient.

On the CPU every repeat is compared, and exactly. Reading a GPU's result waits for the device, so there the worst
difference is gathered on the device and read now and then. It has a tolerance, since some kernels add in any order.
"""

import sys

from _trainctl import Any, check
from _trainctl.frameworks.pytorch.circumstances import is_dense
from _trainctl.observer import held, record

SAMPLE = 2048  # Elements of a tensor.
TOLERANCES = {2: 0.05, 4: 0.005}  # By the bytes of an element, as a share of the sample's largest.

excess = {}  # type: dict[Any, Any]  # For each GPU, how far its worst difference is beyond the tolerance.


def fail(block, words):
    # type: (str, str) -> None
    words = "its block %s %s" % (block, words)
    record.note("finding:unrepeatable", [1, words])
    check.end(words)


def is_telling(tensor):
    # type: (Any) -> bool
    """Not a weight or a statistic, nor a kernel's workspace, which may hold anything."""
    torch = sys.modules["torch"]
    is_weight = isinstance(tensor if tensor._base is None else tensor._base, torch.nn.Parameter)
    return type(tensor) is torch.Tensor and tensor.dim() > 1 and tensor.dtype != torch.uint8 and not is_weight


def sample_of(tensor):
    # type: (Any) -> Any
    if not is_dense(tensor) or not tensor.numel() or tensor.is_complex():
        return None
    stride = tensor.numel() // SAMPLE | 1
    return tensor.detach().as_strided([tensor.numel() // stride], [stride]).clone()


def compare(block, first, second):
    # type: (str, Any, Any) -> None
    if first is None or second is None:
        return
    if first.shape != second.shape or first.dtype != second.dtype:
        fail(block, "gave tensors of another shape when it ran again")
    if first.device.type == "cpu":
        if not first.equal(second) and not bool(((first == second) | ((first != first) & (second != second))).all()):
            fail(block, "gave other numbers when it ran again")
        return
    tolerance = TOLERANCES.get(first.element_size(), 1e-6) if first.is_floating_point() else 1e-6
    first, second = (each.float().nan_to_num(0, 0, 0) for each in (first, second))
    beyond = (first - second).abs().max() - tolerance * first.abs().max()
    excess[first.device] = beyond.maximum(excess.get(first.device, beyond))


def read_devices():
    # type: () -> None
    if any(float(each) > 0 for each in excess.values()):
        fail("on the GPU", "gave other numbers when it ran again")
    excess.clear()


def outside_state(modules):
    # type: (list[Any]) -> dict[str, Any]
    """The numbers and the lengths of the lists that the user's code in these modules can reach outside them."""
    found = {}  # type: dict[str, Any]

    def add(name, value, depth=0):
        # type: (str, Any, int) -> None
        if type(value) in (int, float):
            found[name] = repr(value)
        elif isinstance(value, (list, dict)):
            found[name] = len(value)
            for key, each in list(value.items() if isinstance(value, dict) else enumerate(value))[: 0 if depth else 32]:
                add("%s[%r]" % (name, key), each, depth + 1)

    for cls in {cls for module in modules for cls in type(module).__mro__}:
        for name, member in list(vars(cls).items()):
            code = getattr(member, "__code__", None)
            if code is None and not name.startswith("__"):
                add("%s.%s" % (cls.__name__, name), member)
            elif code is not None and held.is_users(member.__globals__):
                for key in code.co_names:
                    add(key, member.__globals__.get(key))
                for key, cell in zip(code.co_freevars, member.__closure__ or ()):
                    add(key, None if "empty" in repr(cell)[-8:] else cell.cell_contents)
    return found
