"""CPU mode for MXNet."""

from _trainctl_patching import Call, before

MYPY = False
if MYPY:
    from typing import Any


def use_cpu(context):
    # type: (Any) -> None
    """mx.gpu(n) becomes mx.cpu(n): contexts that a script splits its batch among must stay distinct."""

    def change(call):
        # type: (Call) -> None
        if str(call.get("device_type")) in ("gpu", "cpu_pinned"):
            call.set("device_type", "cpu")

    before(context.Context, "__init__", change)
