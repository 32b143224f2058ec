"""The files task for PyTorch, whose native code writes checkpoints without Python's `open`."""

from _trainctl import Any, on_import
from _trainctl.files import follow_writer


@on_import("files", "torch.serialization")
def watch_saves(serialization):
    # type: (Any) -> None
    follow_writer(serialization, "save", ["obj", "f"])


@on_import("files", "torch.jit._script")
def watch_torchscript(script):
    # type: (Any) -> None
    for owner in (script.ScriptFunction, script.RecursiveScriptModule):
        follow_writer(owner, "save", ["self", "f"])
