"""CPU mode for MXNet."""

from _trainctl.patching import Call, on_call


@on_call("cpu_mode", "mxnet.context", "Context.__init__")
def use_cpu(call):
    # type: (Call) -> None
    """mx.gpu(n) becomes mx.cpu(n): contexts that a script splits its batch among must stay distinct."""
    if str(call.get("device_type")) in ("gpu", "cpu_pinned"):
        call.set("device_type", "cpu")
