"""The files and rereads tasks for h5py, through which Keras saves."""

from _trainctl import Any, load, on_import
from _trainctl.files import note_write
from _trainctl.files.folder import safely
from _trainctl.patching import Call, on_call


@on_import("files", "h5py._hl.files")
def watch_saves(files):
    # type: (Any) -> None
    original = files.File.close

    def close(self):
        # type: (Any) -> None
        written = []  # type: list[str]
        safely(lambda: written.extend([self.filename] if self and self.mode != "r" else []))
        original(self)
        for path in written:
            safely(note_write, path)

    files.File.close = close


@on_call("rereads", "h5py._hl.files", "File.__init__")
def watch_reads(call):
    # type: (Call) -> None
    if call.get("mode") != "w":
        load("observer.rereads").note_read(call.get("name"))
