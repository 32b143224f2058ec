"""Gives glibc a heap of a fixed size.

After main memory ran out, the daemon has glibc map each large tensor by itself and unmap it when it is freed. That holds
the least, but the page faults can triple a step's time. glibc uses free heap before it maps, so a heap that is made
once and never shrinks takes most tensors at no cost, and cannot grow.
"""

import os
import sys

from _trainctl import Any

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
PIECE = 16 << 20  # Under the largest threshold that glibc takes.


def is_mapping():
    # type: () -> bool
    is_glibc = sys.platform == "linux" and "CS_GNU_LIBC_VERSION" in os.confstr_names
    return is_glibc and os.environ.get("MALLOC_MMAP_THRESHOLD_", "").isdigit()


def reserve(size):
    # type: (int) -> None
    ctypes = __import__("ctypes")
    libc = ctypes.CDLL(None)  # type: Any
    libc.malloc.restype = ctypes.c_void_p

    def grow():
        # type: () -> None
        libc.mallopt(M_MMAP_THRESHOLD, 2 * PIECE)
        pieces = [libc.malloc(PIECE) for _ in range(size // PIECE)]
        libc.mallopt(M_MMAP_THRESHOLD, int(os.environ["MALLOC_MMAP_THRESHOLD_"]))
        for piece in pieces:
            libc.free(ctypes.c_void_p(piece))

    libc.mallopt(M_TRIM_THRESHOLD, -1)
    grow()
    # A loader's worker would keep a copy of each page that is written to after the fork.
    os.register_at_fork(before=lambda: libc.malloc_trim(0), after_in_parent=grow)
