"""Carries variables from the kernel to a cell's process, and back.

Plain cloudpickle would give the notebook's functions private copies of their globals, which a smaller batch would not
reach, and on the way back would overwrite the methods of the notebook's classes. So here the notebook's functions share
the cell's namespace, and what the notebook defined goes back as a reference.
"""

from __future__ import annotations

import functools
import io
import linecache
import marshal
import os
import pickle
import sys
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Callable

import cloudpickle

from ._cell import globals_read

# The files in a cell's folder.
PLAN = "plan.json"
INPUTS = "inputs.pickle"
RESULTS = "results.pickle"
REPORT = "report.json"

# The key, among the results, of the cell's last expression.
VALUE = "the cell's value"


def _main_namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


class _MainNamespace:
    def __reduce__(self) -> Any:
        return _main_namespace, ()


def _definition(_index: int) -> Any:
    """Stands in a pickle for one of the notebook's definitions; Loader puts the definition back."""


_CachedFunction: Any = type(functools.cache(len))


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.CodeType):  # cloudpickle drops the file name, which a traceback needs.
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is _CachedFunction and value.__module__ == "__main__":  # Pickle would store only its name.
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


class Sender(_Pickler):
    """The kernel's pickler, which notes the notebook's definitions and globals that go along with the variables."""

    def __init__(self, file: IO[bytes], namespace: dict[str, Any]) -> None:
        super().__init__(file)
        self.globals_ref[id(namespace)] = _MainNamespace()
        self._namespace = namespace
        self.definitions: list[Any] = []
        self.globals: set[str] = set()
        self.sources: dict[str, list[str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.FunctionType) and value.__globals__.get("__name__") == "__main__":
            self.definitions.append(value)
            self.sources[value.__code__.co_filename] = linecache.getlines(value.__code__.co_filename)
            if value.__globals__ is self._namespace:
                self.globals |= globals_read(value.__code__) & self._namespace.keys()
        elif isinstance(value, type) and value.__module__ == "__main__":
            self.definitions.append(value)
        return super().reducer_override(value)

    def send(self, variables: Mapping[str, Any]) -> None:
        self.dump(variables)
        self.dump(list(self.definitions))  # By now the definitions are references into the first pickle.


class Returner(_Pickler):
    """The pickler of the cell's process."""

    def __init__(self, file: IO[bytes], definitions: Sequence[Any]) -> None:
        super().__init__(file)
        self._places = {id(definition): place for place, definition in enumerate(definitions)}

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self._places:
            return _definition, (self._places[id(value)],)
        return super().reducer_override(value)

    def send(self, variables: Mapping[str, Any]) -> None:
        """The cell's value goes second, so that the variables are back even if that value cannot be read."""
        self.dump({name: value for name, value in variables.items() if name != VALUE})
        self.dump(variables.get(VALUE))


def send(
    path: Path, variables: Mapping[str, Any], pickler_for: Callable[[IO[bytes]], Any]
) -> tuple[Any, dict[str, str]]:
    """Writes the variables that can be pickled, in one piece so that they still share what they shared.

    Returns the pickler, and the reason for each variable that was left out.
    """

    def write(target: Path | str, values: Mapping[str, Any]) -> Any:
        with open(target, "wb") as file:
            pickler = pickler_for(file)
            pickler.send(values)
        return pickler

    try:
        return write(path, variables), {}
    except Exception:
        problems = {}
    for name, value in variables.items():
        try:
            write(os.devnull, {name: value})
        except MemoryError:
            raise
        except Exception as error:
            problems[name] = f"{type(error).__name__}: {error}"
    return write(path, {name: value for name, value in variables.items() if name not in problems}), problems


class Loader(pickle.Unpickler):
    """Puts PyTorch's tensors on the CPU if `on_cpu`, or if a tensor's own device is not usable in this process."""

    def __init__(self, file: IO[bytes], on_cpu: bool, definitions: Sequence[Any] = ()) -> None:
        super().__init__(file)
        self._on_cpu = on_cpu
        self._definitions = definitions

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _definition.__name__):
            return self._definitions.__getitem__
        if (module, name) == ("torch.storage", "_load_from_bytes"):
            return _storage_on_cpu if self._on_cpu else _storage_where_it_fits
        return super().find_class(module, name)


def _storage_on_cpu(saved: bytes) -> Any:
    import torch

    # A storage's own pickle holds the bytes that torch.save() writes for the storage.
    options = {"weights_only": False} if hasattr(torch, "_weights_only_unpickler") else {}
    return torch.load(io.BytesIO(saved), map_location="cpu", **options)


def _storage_where_it_fits(saved: bytes) -> Any:
    from torch import storage

    try:
        return vars(storage)["_load_from_bytes"](saved)
    except RuntimeError:
        return _storage_on_cpu(saved)
