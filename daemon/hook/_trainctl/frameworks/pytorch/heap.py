"""Gives glibc a heap of a known size.

After main memory ran out, the daemon has glibc map each large tensor by itself and unmap it when it is freed. That holds
the least, but the page faults can triple a step's time. glibc uses free heap before it maps, so a heap that never
shrinks takes most tensors at no cost, and grows only when it is told to.
"""

import os
import sys

from _trainctl import Any

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
PIECE = 8 << 20  # Under the largest threshold that glibc takes.


def is_mapping():
    # type: () -> bool
    is_glibc = sys.platform == "linux" and "CS_GNU_LIBC_VERSION" in os.confstr_names
    return is_glibc and os.environ.get("MALLOC_MMAP_THRESHOLD_", "").isdigit()


class Heap(object):
    def __init__(self):
        # type: () -> None
        ctypes = __import__("ctypes")
        self.libc = ctypes.CDLL(None)  # type: Any
        self.libc.malloc.restype = ctypes.c_void_p
        self.libc.free.argtypes = self.libc.sbrk.argtypes = [ctypes.c_void_p]
        self.libc.sbrk.restype = ctypes.c_void_p
        self.libc.mallopt(M_TRIM_THRESHOLD, -1)
        self.start, self.size = self.libc.sbrk(0), 0
        # A loader's worker would keep a copy of each page that is written to after the fork.
        os.register_at_fork(before=lambda: self.libc.malloc_trim(0), after_in_parent=lambda: self.grow_to(self.size))

    def grow_to(self, size):
        # type: (int) -> None
        self.size = size
        pieces = []  # type: list[int]
        self.libc.mallopt(M_MMAP_THRESHOLD, 2 * PIECE)
        # Another thread has a heap of its own, whose end does not move this one's.
        while self.libc.sbrk(0) + PIECE <= self.start + size and len(pieces) < 2 * size // PIECE:
            pieces.append(self.libc.malloc(PIECE))
        self.libc.mallopt(M_MMAP_THRESHOLD, int(os.environ["MALLOC_MMAP_THRESHOLD_"]))
        for piece in pieces:
            self.libc.free(piece)
