"""The tasks for TensorFlow: CPU mode, memory growth, noting saves, and the cap of TRAINCTL_GPU_MEMORY bytes.

A process has one allocator for each GPU, sized by whichever configuration first makes devices. So every configuration
is capped, just as it leaves Python: after tf.config's own way to set a limit, set_memory_growth would raise.
"""

import collections
import os
import sys

from _trainctl import Any, attempt, on_import
from _trainctl.files import follow, note_write
from _trainctl.files.folder import path_of
from _trainctl.patching import Call, after, answer, before, find, on_call, positional_names

CONFIGS = "tensorflow.core.protobuf.config_pb2"
CONTEXT = "tensorflow.python.eager.context"
SESSION = "tensorflow.python.client.session"


def copy_of(given):
    # type: (Any) -> Any
    """A ConfigProto that the script does not hold, and that a patch may therefore change."""
    config = sys.modules[CONFIGS].ConfigProto()
    if given is not None:
        config.CopyFrom(given)
    return config


@on_import("cpu_mode", "tensorflow")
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

    def unlist_gpus(call):  # A script that found a GPU listed would make that GPU visible again.
        # type: (Call) -> None
        call.result = [device for device in call.result if device.device_type != "GPU"]

    after(find(sys.modules.get(CONTEXT), "Context"), "list_physical_devices", unlist_gpus)


@on_call("cpu_mode", SESSION, "BaseSession.__init__")
def place_softly(call):
    # type: (Call) -> None
    """Let a session run on the CPU what its graph puts on a GPU. Eager execution does so by default."""
    given, session = call.get("config"), sys.modules[SESSION]
    if given is None and hasattr(session, "context"):
        given = getattr(session.context.context(), "config", None)  # Newer versions default to this configuration.
    config = copy_of(given)
    config.allow_soft_placement = True
    config.device_count["GPU"] = 0
    config.gpu_options.visible_device_list = ""
    call.set("config", config)


@on_import("memory_growth", "tensorflow")
def grow_memory(tensorflow):
    # type: (Any) -> None
    """Before 1.14, TensorFlow takes memory growth only from the configuration of a session."""
    members = vars(tensorflow)  # Not getattr: later versions load attributes lazily, and warn about the old names.

    def allow_growth(call):
        # type: (Call) -> None
        if call.get("config") is None:
            call.set("config", members["ConfigProto"]())
            if isinstance(call.args[0], members.get("InteractiveSession", ())):  # Keep that class's default.
                call.get("config").graph_options.place_pruned_graph = True
        call.get("config").gpu_options.allow_growth = True

    for name in ("Session", "InteractiveSession") if "ConfigProto" in members else ():
        before(members.get(name), "__init__", allow_growth, ["self", "target", "graph", "config"])


@on_import("files", "tensorflow.python.checkpoint.checkpoint")
def watch_saves(checkpoint):
    # type: (Any) -> None
    def note_files(call):
        # type: (Call) -> None
        prefix = path_of(call.get("file_prefix"))
        folder, start = os.path.split(os.path.abspath(prefix or b""))
        for name in os.listdir(folder) if prefix and os.path.isdir(folder) else []:
            if name.startswith(start + b"."):
                note_write(os.path.join(folder, name))

    follow(checkpoint.TrackableSaver, "save", note_files, ["self", "file_prefix"])


def within_cap(sizes):
    # type: (list[float]) -> list[float]
    """The sizes of one GPU's logical devices, in MiB. With no sizes, the GPU is a single device."""
    most = int(os.environ["TRAINCTL_GPU_MEMORY"]) >> 20
    if sum(sizes) <= most:
        return sizes or [most]
    return [size * most // sum(sizes) for size in sizes]


def limit(options):
    # type: (Any) -> None
    gpus = find(options, "experimental.virtual_devices")
    asked = options.per_process_gpu_memory_fraction
    if gpus:  # TensorFlow refuses a fraction beside virtual devices.
        for gpu in gpus:
            gpu.memory_limit_mb[:] = within_cap(list(gpu.memory_limit_mb))
    elif "TRAINCTL_GPU_FRACTION" in os.environ:
        most = float(os.environ["TRAINCTL_GPU_FRACTION"])
        options.per_process_gpu_memory_fraction = min(asked or most, most)
    elif gpus is not None and options.visible_device_list and not asked:
        for _ in options.visible_device_list.split(","):  # TensorFlow found cards that trainctl did not find.
            gpus.add(memory_limit_mb=within_cap([]))


def cap(config):
    # type: (Any) -> Any
    limit(config.gpu_options)
    if hasattr(config, "pluggable_device_options") and config.HasField("pluggable_device_options"):
        limit(config.pluggable_device_options)  # For tensorflow-metal.
    return config


@on_import("cap", CONTEXT)
def cap_eager(context):
    # type: (Any) -> None
    original = find(context, "Context.config")
    if not isinstance(original, property):
        return

    def config(self):
        # type: (Any) -> Any
        made = original.__get__(self)  # The property makes a new ConfigProto each time.
        attempt("tensorflow", cap, made)
        return made

    context.Context.config = original.getter(config)


@on_call("cap", SESSION, "BaseSession.__init__")
def cap_session(call):
    # type: (Call) -> None
    # In versions with an eager configuration, that configuration is a session's default, and is capped already.
    if call.get("config") is not None or find(sys.modules[SESSION], "context.Context.config") is None:
        call.set("config", cap(copy_of(call.get("config"))))


@on_import("cap", "tensorflow.python.client.device_lib")
def cap_listing(device_lib):
    # type: (Any) -> None
    """list_local_devices, and so tf.test.is_gpu_available, makes the devices in order to list them."""
    takes_config = "session_config" in positional_names(device_lib.list_local_devices)

    def change(call):
        # type: (Call) -> None
        if takes_config:
            call.set("session_config", cap(copy_of(call.get("session_config"))))
        else:
            sys.modules[SESSION].Session().close()  # The capped session makes the devices first.

    before(device_lib, "list_local_devices", change)


@on_call("cap", "tensorflow.python.training.server_lib", "_make_server_def", after)
def cap_server(call):
    # type: (Call) -> None
    cap(call.result.default_session_config)


@on_import("cap", "tensorflow")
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
