"""CPU mode for MLX, which obeys no variable."""

from _trainctl import Any, on_import
from _trainctl.patching import answer, before, find


@on_import("cpu_mode", "mlx.core")
def use_cpu(core):
    # type: (Any) -> None
    core.set_default_device(core.cpu)
    before(core, "set_default_device", lambda call: call.set("device", core.cpu), ["device"])
    core.gpu = core.cpu  # For stream=mx.gpu, mx.stream(mx.gpu) and mx.Device(mx.gpu).
    for backend in ("metal", "cuda"):  # Libraries ask these backends before they use a kernel of their own.
        answer(find(core, backend), "is_available", lambda: False)
