"""What the hook does with no real framework, on old and new Pythons."""

import pytest
from hooked import DEVICE_VARIABLES, HOOK, OLD_AND_NEW, WARNING, observing, run, write

pytestmark = pytest.mark.parametrize("python", OLD_AND_NEW)

ALL_TASKS = "cpu_mode,memory_growth,stacks,resume,cap,pin"
LOADED = "[name for name, module in sys.modules.items() if module]"  # Python 2 also keeps its misses there, as None.


def nothing_to_watch(folder):
    write(folder, {"watch/list": ""})
    return {"TRAINCTL_HOOK_FILES": folder / "watch"}


def test_every_module_loads_and_is_used_and_every_patch_can_be_reached(python, tmp_path):
    script = """
import sys, _trainctl as hook
from _trainctl.frameworks import PACKAGES
for module, function in hook.AT_START.values():
    assert callable(getattr(hook.load(module), function))
for framework in PACKAGES:
    hook.load("frameworks." + framework)
hook.load("frameworks.pytorch.trial")
hook.load("frameworks.pytorch.recompute")
for name, patches in hook.patches.items():
    for owner in [patch.__module__.split(".") for patch in patches]:
        assert owner[1] == "files" or name.split(".")[0] in PACKAGES[owner[2]].split(), (name, owner)
print(" ".join(module.__file__ for name, module in sys.modules.items() if module and name.startswith("_trainctl")))
"""
    tasks = ALL_TASKS + ",files,observe,change,scale,recompute"
    done = run(python, ["-c", script], tasks, tmp_path, **nothing_to_watch(tmp_path), **observing(tmp_path))
    assert set(done.stdout.split()) == {str(file) for file in HOOK.rglob("*.py")}


def test_a_start_imports_next_to_nothing_and_leaves_the_path_clean(python, tmp_path):
    script = ["-c", f"import sys; print(' '.join({LOADED} + sys.path))"]
    hooked, plain = (set(run(python, script, tasks, tmp_path).stdout.split()) for tasks in (ALL_TASKS, ""))
    ours = {"_trainctl" + name for name in ("", "_hook", ".imports", ".frameworks", ".visible_gpus", ".stacks")}
    assert hooked - plain - {"faulthandler", "encodings.ascii", "sitecustomize"} <= ours
    assert "_trainctl_hook" in hooked


def test_a_frameworks_module_is_loaded_only_with_the_framework(python, tmp_path):
    write(tmp_path, STAND_INS["caffe"])
    script = f"import sys, caffe; print(' '.join({LOADED}))"
    loaded = run(python, ["-c", script], ALL_TASKS, tmp_path).stdout.split()
    assert [name for name in loaded if name.startswith("_trainctl.frameworks.")] == ["_trainctl.frameworks.caffe"]


def test_the_hook_and_the_jobs_modules_do_not_hide_each_other(python, tmp_path):
    names = ["batch", "files", "frameworks", "imports", "patching", "stacks"]
    write(tmp_path, {**STAND_INS["caffe"], **{f"mine/{name}.py": f"print('{name}')" for name in names}})
    write(tmp_path, {"first/_trainctl.py": "raise SystemExit('not the hook')"})
    path = f"{tmp_path}/first:{HOOK}:{tmp_path}/mine"
    done = run(python, ["-c", f"import train, {', '.join(names)}"], ALL_TASKS, tmp_path, PYTHONPATH=path)
    assert done.stdout.split() == names


def test_a_framework_that_is_a_namespace_package_is_patched(python, tmp_path):
    write(tmp_path, STAND_INS["mlx"])
    if python != "python2.7":  # Python 2 has no namespace packages.
        (tmp_path / "mlx/__init__.py").unlink()
    run(python, ["train.py"], "cpu_mode", tmp_path)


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
    done = run(python, ["-c", script], "observe,change,scale", tmp_path, warns=True, **observing(tmp_path))
    assert (done.stdout, done.stderr.count(WARNING)) == ("8\n8\n", 1)


def test_the_batch_is_capped_even_if_no_record_can_be_written(python, tmp_path):
    write(tmp_path, {**ARGUMENTS, "attempt/observed": "in the folder's way"})
    script = "from transformers.training_args import TrainingArguments as A\n"
    script += "A.gradient_accumulation_steps = A.dataloader_num_workers = 1\nA().__post_init__()"
    settings = observing(tmp_path, old_batch_size=8, batch_size=2, caps_all=1, inside="anywhere")
    assert run(python, ["-c", script], "observe,change,scale", tmp_path, **settings).stdout == "2\n"
