"""CPU mode for Caffe, which starts on the CPU."""

from _trainctl_patching import answer

MYPY = False
if MYPY:
    from typing import Any


def use_cpu(module):
    # type: (Any) -> None
    answer(module, "set_mode_gpu set_device")
