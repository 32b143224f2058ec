"""Caps what TensorFlow's allocator takes of each GPU at TRAINCTL_GPU_MEMORY bytes.

A process has one allocator for each GPU, sized by whichever configuration first makes devices, so all are capped.
That is done as they leave Python: after tf.config's own way to set a limit, set_memory_growth would raise.
"""

import collections
import os
import sys

from _trainctl_patching import Call, after, answer, attempt, before, find, named_after, positional_names

MYPY = False
if MYPY:
    from typing import Any, List

CONFIGS = "tensorflow.core.protobuf.config_pb2"


def within_cap(sizes):
    # type: (List[float]) -> List[float]
    """The sizes of one GPU's logical devices, in MiB. With none, the GPU is a single device."""
    most = int(os.environ["TRAINCTL_GPU_MEMORY"]) >> 20
    if sum(sizes) <= most:
        return sizes or [most]
    return [size * most // sum(sizes) for size in sizes]


def limit(options):
    # type: (Any) -> None
    gpus = find(options, "experimental.virtual_devices")
    asked = options.per_process_gpu_memory_fraction
    if gpus:  # TensorFlow refuses a fraction beside these.
        for gpu in gpus:
            gpu.memory_limit_mb[:] = within_cap(list(gpu.memory_limit_mb))
    elif "TRAINCTL_GPU_FRACTION" in os.environ:
        most = float(os.environ["TRAINCTL_GPU_FRACTION"])
        options.per_process_gpu_memory_fraction = min(asked or most, most)
    elif (
        gpus is not None and options.visible_device_list and not asked
    ):  # TensorFlow found cards that trainctl did not.
        for _ in options.visible_device_list.split(","):
            gpus.add(memory_limit_mb=within_cap([]))


def cap(config):
    # type: (Any) -> None
    limit(config.gpu_options)
    if hasattr(config, "pluggable_device_options") and config.HasField("pluggable_device_options"):
        limit(config.pluggable_device_options)  # For tensorflow-metal.


def capped_copy(given):
    # type: (Any) -> Any
    config = sys.modules[CONFIGS].ConfigProto()
    if given is not None:
        config.CopyFrom(given)
    cap(config)
    return config


def cap_eager(context):
    # type: (Any) -> None
    original = find(context, "Context.config")
    if not isinstance(original, property):
        return

    def config(self):
        # type: (Any) -> Any
        made = original.__get__(self)  # A new one each time.
        attempt("tensorflow", cap, made)
        return made

    context.Context.config = original.getter(config)


def cap_sessions(session):
    # type: (Any) -> None
    def change(call):
        # type: (Call) -> None
        # In versions that have it, the default is the eager configuration, which has the cap.
        if call.get("config") is not None or find(session, "context.Context.config") is None:
            call.set("config", capped_copy(call.get("config")))

    before(session.BaseSession, "__init__", change)


def cap_listing(device_lib):
    # type: (Any) -> None
    """list_local_devices, and so tf.test.is_gpu_available, makes the devices that it lists."""
    original = device_lib.list_local_devices

    def change(call):
        # type: (Call) -> None
        call.set("session_config", capped_copy(call.get("session_config")))

    def list_after_a_session():
        # type: () -> Any
        attempt("tensorflow", lambda: sys.modules["tensorflow.python.client.session"].Session().close())
        return original()

    if "session_config" in positional_names(original):
        before(device_lib, "list_local_devices", change)
    else:
        device_lib.list_local_devices = named_after(original, list_after_a_session)


def cap_servers(server_lib):
    # type: (Any) -> None
    after(server_lib, "_make_server_def", lambda server: cap(server.default_session_config))


def cap_publicly(tensorflow):
    # type: (Any) -> None
    """For a build without the modules that the functions above patch."""
    config = None if CONFIGS in sys.modules else getattr(tensorflow, "config", None)  # type: Any
    if not hasattr(config, "set_logical_device_configuration"):
        return
    plain = collections.namedtuple("plain", "memory_limit")
    logical_device = getattr(config, "LogicalDeviceConfiguration", plain)
    gpus = config.list_physical_devices("GPU")

    def lower(call):
        # type: (Call) -> None
        if call.get("device") in gpus:
            sizes = [each.memory_limit for each in call.get("logical_devices")]
            if within_cap(sizes) != sizes:
                call.set("logical_devices", [logical_device(memory_limit=size) for size in within_cap(sizes)])

    before(config, "set_logical_device_configuration", lower, ["device", "logical_devices"])
    for gpu in gpus:
        config.set_logical_device_configuration(gpu, [])
    answer(find(config, "experimental"), "set_memory_growth")
