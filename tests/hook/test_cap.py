"""The hook caps GPU memory: in the real CPU builds with the driver's answers faked, and in stand-ins."""

import pytest
from hooked import OLD_AND_NEW, WARNING, run, write

CAP = {"TRAINCTL_GPU_MEMORY": 2 << 30, "TRAINCTL_GPU_FRACTION": 0.25}

# Two cards, of 8 and 16 GiB, under the real torch.cuda. As in PyTorch 2.1, capping one makes it current.
FAKE_CUDA = """
import os, types, torch
fractions, contexts, current, inits = {}, set(), [0], []
def set_device(device):
    torch.cuda._lazy_init()
    contexts.add(device)
    current[0] = device
def set_fraction(fraction, device):
    set_device(device)
    fractions[device] = fraction
vars(torch._C).update(
    _cuda_init=lambda: inits.append(os.getpid()), _cuda_getDeviceCount=lambda: 2, _cuda_getDevice=lambda: current[0],
    _cuda_setDevice=set_device, _cuda_setMemoryFraction=set_fraction,
    _cuda_getMemoryFraction=lambda device: fractions.get(device, 1.0))
vars(torch.cuda).update(
    _cudart=object(), _maybe_exchange_device=lambda device: current.__setitem__(0, device),
    _get_device_properties=lambda device: types.SimpleNamespace(total_memory=8 << 30 << device))
"""


@pytest.mark.torch
def test_pytorch_is_capped_once_the_job_initialises_cuda(tmp_path):
    script = """
assert torch.ones(2).sum() == 2 and not torch.cuda.is_initialized() and not inits
if os.fork() == 0:
    torch.cuda.init()
    os._exit(fractions != {0: 0.25, 1: 0.125})
assert os.wait()[1] == 0 and not fractions
fractions[0] = 0.1  # As PYTORCH_CUDA_ALLOC_CONF can.
torch.cuda.init()
assert (fractions, current) == ({0: 0.1, 1: 0.125}, [0])

torch.cuda.set_per_process_memory_fraction(0.9)
torch.cuda.memory.set_per_process_memory_fraction(device="cuda:1", fraction=0.2)
assert fractions == {0: 0.25, 1: 0.125}
torch.cuda.set_per_process_memory_fraction(0.05, 1)
assert fractions == {0: 0.25, 1: 0.05}
"""
    run("torch", ["-c", FAKE_CUDA + script], "cap", tmp_path, **CAP)


@pytest.mark.torch
def test_a_rank_makes_no_context_on_the_cards_of_other_ranks(tmp_path):
    script = """
torch.cuda.init()
assert (fractions, contexts, current) == ({1: 0.125}, {1}, [0])
torch.cuda.set_device(0)
assert fractions == {0: 0.25, 1: 0.125}
"""
    run("torch", ["-c", FAKE_CUDA + script], "cap", tmp_path, LOCAL_RANK=1, LOCAL_WORLD_SIZE=2, **CAP)


@pytest.mark.torch
def test_pytorch_without_a_gpu_is_left_in_peace(tmp_path):
    script = "import torch; print(torch.compile(lambda x: x + 1, backend='eager')(torch.ones(1)).item())"
    assert run("torch", ["-c", script], "cap", tmp_path, LOCAL_RANK=0, **CAP).stdout == "2.0\n"


@pytest.mark.torch
def test_a_fault_does_not_stop_cuda_from_starting(tmp_path):
    script = FAKE_CUDA + "del torch._C._cuda_setMemoryFraction; torch.cuda.init(); assert torch.cuda.is_initialized()"
    run("torch", ["-c", script], "cap", tmp_path, warns=True, **CAP)


@pytest.mark.torch
def test_mps_in_the_real_pytorch(tmp_path):
    script = """
import sys, torch
fractions = []
vars(torch._C).update(_mps_recommendedMaxMemory=lambda: 4 << 30, _mps_setMemoryFraction=fractions.append)
torch.backends.mps.is_available = lambda: True
sys.modules["_trainctl.frameworks.pytorch.cap"].cap_mps(torch)  # At import there was no MPS yet.
for fraction in (0.0, 1.5, 0.1):
    torch.mps.set_per_process_memory_fraction(fraction)
print(fractions)
"""
    assert run("torch", ["-c", script], "cap", tmp_path, **CAP).stdout == "[0.5, 0.5, 0.5, 0.1]\n"


PUBLIC_TORCH = {
    "torch/__init__.py": "from . import cuda\n",
    "torch/cuda.py": """
fractions = {}
def is_available(): return True
def device_count(): return 2
def get_device_properties(device): return type("Properties", (), {"total_memory": 8 << 30 << device})
def set_per_process_memory_fraction(fraction, device=None): fractions[device or 0] = fraction
""",
}


@pytest.mark.parametrize("python", OLD_AND_NEW)
@pytest.mark.parametrize("ranks", [{}, {"LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 1}], ids=["alone", "one_rank_for_both"])
def test_a_pytorch_with_only_public_functions(python, ranks, tmp_path):
    write(tmp_path, PUBLIC_TORCH)
    script = "from torch.cuda import *\nprint(fractions)\nset_per_process_memory_fraction(1.0)\nprint(fractions)"
    assert run(python, ["-c", script], "cap", tmp_path, **CAP, **ranks).stdout == "{0: 0.25, 1: 0.125}\n" * 2


def test_a_pytorch_that_cannot_be_capped_says_so(tmp_path):
    write(tmp_path, {**PUBLIC_TORCH, "torch/cuda.py": PUBLIC_TORCH["torch/cuda.py"].partition("def set_")[0]})
    done = run("current", ["-c", "import torch"], "cap", tmp_path, warns=True, **CAP)
    assert done.stderr.count(WARNING) == 1 and "gpu_memory" in done.stderr


@pytest.mark.parametrize(("ratio", "fraction"), [("", "0.25"), ("0.0", "0.25"), ("0.1", "0.1")])
def test_an_mps_that_does_not_tell_its_size(ratio, fraction, tmp_path):
    mps = "def is_available(): return True\ndef set_per_process_memory_fraction(fraction): print(fraction)\n"
    write(tmp_path, {"torch/__init__.py": "from . import mps\n", "torch/mps.py": mps})
    done = run("current", ["-c", "import torch"], "cap", tmp_path, PYTORCH_MPS_HIGH_WATERMARK_RATIO=ratio, **CAP)
    assert done.stdout.split() == [fraction]


PUBLIC_TENSORFLOW = {
    "tensorflow/__init__.py": "from . import config\n",
    "tensorflow/config.py": """
import collections
LogicalDeviceConfiguration = collections.namedtuple("LogicalDeviceConfiguration", "memory_limit")
limits = {}
def list_physical_devices(kind): return [kind + ":0", kind + ":1"]
def set_logical_device_configuration(device, logical_devices):
    limits[device] = [each.memory_limit for each in logical_devices]
class Experimental:
    def set_memory_growth(self, device, enable): assert device not in limits
experimental = Experimental()
""",
}


@pytest.mark.parametrize("python", OLD_AND_NEW)
def test_a_tensorflow_with_only_public_functions(python, tmp_path):
    write(tmp_path, PUBLIC_TENSORFLOW)
    script = """
from tensorflow.config import *
experimental.set_memory_growth("GPU:0", True)
set_logical_device_configuration("GPU:1", [LogicalDeviceConfiguration(3000), LogicalDeviceConfiguration(1000)])
assert limits == {"GPU:0": [2048], "GPU:1": [1536, 512]}, limits
"""
    run(python, ["-c", script], "cap", tmp_path, **CAP)


@pytest.mark.full
def test_tensorflow_2(tmp_path):
    script = """
import os, tensorflow as tf
from tensorflow.python.client import device_lib
from tensorflow.python.eager import context
native = context.pywrap_tfe
def spy(module, name):
    original = getattr(module, name)
    setattr(module, name, lambda *args: (sent.append(args[-1]), original(*args))[1])
def last_sent():
    return tf.compat.v1.ConfigProto.FromString(sent.pop()).gpu_options
def start(configure):
    context._reset_context()
    configure(tf.config.list_physical_devices("GPU"))
    assert float(tf.constant(2.0) + 1) == 3
    return last_sent()
sent = []
spy(native, "TFE_ContextOptionsSetConfig")
spy(device_lib._pywrap_device_lib, "list_devices")
native.TF_ListPhysicalDevices = lambda: [b"/physical_device:" + name for name in (b"CPU:0", b"GPU:0", b"GPU:1", b"GPU:2")]

options = start(lambda gpus: [tf.config.experimental.set_memory_growth(gpu, True) for gpu in gpus])
assert (options.per_process_gpu_memory_fraction, options.allow_growth) == (0.25, True)
with tf.compat.v1.Session() as session:
    assert session._config.gpu_options == options

def split(gpus):
    for gpu, sizes in zip(gpus, ([3000, 1000], [100])):
        tf.config.set_logical_device_configuration(gpu, [tf.config.LogicalDeviceConfiguration(size) for size in sizes])
options = start(split)
assert [list(gpu.memory_limit_mb) for gpu in options.experimental.virtual_devices] == [[1536, 512], [100], [2048]]
assert options.per_process_gpu_memory_fraction == 0

tf.test.is_gpu_available()
assert last_sent().per_process_gpu_memory_fraction == 0.25

del os.environ["TRAINCTL_GPU_FRACTION"]  # As where trainctl has discovered no card.
options = start(lambda gpus: tf.config.set_visible_devices(gpus[1:], "GPU"))
assert [list(gpu.memory_limit_mb) for gpu in options.experimental.virtual_devices] == [[2048], [2048]]
"""
    run("frameworks", ["-c", script], "cap", tmp_path, **CAP)


@pytest.mark.full
@pytest.mark.parametrize("python", ["tensorflow1.6", "frameworks"])
def test_tensorflow_sessions_and_servers(python, tmp_path):
    script = """
import tensorflow as tf
from tensorflow.python.training import server_lib
tf = tf.compat.v1 if tf.__version__ >= "2" else tf
def asking(fraction):
    return tf.ConfigProto(gpu_options=tf.GPUOptions(per_process_gpu_memory_fraction=fraction, allow_growth=True))
large = asking(0.75)
with tf.Graph().as_default():
    total = tf.constant(2) + 1
    for session in (tf.Session(), tf.Session("", None, large), tf.Session(config=asking(0.125)), tf.InteractiveSession()):
        print(session.run(total), session._config.gpu_options.per_process_gpu_memory_fraction)
    session.close()
assert large == asking(0.75)
server = server_lib._make_server_def({"local": ["localhost:0"]}, None, None, None, large)
assert server.default_session_config.gpu_options == asking(0.25).gpu_options
"""
    assert run(python, ["-c", script], "cap", tmp_path, **CAP).stdout == "3 0.25\n3 0.25\n3 0.125\n3 0.25\n"


@pytest.mark.full
def test_tensorflow_1_makes_capped_devices_before_it_lists_them(tmp_path):
    script = """
import tensorflow as tf
from tensorflow.python import pywrap_tensorflow as native
options, listing = native.TF_NewSessionOptions, native.list_devices
native.TF_NewSessionOptions = lambda target, config: (print(config.gpu_options), options(target, config))[1]
native.list_devices = lambda: (print("listed"), listing())[1]
print(tf.test.is_gpu_available())
"""
    done = run("tensorflow1.6", ["-c", script], "cap", tmp_path, **CAP)
    assert done.stdout.split() == ["per_process_gpu_memory_fraction:", "0.25", "listed", "False"]
