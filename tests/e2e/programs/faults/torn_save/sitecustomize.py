"""On PYTHONPATH, makes a job's first attempt abort when torch.save has written half of its third file."""

import ctypes
import os
import resource
import signal

if os.environ["TRAINCTL_ATTEMPT"] == "1":
    import torch

    real_save = torch.save
    sizes = []

    def save(value, path):
        if len(sizes) == 2:
            libc = ctypes.CDLL(None)
            libc.signal(signal.SIGXFSZ, libc.abort)  # A handler in Python would run only after the write had returned.
            resource.setrlimit(resource.RLIMIT_FSIZE, (sizes[-1] // 2, sizes[-1] // 2))
        real_save(value, path)
        sizes.append(os.path.getsize(path))

    torch.save = save
