"""CPU mode and memory growth for TensorFlow."""

import sys

from _trainctl_patching import Call, before, find, named_after

MYPY = False
if MYPY:
    from typing import Any


def hide_gpus(tensorflow):
    # type: (Any) -> None
    """tensorflow-metal obeys no variable. TensorFlow 1 has no such plug-ins."""
    if str(getattr(tensorflow, "__version__", "")).startswith(("0.", "1.")):
        return
    config = getattr(tensorflow, "config", None)
    hide = find(config, "set_visible_devices") or find(config, "experimental.set_visible_devices")
    if hide is None:
        return
    hide([], "GPU")
    before(config, "set_soft_device_placement", lambda call: call.set("enabled", True), ["enabled"])

    # A script that found the GPU listed would make it visible again.
    context = find(sys.modules.get("tensorflow.python.eager.context"), "Context")
    original = find(context, "list_physical_devices")

    def list_physical_devices(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        return [device for device in original(*args, **kwargs) if device.device_type != "GPU"]

    if original is not None:
        context.list_physical_devices = named_after(original, list_physical_devices)


def place_softly(session):
    # type: (Any) -> None
    """Let a session run on the CPU what its graph puts on a GPU. Eager execution does so by default."""

    def change(call):
        # type: (Call) -> None
        given = call.get("config")
        if given is None and hasattr(session, "context"):
            given = getattr(session.context.context(), "config", None)  # The default, in versions that have it.
        config = session.config_pb2.ConfigProto()
        if given is not None:
            config.CopyFrom(given)
        config.allow_soft_placement = True
        config.device_count["GPU"] = 0
        config.gpu_options.visible_device_list = ""
        call.set("config", config)

    before(session.BaseSession, "__init__", change)


def grow_in_sessions_of(session_class, config_class):
    # type: (Any, Any) -> None
    def change(call):
        # type: (Call) -> None
        if call.get("config") is None:
            call.set("config", config_class())
            if session_class.__name__ == "InteractiveSession":  # Its default, which a config of ours replaces.
                call.get("config").graph_options.place_pruned_graph = True
        call.get("config").gpu_options.allow_growth = True

    before(session_class, "__init__", change, ["self", "target", "graph", "config"])


def grow_memory(tensorflow):
    # type: (Any) -> None
    """Before 1.14, TensorFlow takes memory growth only from the configuration of a session."""
    # Not getattr: later versions load their attributes lazily, and warn about these.
    members = vars(tensorflow)
    for name in ("Session", "InteractiveSession"):
        if name in members and "ConfigProto" in members:
            grow_in_sessions_of(members[name], members["ConfigProto"])
