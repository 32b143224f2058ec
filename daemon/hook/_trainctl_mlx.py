"""CPU mode for MLX, which obeys no variable."""

from _trainctl_patching import answer, before, find

MYPY = False
if MYPY:
    from typing import Any


def use_cpu(core):
    # type: (Any) -> None
    core.set_default_device(core.cpu)
    before(core, "set_default_device", lambda call: call.set("device", core.cpu), ["device"])
    core.gpu = core.cpu  # For stream=mx.gpu, mx.stream(mx.gpu) and mx.Device(mx.gpu).
    for backend in ("metal", "cuda"):  # Libraries ask these before they use a kernel of their own.
        answer(find(core, backend), "is_available", lambda: False)
