"""CPU mode, and the files and rereads tasks, for safetensors."""

from _trainctl import Any, load, on_import
from _trainctl.files import follow_writer
from _trainctl.patching import Call, before


def device_to_cpu(call):
    # type: (Call) -> None
    if isinstance(call.get("device"), int) or str(call.get("device")).startswith(("cuda", "mps")):
        call.set("device", "cpu")


@on_import("cpu_mode", "safetensors")
def load_onto_cpu(safetensors):
    # type: (Any) -> None
    before(safetensors, "safe_open", device_to_cpu, ["filename", "framework", "device"])


@on_import("files", "safetensors")
def watch_saves(safetensors):
    # type: (Any) -> None
    follow_writer(safetensors, "serialize_file", ["data", "filename"])


@on_import("rereads", "safetensors")
def watch_reads(safetensors):
    # type: (Any) -> None
    before(
        safetensors, "safe_open", lambda call: load("observer.rereads").note_read(call.get("filename")), ["filename"]
    )
