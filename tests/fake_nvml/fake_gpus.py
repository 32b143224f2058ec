"""Fake NVIDIA GPUs: `FakeGpus` for a test to set them up, and `allocate` for its jobs to take their memory.

state.hpp describes the files, and lists the keys that the methods here take.
"""

import contextlib
import fcntl
import os
import time
import uuid
from pathlib import Path

MIB = 1 << 20
GIB = 1 << 30
LIBRARY = "libnvidia-ml.so.1"


class OutOfMemoryError(RuntimeError):
    __module__ = "torch"  # So that a traceback ends as PyTorch's does.


class FakeGpus:
    """Keeps its state in `folder`. `library` is the folder that the fake libnvidia-ml.so.1 was built into."""

    def __init__(self, folder, library):
        self.folder = Path(folder).resolve()
        for name in ("cards", "allocations", "deaths"):
            (self.folder / name).mkdir(parents=True)
        # Loaded through this link, the library finds its state in a daemon that has kept only LD_LIBRARY_PATH.
        (self.folder / LIBRARY).symlink_to((Path(library) / LIBRARY).resolve(strict=True))

    @property
    def env(self):
        """For the daemon, and for the commands that submit jobs, which can then import this module."""
        paths = {"LD_LIBRARY_PATH": self.folder, "PYTHONPATH": Path(__file__).resolve().parent}
        env = {name: ":".join(filter(None, [str(path), os.environ.get(name)])) for name, path in paths.items()}
        return {**env, "FAKE_NVML": str(self.folder)}

    def set_driver(self, **keys):
        """None takes a key away."""
        _update(self.folder / "driver", keys)

    def add_card(self, total=16 * GIB, model="Fake GPU", **keys):
        """Returns its UUID."""
        index = sum(path.name.isdigit() for path in _files(self.folder / "cards"))
        return self._add(str(index), "GPU", {"total": total, "model": model, **keys})

    def add_instance(self, card, total, model="Fake GPU MIG", **keys):
        """Puts the card in MIG mode, and returns the new instance's UUID."""
        parent = _device_file(self.folder, card)
        slot = len(list(parent.parent.glob(f"{parent.name}.[0-9]")))
        instance = self._add(f"{parent.name}.{slot}", "MIG", {"total": total, "model": model, **keys})
        self.set_card(card, mig=True)
        return instance

    def set_card(self, card, **keys):
        """`card` is a UUID or an index, here as elsewhere. None takes a key away."""
        _update(_device_file(self.folder, card), keys)

    def hold(self, card, size, pid=None, **keys):
        """Gives memory to a process, by default this one, whether or not it fits. Returns what `release` takes."""
        with _locked(self.folder):
            return _hold(self.folder, _read(_device_file(self.folder, card))["uuid"], size, pid or os.getpid(), keys)

    def release(self, allocation):
        free([allocation])

    def holders(self, card):
        """Bytes by pid."""
        with _locked(self.folder):
            return _holders(self.folder, _read(_device_file(self.folder, card))["uuid"])

    def _add(self, name, kind, keys):
        keys = {"uuid": f"{kind}-{uuid.uuid5(uuid.NAMESPACE_OID, name)}", **keys}
        _update(self.folder / "cards" / name, keys)
        return keys["uuid"]


def allocate(size, linger=0):
    """Takes `size` bytes on each visible card until this process ends, or fails as PyTorch would and takes none.

    Returns what `free` takes. The memory outlasts the process by `linger` seconds.
    """
    folder = Path(os.environ["FAKE_NVML"])
    with _locked(folder):
        cards = visible_cards()
        if not cards:
            raise RuntimeError("No CUDA GPUs are available")
        for number, card in enumerate(cards):
            _check(number, card, _holders(folder, card["uuid"]), size)
        return [_hold(folder, card["uuid"], size, os.getpid(), {"linger": linger}) for card in cards]


def free(allocations):
    for path in allocations:
        path.unlink(missing_ok=True)


def visible_cards():
    """The keys of each card that CUDA would show. It reads CUDA_VISIBLE_DEVICES up to the first name of no card."""
    folder = Path(os.environ["FAKE_NVML"])
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = []
    with contextlib.suppress(LookupError):
        for name in range(len(_files(folder / "cards"))) if names is None else names.split(","):
            cards.append(_read(_device_file(folder, name)))
    return cards


def _check(number, card, holders, size):
    mine = holders.get(os.getpid(), 0)
    mode = int(card.get("compute_mode", 0))
    if int(card.get("lost", 0)):
        raise RuntimeError("CUDA error: unspecified launch failure")
    if mode == 2 or (mode != 0 and set(holders) - {os.getpid()}):
        raise RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable")
    if int(card.get("ecc_errors", 0)):
        raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
    total = int(card["total"]) - int(card.get("reserved", 0))
    left = max(total - sum(holders.values()), 0)
    if size <= left:
        return
    # Each process is listed once it has a context, which this one has by now.
    users = "".join(
        f"{'Including non-PyTorch memory, this process' if pid == os.getpid() else f'Process {pid}'} "
        f"has {_size(held)} memory in use. "
        for pid, held in sorted({**holders, os.getpid(): mine}.items())
    )
    raise OutOfMemoryError(
        f"CUDA out of memory. Tried to allocate {_size(size)}. GPU {number} has a total capacity of {_size(total)} "
        f"of which {_size(left)} is free. {users}Of the allocated memory {_size(mine)} is allocated by PyTorch, "
        "and 0 bytes is reserved by PyTorch but unallocated. If reserved but unallocated memory is large try setting "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation.  See documentation for Memory "
        "Management  (https://pytorch.org/docs/stable/notes/cuda.html#environment-variables)"
    )


def _size(size):
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (1024, "KiB")):
        if size > unit:
            return f"{size / unit:.2f} {name}"
    return f"{size} bytes"


@contextlib.contextmanager
def _locked(folder):
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _files(folder):
    return sorted(path for path in folder.iterdir() if path.suffix != ".new")


def _read(path):
    try:
        return dict(line.split("=", 1) for line in path.read_text().splitlines() if "=" in line)
    except FileNotFoundError:
        return {}


def _update(path, keys):
    """In one step, since the library takes no lock."""
    merged = {**_read(path), **{key: int(value) if isinstance(value, bool) else value for key, value in keys.items()}}
    draft = path.with_name(path.name + ".new")
    draft.write_text("".join(f"{key}={value}\n" for key, value in merged.items() if value is not None))
    draft.replace(path)


def _device_file(folder, card):
    name = str(card).strip()
    for path in _files(folder / "cards"):
        if path.name == name or (name[:4] in ("GPU-", "MIG-") and _read(path)["uuid"].startswith(name)):
            return path
    raise LookupError(f"there is no card {card}")


def _hold(folder, card, size, pid, keys):
    path = folder / "allocations" / f"{pid}-{uuid.uuid4().hex}"
    _update(path, {"card": card, "pid": pid, "bytes": int(size), **keys})
    return path


def _holders(folder, card):
    holders = {}
    for path in _files(folder / "allocations"):
        allocation = _read(path)
        if allocation.get("card") == card and _is_held(allocation, folder / "deaths" / path.name):
            pid = int(allocation["pid"])
            holders[pid] = holders.get(pid, 0) + int(allocation["bytes"])
    return holders


def _is_held(allocation, death):
    if not death.exists():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{allocation['pid']}/stat").read_bytes().rpartition(b") ")[2][:1] not in b"ZX":
                return True
        death.touch()
    linger = float(allocation.get("linger", 0))
    return linger > 0 and time.time() - death.stat().st_mtime < linger
