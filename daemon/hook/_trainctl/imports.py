"""Watches the job's imports, to load the hook's module for a framework and to apply the patches when they are due."""

import sys

from _trainctl import Any, attempt, load, patches
from _trainctl.frameworks import PACKAGES

unseen = set(" ".join(PACKAGES.values()).split())  # The frameworks' packages that the job has not imported yet.


def load_patches_for(name):
    # type: (str) -> None
    package = name.partition(".")[0]
    if package in unseen:
        for framework, packages in PACKAGES.items():
            if package in packages.split():
                attempt(framework, load, "frameworks." + framework)
        unseen.discard(package)


def apply_patches(name, module):
    # type: (str, Any) -> None
    for patch in patches.pop(name, []):
        attempt("%s (%s)" % (name, patch.__name__), patch, module)


class PatchingLoader(object):
    """Stands in for a module's loader until the module runs, and then patches the module."""

    def __init__(self, loader):
        # type: (Any) -> None
        self._loader = loader

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(self._loader, name)

    def exec_module(self, module):
        # type: (Any) -> None
        module.__loader__ = self._loader
        if module.__spec__ is not None:
            module.__spec__.loader = self._loader
        name = module.__name__
        load_patches_for(name)  # Not in find_spec, which holds the global import lock and also serves mere look-ups.
        self._loader.exec_module(module)
        apply_patches(name, sys.modules.get(name, module))


class ImportWatcher(object):
    """An entry of sys.meta_path that leaves the finding to the other entries."""

    def __init__(self):
        # type: () -> None
        self._delegated = set()  # type: set[str]  # The names that the other entries are looking for just now.

    def _delegate(self, name, find):
        # type: (str, Any) -> Any
        self._delegated.add(name)
        try:
            return find(name)
        finally:
            self._delegated.discard(name)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        if name in self._delegated or not (name in patches or name.partition(".")[0] in unseen):
            return None
        import importlib.util

        spec = self._delegate(name, importlib.util.find_spec)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = PatchingLoader(spec.loader)
        return spec

    def find_module(self, name, path=None):
        # type: (str, Any) -> ImportWatcher | None
        """With load_module, this is Python 2's protocol."""
        load_patches_for(name)
        return self if name in patches and name not in self._delegated else None

    def load_module(self, name):
        # type: (str) -> Any
        self._delegate(name, __import__)
        apply_patches(name, sys.modules[name])
        return sys.modules[name]


def watch():
    # type: () -> None
    sys.meta_path.insert(0, ImportWatcher())
    for name in unseen & set(sys.modules):  # A .pth file may have imported argparse or dataclasses already.
        load_patches_for(name)
        apply_patches(name, sys.modules[name])
