"""For the scripts beside this one: the CUDA driver itself, and a word with the test."""

import ctypes
import json
import os
import time
import uuid

NO_DEVICE = 100


def call(function, *arguments):
    status = getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments)
    if status != 0:
        raise RuntimeError(f"{function} returned {status}")


def devices():
    """The driver's handles of the cards that this process can see. Asking makes no context."""
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        return []
    if status == NO_DEVICE:
        return []
    count = ctypes.c_int()
    call("cuDeviceGetCount", ctypes.byref(count))
    handles = [ctypes.c_int() for _ in range(count.value)]
    for index, handle in enumerate(handles):
        call("cuDeviceGet", ctypes.byref(handle), index)
    return handles


def uuid_of(device):
    raw = ctypes.create_string_buffer(16)
    call("cuDeviceGetUuid", raw, device)
    return f"GPU-{uuid.UUID(bytes=raw.raw)}"


def has_context(device):
    flags, active = ctypes.c_uint(), ctypes.c_int()
    call("cuDevicePrimaryCtxGetState", device, ctypes.byref(flags), ctypes.byref(active))
    return bool(active.value)


def report(**facts):
    visible = devices()
    facts.update(visible=[uuid_of(each) for each in visible], contexts=sum(map(has_context, visible)))
    print("\nreport", json.dumps(facts), flush=True)


def wait_for(gate):
    """Until the test makes this file, if one is named."""
    if gate:
        print("at the gate", flush=True)
        while not os.path.exists(gate):
            time.sleep(0.02)
