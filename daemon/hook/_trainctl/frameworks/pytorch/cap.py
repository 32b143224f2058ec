"""Caps what PyTorch's allocator takes of each GPU at TRAINCTL_GPU_MEMORY bytes."""

import os

from _trainctl import Any, attempt, on_import
from _trainctl.patching import Call, adjusted, after, before, find, replace

GETTER = "get_per_process_memory_fraction"
SETTER = "set_per_process_memory_fraction"
USUAL_MPS_RATIO = 1.7


def share_of(total):
    # type: (Any) -> float
    return float(os.environ["TRAINCTL_GPU_MEMORY"]) / total if total else float(os.environ["TRAINCTL_GPU_FRACTION"])


def devices_in_use(count):
    # type: (int) -> list[int]
    """A rank caps only its own device: older versions make a context, of hundreds of MiB, on each capped device."""
    rank = os.environ.get("LOCAL_RANK", "")
    ranks = os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("WORLD_SIZE", "")
    if rank.isdigit() and ranks.isdigit() and int(ranks) >= count > 0:
        return [int(rank) % count]
    return list(range(count))


@on_import("cap", "torch")
def cap_cuda(torch):
    # type: (Any) -> None
    """torch.cuda drives ROCm's cards too."""
    cuda = getattr(torch, "cuda", None)  # type: Any
    if cuda is None:
        return
    set_fraction = getattr(cuda, SETTER, None)  # type: Any
    capped = set()  # type: set[int]

    def current():
        # type: () -> Any
        return cuda.current_device() if hasattr(cuda, "current_device") else 0

    def share(device):
        # type: (Any) -> float
        return min(share_of(getattr(cuda.get_device_properties(device), "total_memory", None)), 1.0)

    def cap(device):
        # type: (int) -> None
        if set_fraction is None:
            raise RuntimeError("PyTorch before 1.8 cannot be held to `gpu_memory`")
        # PYTORCH_CUDA_ALLOC_CONF may have set a lower fraction.
        present = getattr(cuda, GETTER)(device) if hasattr(cuda, GETTER) else None
        set_fraction(min(share(device), present or 1.0), device)
        capped.add(device)

    def cap_all():
        # type: () -> None
        first = current()
        try:
            for device in devices_in_use(cuda.device_count()):
                cap(device)
        finally:
            # Older versions leave the capped device current. Since CUDA 12, set_device would make a context.
            if current() != first:
                (getattr(cuda, "_maybe_exchange_device", None) or cuda.set_device)(first)

    def cap_chosen(call):
        # type: (Call) -> None
        if capped and current() not in capped:
            cap(current())

    def lower(call):
        # type: (Call) -> None
        device = call.get("device")
        most = share(current() if device is None else device)
        if most < call.get("fraction") <= 1:
            call.set("fraction", most)

    if set_fraction is not None:
        lowered = adjusted(set_fraction, lower, ["fraction", "device"])
        for module in (cuda, find(cuda, "memory")):
            replace(module, SETTER, lowered)
    if "LOCAL_RANK" in os.environ:
        after(cuda, "set_device", cap_chosen)
    if hasattr(cuda, "_lazy_call"):  # The job itself must initialise CUDA: no later fork can use the GPU.
        cuda._lazy_call(lambda: attempt("torch", cap_all))
    elif hasattr(cuda, "is_available") and cuda.is_available():
        cap_all()


@on_import("cap", "torch")
def cap_mps(torch):
    # type: (Any) -> None
    """MPS is capped at import: nothing tells Python of the first use, and a Mac spawns children rather than forking."""
    is_available = find(torch, "backends.mps.is_available") or find(torch, "mps.is_available")
    if is_available is None or not is_available():
        return
    mps = getattr(torch, "mps", None) or __import__("torch.mps").mps  # PyTorch 2.0 does not import torch.mps.
    most = share_of(mps.recommended_max_memory() if hasattr(mps, "recommended_max_memory") else None)

    def lower(call):
        # type: (Call) -> None
        if most < (call.get("fraction") or 2.0) <= 2:  # 0 means no limit.
            call.set("fraction", most)

    before(mps, SETTER, lower, ["fraction"])
    getattr(mps, SETTER)(float(os.environ.get("PYTORCH_MPS_HIGH_WATERMARK_RATIO") or USUAL_MPS_RATIO))
