"""Turns Python values into the arguments and the job file of a trainctl command."""

from __future__ import annotations

import datetime
import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Union

from ._errors import Error
from ._program import PathName
from ._results import Job

JobSpec = Union[PathName, Sequence[Any], Mapping[str, Any]]
JobRef = Union[Job, int, str]
Duration = Union[float, str, datetime.timedelta]

RESOURCES = ("memory", "gpus", "gpu_memory", "cpus", "nodes")
FILE_ENDINGS = (".yaml", ".yml", ".json", ".ipynb", ".py")


def references(jobs: Any) -> list[str]:
    """The ids and names in a reference, or in lists of references."""
    if isinstance(jobs, Job):
        return [str(number) for number in jobs.ids]
    if isinstance(jobs, str):
        return [jobs]
    if isinstance(jobs, Iterable) and not isinstance(jobs, (bytes, Mapping)):
        return [word for job in jobs for word in references(job)]
    try:
        return [str(operator.index(jobs["id"] if isinstance(jobs, Mapping) else jobs))]
    except (TypeError, KeyError):
        raise Error("usage", f"a job is named by a Job, an id or a name, not by {jobs!r}") from None


def plain(value: Any) -> Any:
    """`value` in JSON's types."""
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta):
        return f"{round(value.total_seconds() * 1000)}ms"
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays.
        return plain(value.tolist())
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    raise Error("usage", f"a job's keys take text, numbers, paths, lists and dicts, not {type(value).__name__}")


def _is_file(job: str) -> bool:
    if os.path.isfile(job):
        return job.endswith(FILE_ENDINGS) or not os.access(job, os.X_OK)
    return job.endswith(FILE_ENDINGS) and len(job.split()) == 1


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        old = result.get(key)
        if key == "batch_size" and isinstance(old, dict) and not isinstance(value, dict):
            value = {"start": value}
        result[key] = _merged(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return result


def _plain_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {
        str(key): references(value) if key == "after" else plain(value)
        for key, value in keys.items()
        if value is not None
    }


def _assignments(keys: Mapping[str, Any]) -> list[str]:
    return [
        f"--set={key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in keys.items()
    ]


def request(
    job: JobSpec | None, keys: Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> tuple[list[str], bytes]:
    """The words after `trainctl submit`, and that command's stdin."""
    stated = _plain_keys(keys)
    words = [f"--{flag}" for flag in ("hold", "fresh") if stated.pop(flag, False)]
    if resources := {key: stated.pop(key) for key in RESOURCES if key in stated}:
        stated = _merged(stated, {"resources": resources})
    last = _assignments(_plain_keys(overrides or {}))

    if isinstance(job, os.PathLike) or (isinstance(job, str) and _is_file(os.path.expanduser(job))):
        path = os.path.expanduser(job)
        return [*words, *_assignments(stated), *last, f"./{path}" if path.startswith("-") else path], b""
    if job is None or isinstance(job, Mapping):
        document = _plain_keys(job or {})
    elif isinstance(job, (str, list, tuple)):
        document = {"command": plain(job)}
    else:
        raise Error("usage", f"a job is a file, a command or a dict of the job file's keys, not {job!r}")
    text = json.dumps(_merged(document, stated), ensure_ascii=False)
    return [*words, *last, "-"], text.encode(errors="surrogateescape")
