"""What the hook does with no real framework, on old and new Pythons."""

import pytest
from hooked import DEVICE_VARIABLES, HOOK, OLD_AND_NEW, WARNING, run, write

pytestmark = pytest.mark.parametrize("python", OLD_AND_NEW)

ALL_TASKS = "cpu_mode,memory_growth,stacks,scale,resume,cap,pin"


def test_every_patch_in_the_tables_loads_and_every_file_is_used(python, tmp_path):
    script = """
import sys, _trainctl_hook as hook
patches = list(hook.AT_START.values()) + [patch for task in hook.ON_IMPORT.values() for patch in task]
hook.load("patching"), hook.load("batch")
for patch in patches:
    assert callable(getattr(hook.load(patch.split(".")[0]), patch.split(".")[1]))
print(" ".join(name for name in sys.modules if name.startswith("_trainctl_") and name != "_trainctl_hook"))
"""
    loaded = run(python, ["-c", script], ALL_TASKS, tmp_path).stdout.split()
    assert {*loaded, "sitecustomize"} == {file.stem for file in HOOK.glob("*.py")}


def test_a_start_imports_next_to_nothing_and_leaves_the_path_clean(python, tmp_path):
    script = ["-c", "import sys; print(' '.join(list(sys.modules) + sys.path))"]
    hooked, plain = (set(run(python, script, tasks, tmp_path).stdout.split()) for tasks in (ALL_TASKS, ""))
    ours = {"sitecustomize", "_trainctl_hook", "_trainctl_environment", "_trainctl_stacks"}
    assert hooked - plain - {"faulthandler", "encodings.ascii"} <= ours
    assert "_trainctl_hook" in hooked


def test_gpus_stay_hidden_from_drivers(python, tmp_path):
    script = """
import ctypes, os, sys
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
for name in sys.argv[1:]:
    assert os.environ[name] == "" and getenv(name.encode()) == b"", "from the launcher"
    os.environ[name] = "0"
    os.putenv(name, "1")
    assert os.environ[name] == "0" and getenv(name.encode()) == b"", "assigned"
    del os.environ[name]
    assert getenv(name.encode()) == b"", "deleted"
os.environ["OTHER"] = "1"
assert getenv(b"OTHER") == b"1"
"""
    run(python, ["-bb", "-c", script, *DEVICE_VARIABLES], "cpu_mode", tmp_path, **dict.fromkeys(DEVICE_VARIABLES, "2"))


def test_a_process_and_its_fork_dump_their_stacks_and_go_on(python, tmp_path):
    script = """
import io, os, signal, sys, threading
sys.stderr = io.StringIO()
def in_child():
    os.kill(os.getpid(), signal.SIGURG)
    os._exit(0)
def in_thread():
    started.set()
    finish.wait()
assert os.waitpid(os.fork() or in_child(), 0)[1] == 0
started, finish = threading.Event(), threading.Event()
threading.Thread(target=in_thread).start()
started.wait()
os.kill(os.getpid(), signal.SIGURG)
finish.set()
print("alive")
"""
    done = run(python, ["-c", script], "stacks", tmp_path)
    assert done.stdout == "alive\n"
    assert [name in done.stderr for name in ("in in_child", "in in_thread")] == [python != "python2.7"] * 2


# Each has only what the patch touches, in the shape of the real package.
STAND_INS = {
    "mlx": {
        "mlx/__init__.py": "",
        "mlx/core.py": "cpu, gpu = 'cpu', 'gpu'\ndefault = [gpu]\n"
        "def set_default_device(device):\n    default[0] = device\n"
        "class metal:\n    is_available = staticmethod(lambda: True)\n",
        "train.py": "import mlx.core as mx\nassert mx.default == [mx.gpu] == ['cpu']\n"
        "mx.set_default_device('gpu')\nassert mx.default == ['cpu']\n",
    },
    "mxnet": {
        "mxnet/__init__.py": "from .context import gpu\n",
        "mxnet/context.py": "class Context(object):\n"
        "    def __init__(self, device_type, device_id=0):\n        self.place = device_type, device_id\n"
        "def gpu(device_id=0):\n    return Context('gpu', device_id)\n",
        "train.py": "import mxnet as mx\nassert mx.gpu(1).place == ('cpu', 1)\n",
    },
    "caffe": {
        "caffe/__init__.py": "from ._caffe import set_device, set_mode_gpu\n",
        "caffe/_caffe.py": "from os import abort as set_device, abort as set_mode_gpu\n",
        "train.py": "import caffe\ncaffe.set_device(0)\ncaffe.set_mode_gpu()\n",
    },
}


@pytest.mark.parametrize("framework", STAND_INS)
def test_a_stand_in_is_set_to_the_cpu(python, framework, tmp_path):
    write(tmp_path, STAND_INS[framework])
    run(python, ["train.py"], "cpu_mode", tmp_path)


def test_a_fault_at_import_is_one_line(python, tmp_path):
    write(tmp_path, {"mlx/__init__.py": "", "mlx/core.py": ""})
    done = run(python, ["-c", "import mlx.core"], "cpu_mode", tmp_path, warns=True)
    assert len(done.stderr.splitlines()) == 1


ARGUMENTS = {
    "transformers/__init__.py": "",
    "transformers/training_args.py": "class TrainingArguments(object):\n"
    "    per_device_train_batch_size = per_device_eval_batch_size = 8\n"
    "    def __post_init__(self):\n        print(self.per_device_train_batch_size)\n",
}


def test_a_fault_during_a_call_is_reported_once_and_the_call_is_made(python, tmp_path):
    write(tmp_path, ARGUMENTS)
    script = "from transformers.training_args import *\nfor _ in 'ab': TrainingArguments().__post_init__()"
    done = run(python, ["-c", script], "scale", tmp_path, warns=True)
    assert (done.stdout, done.stderr.count(WARNING)) == ("8\n8\n", 1)


def test_the_batch_is_capped_even_if_the_notes_cannot_be_written(python, tmp_path):
    write(tmp_path, ARGUMENTS)
    script = "from transformers.training_args import TrainingArguments as A\n"
    script += "A.gradient_accumulation_steps = 1\nA().__post_init__()"
    settings = {"TRAINCTL_HOOK_BATCH": 2, "TRAINCTL_HOOK_NOTES": tmp_path / "missing" / "notes"}
    assert run(python, ["-c", script], "scale", tmp_path, warns=True, **settings).stdout == "2\n"
