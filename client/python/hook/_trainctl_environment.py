"""CPU mode: keeps GPUs hidden from drivers, whatever a launcher or the script puts in the environment."""

import os

MYPY = False
if MYPY:
    from typing import Any

NAMES = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")


def keep_gpus_hidden():
    # type: () -> None
    """os.environ remembers what the script assigns, but the C environment, which drivers read, is not told."""
    for name in NAMES:
        os.environ[name] = ""
    guarded = (NAMES, [name.encode() for name in NAMES])

    def guard(original):
        # type: (Any) -> Any
        def change(name, *value):
            # type: (Any, *Any) -> None
            if name not in guarded[isinstance(name, bytes)]:
                original(name, *value)

        return change

    # Up to Python 3.8, the two mappings hold the functions themselves.
    for owner in (os, os.environ, getattr(os, "environb", None)):
        for function in ("putenv", "unsetenv"):
            if hasattr(owner, function):
                setattr(owner, function, guard(getattr(owner, function)))
