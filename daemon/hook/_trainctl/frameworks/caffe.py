"""CPU mode for Caffe, which starts on the CPU."""

from _trainctl import Any, on_import
from _trainctl.patching import answer


@on_import("cpu_mode", "caffe._caffe caffe")
def use_cpu(module):
    # type: (Any) -> None
    answer(module, "set_mode_gpu set_device")
