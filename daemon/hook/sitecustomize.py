"""trainctl's start-up hook: the settings that no environment variable can make.

Python imports this at start because its folder leads PYTHONPATH, which is so only on attempts that need it.
TRAINCTL_HOOK lists what to do. It imports no framework; it patches each just after the job has imported it.
The patches are in the files beside this one, so that a start does not pay for compiling them.

It runs on every Python from 2.7 on, so types are comments, and a fault in a patch is reported and passed over.
"""

import os
import sys

MYPY = False  # Importing typing would slow every start, and Python 2 has none.
if MYPY:
    from typing import Any, Callable, Dict, List, Optional

HERE = os.path.dirname(os.path.abspath(__file__))

# "file.function" is a function in _trainctl_file.py.
AT_START = {
    "cpu_mode": "environment.keep_gpus_hidden",
    "files": "files.watch",
    "pin": "environment.keep_own_gpus",
    "stacks": "stacks.dump_on_signal",
}

# For each task and patch, the modules to call it with. Lightning and Keras have gone by several names.
ON_IMPORT = {
    "cpu_mode": {
        "torch_cpu.hide_mps": "torch._C",
        "torch_cpu.patch": "torch",
        "torch_cpu.patch_safetensors": "safetensors",
        "torch_housekeeping.patch": "torch",
        "torch_distributed.patch": "torch",
        "transformers.use_cpu": "transformers.training_args",
        "transformers.load_onto_cpu": "transformers.modeling_utils",
        "lightning.use_cpu": "lightning.pytorch.trainer.connectors.accelerator_connector lightning.fabric.connector "
        "pytorch_lightning.trainer.connectors.accelerator_connector lightning_fabric.connector",
        "tensorflow.hide_gpus": "tensorflow",
        "tensorflow.place_softly": "tensorflow.python.client.session",
        "mlx.use_cpu": "mlx.core",
        "mxnet.use_cpu": "mxnet.context",
        "caffe.use_cpu": "caffe._caffe caffe",
    },
    "files": {
        "files.watch_copies": "shutil",
        "files.watch_children": "subprocess",
        "files.watch_torch": "torch.serialization",
        "files.watch_torchscript": "torch.jit._script",
        "files.watch_tensorflow": "tensorflow.python.checkpoint.checkpoint",
        "files.watch_safetensors": "safetensors",
        "files.watch_hdf5": "h5py._hl.files",
    },
    "memory_growth": {"tensorflow.grow_memory": "tensorflow"},
    "cap": {
        "torch_cap.cap_cuda": "torch",
        "torch_cap.cap_mps": "torch",
        "tensorflow_cap.cap_eager": "tensorflow.python.eager.context",
        "tensorflow_cap.cap_sessions": "tensorflow.python.client.session",
        "tensorflow_cap.cap_listing": "tensorflow.python.client.device_lib",
        "tensorflow_cap.cap_servers": "tensorflow.python.training.server_lib",
        "tensorflow_cap.cap_publicly": "tensorflow",
    },
    "scale": {
        "torch_loader.scale": "torch.utils.data.dataloader",
        "keras.scale": "keras.src.models.model keras.src.engine.training keras.engine.training "
        "tf_keras.src.engine.training tensorflow.python.keras.engine.training",
        "transformers.scale": "transformers.training_args",
        "lightning.scale": "lightning.pytorch.loops.fit_loop pytorch_lightning.loops.fit_loop",
    },
    "resume": {
        "transformers.resume": "transformers.trainer",
        "lightning.resume": "lightning.pytorch.cli pytorch_lightning.cli",
    },
}


def report(what, error):
    # type: (str, BaseException) -> None
    if sys.stderr is not None:
        sys.stderr.write("trainctl: warning: the start-up hook could not set up %s: %r\n" % (what, error))


def load(name):
    # type: (str) -> Any
    """Run one of the files here as a module, once. They import each other through sys.modules alone."""
    name = "_trainctl_" + name
    if name not in sys.modules:
        module = type(sys)(name)
        module.__file__ = os.path.join(HERE, name + ".py")
        if sys.version_info >= (3, 4):  # This file's own kind of loader keeps bytecode, and needs no import.
            type(globals()["__loader__"])(name, module.__file__).exec_module(module)
        else:
            with open(module.__file__, "rb") as source:
                exec(compile(source.read(), module.__file__, "exec"), vars(module))
        sys.modules.setdefault(name, module)
    return sys.modules[name]


def run(what, patch, *modules):
    # type: (str, str, *Any) -> None
    try:
        if modules:
            load("patching")
            load("batch")
        name, function = patch.split(".")
        getattr(load(name), function)(*modules)
    except Exception as error:
        report(what, error)


class PatchingLoader(object):
    """Stands in for a module's loader until the module has run, and then calls back."""

    def __init__(self, loader, when_loaded):
        # type: (Any, Callable[[Any], None]) -> None
        self._loader = loader
        self._when_loaded = when_loaded

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(self._loader, name)

    def exec_module(self, module):
        # type: (Any) -> None
        module.__loader__ = self._loader
        if module.__spec__ is not None:
            module.__spec__.loader = self._loader
        name = module.__name__
        self._loader.exec_module(module)
        self._when_loaded(sys.modules.get(name, module))


class ImportWatcher(object):
    """An entry of sys.meta_path that finds nothing itself, but has the wanted modules patched once they are loaded."""

    def __init__(self, patches):
        # type: (Dict[str, List[str]]) -> None
        self._patches = patches
        self._loading = []  # type: List[str]

    def _patch(self, name, module):
        # type: (str, Any) -> None
        for patch in self._patches.pop(name, []):
            run(name, patch, module)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        if name not in self._patches or name in self._loading:
            return None
        import importlib.util

        self._loading.append(name)
        try:
            spec = importlib.util.find_spec(name)  # type: Any
        finally:
            self._loading.remove(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = PatchingLoader(spec.loader, lambda module: self._patch(name, module))
        return spec

    def find_module(self, name, path=None):
        # type: (str, Any) -> Optional[ImportWatcher]
        """Python 2's protocol, with load_module."""
        return self if name in self._patches and name not in self._loading else None

    def load_module(self, name):
        # type: (str) -> Any
        self._loading.append(name)
        try:
            __import__(name)
        finally:
            self._loading.remove(name)
        self._patch(name, sys.modules[name])
        return sys.modules[name]


def start_tasks():
    # type: () -> None
    wanted = {}  # type: Dict[str, List[str]]
    for task in os.environ.get("TRAINCTL_HOOK", "").split(","):
        if task in AT_START:
            run(task, AT_START[task])
        for patch, names in ON_IMPORT.get(task, {}).items():
            for name in names.split():
                wanted.setdefault(name, []).append(patch)
    if wanted:
        sys.meta_path.insert(0, ImportWatcher(wanted))


def hand_over():
    # type: () -> None
    """Step out of sys.path, and import the sitecustomize that this one hid, if there is one."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop("sitecustomize")
    sys.modules["_trainctl_hook"] = this  # Python 2 empties a module that nothing refers to.
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    if "_trainctl_hook" not in sys.modules:  # Another copy may be on the path of a job that a job submitted.
        start_tasks()
    hand_over()
