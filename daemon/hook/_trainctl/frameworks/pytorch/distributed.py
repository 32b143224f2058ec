"""CPU mode for PyTorch: the same processes, talking through gloo in place of NCCL."""

from _trainctl import Any, Callable, on_import
from _trainctl.patching import Call, before, find, named_after, replace


def use_gloo(call):
    # type: (Call) -> None
    backend = str(call.get("backend")).lower()
    if "nccl" in backend or "cuda" in backend:
        call.set("backend", "gloo")
        call.clear("pg_options")
    call.clear("device_id")


def start_with_gloo(call):
    # type: (Call) -> None
    if call.get("backend") is None:  # The default follows the build, not what is available.
        call.set("backend", "gloo")
    use_gloo(call)


def refuse_no_processes(multiprocessing):
    # type: (Any) -> None
    """With one process for each GPU, a script would train nothing and yet succeed."""
    original = multiprocessing.spawn

    def spawn(fn, args=(), nprocs=1, *more, **options):
        # type: (Any, Any, int, *Any, **Any) -> Any
        if nprocs == 0:
            raise RuntimeError("trainctl: the script starts one process for each GPU, and CPU mode has no GPUs")
        return original(fn, args, nprocs, *more, **options)

    multiprocessing.spawn = named_after(original, spawn)


@on_import("cpu_mode", "torch")
def distribute_on_cpu(torch):
    # type: (Any) -> None
    changes = {
        "init_process_group": start_with_gloo,
        "new_group": use_gloo,
        "barrier": lambda call: call.clear("device_ids"),
    }  # type: dict[str, Callable[[Call], None]]
    inner = find(torch, "distributed.distributed_c10d")
    for name, change in changes.items():
        if hasattr(inner, name):
            before(inner, name, change)
            replace(torch.distributed, name, getattr(inner, name))

    # DataParallel needs nothing: without a GPU that class just calls the wrapped module.
    parallel = find(torch, "nn.parallel.DistributedDataParallel")
    before(parallel, "__init__", lambda call: call.clear("device_ids", "output_device"))
    # SyncBatchNorm has no CPU kernel, so each process keeps its own statistics.
    replace(
        find(torch, "nn.SyncBatchNorm"),
        "convert_sync_batchnorm",
        classmethod(lambda cls, module, process_group=None: module),
    )
    if callable(find(torch, "multiprocessing.spawn")):
        refuse_no_processes(torch.multiprocessing)
