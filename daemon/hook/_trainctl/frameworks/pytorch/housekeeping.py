"""CPU mode for PyTorch: harmless answers to the calls in torch.cuda and torch.mps that scripts make unasked."""

import collections
import os
import time

from _trainctl import Any, on_import
from _trainctl.patching import answer, find, replace

NOTHING = """
    init set_device set_device_index set_device_idx synchronize empty_cache ipc_collect set_stream set_sync_debug_mode
    set_per_process_memory_fraction reset_peak_memory_stats reset_accumulated_memory_stats reset_max_memory_allocated
    reset_max_memory_cached set_rng_state set_rng_state_all manual_seed manual_seed_all seed seed_all
"""
ZERO = """
    device_count current_device current_device_index current_device_idx memory_allocated max_memory_allocated
    memory_reserved max_memory_reserved memory_cached max_memory_cached current_allocated_memory
    driver_allocated_memory utilization memory_usage device_memory_used temperature power_draw clock_rate
"""

clock = getattr(time, "perf_counter", time.time)


def host_memory():
    # type: () -> int
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Properties(object):
    name = gcnArchName = "CPU"
    major = minor = 0  # Too old for any kernel that a script might choose by compute capability.
    multi_processor_count = 1

    def __init__(self):
        # type: () -> None
        self.total_memory = host_memory()

    def __repr__(self):
        # type: () -> str
        return "CPU (%d MB)" % (self.total_memory >> 20)


class Scope(object):
    """Any context in which work goes to some GPU or stream."""

    def __init__(self, *args, **kwargs):
        # type: (*Any, **Any) -> None
        pass

    def __enter__(self):
        # type: () -> Any
        return self

    def __exit__(self, *error):
        # type: (*Any) -> None
        pass


class Finished(object):
    """On the CPU, work is done by the time its call returns."""

    def query(self):
        # type: () -> bool
        return True

    def synchronize(self, *args, **kwargs):
        # type: (*Any, **Any) -> None
        pass

    wait = wait_event = wait_stream = synchronize


class Event(Finished):
    def __init__(self, *args, **kwargs):
        # type: (*Any, **Any) -> None
        self.record()

    def record(self, stream=None):
        # type: (Any) -> None
        self._time = clock()

    def elapsed_time(self, end_event):
        # type: (Event) -> float
        return (end_event._time - self._time) * 1000


class Stream(Finished, Scope):
    cuda_stream = stream_id = device_index = priority = 0
    device = "cpu"

    def record_event(self, event=None):
        # type: (Any) -> Any
        event = event or Event()
        event.record()
        return event

    def __eq__(self, other):
        # type: (object) -> bool
        return self is other

    __hash__ = object.__hash__


def replace_class(module, name, cls):
    # type: (Any, str, Any) -> None
    original = getattr(module, name, None)
    if isinstance(original, type):
        # torch.compile, in PyTorch 2.2 to 2.5, insists on these two bases.
        bases = tuple(base for base in original.__mro__ if base.__name__ in ("_EventBase", "_StreamBase"))
        setattr(module, name, type(name, (cls,) + bases, {"__module__": module.__name__}))


@on_import("cpu_mode", "torch")
def answer_for_gpus(torch):
    # type: (Any) -> None
    if not hasattr(torch, "Tensor"):
        return
    stream = Stream()
    for path in ("cuda", "cuda.memory", "cuda.random", "mps", "accelerator"):
        module = find(torch, path)
        answer(module, NOTHING)
        answer(module, ZERO, lambda: 0)
        # The real functions can ask NVML about GPUs that the script has named in os.environ.
        answer(module, "is_available is_current_stream_capturing can_device_access_peer", lambda: False)
        # A script without bfloat16 usually takes float16, which suits a CPU even less.
        answer(module, "is_bf16_supported", lambda: True)
        answer(module, "get_device_name", lambda: Properties.name)
        answer(module, "get_device_properties", Properties)
        answer(module, "memory_stats", lambda: collections.defaultdict(int))
        answer(module, "memory_summary list_gpu_processes", str)
        answer(module, "memory_snapshot", list)
        answer(module, "mem_get_info get_memory_info", lambda: (host_memory(), host_memory()))
        answer(module, "recommended_max_memory", host_memory)
        answer(module, "get_rng_state", torch.get_rng_state)
        answer(module, "initial_seed", torch.initial_seed)
        answer(module, "current_stream default_stream", lambda: stream)
        answer(module, "stream", Scope)
        for name in ("device", "device_of", "device_index"):
            replace_class(module, name, Scope)
        replace_class(module, "Event", Event)
        replace_class(module, "Stream", Stream)
    answer(torch.cuda, "get_device_capability", lambda: (Properties.major, Properties.minor))
    answer(find(torch, "cuda.memory"), "_record_memory_history _dump_snapshot")
    answer(find(torch, "cuda.nvtx"), "range_push range_pop range_start range_end mark", lambda: 0)
    answer(find(torch, "cuda.profiler"), "start stop")
    replace(find(torch, "cuda.profiler"), "profile", Scope)
