"""Someone else's process: holds this many bytes of the first visible card until its input ends."""

import ctypes
import sys

from common import call, devices

context, address = ctypes.c_void_p(), ctypes.c_uint64()
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), devices()[0])
call("cuCtxSetCurrent", context)
call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(int(sys.argv[1])))
print("holding", flush=True)
sys.stdin.read()
