"""The `%%trainctl` cell magic: the kernel's side of running one cell as a job."""

from __future__ import annotations

import ast
import itertools
import json
import linecache
import os
import re
import sys
import types
from dataclasses import dataclass
from typing import IO, Any, ClassVar

from IPython.core.error import UsageError

from . import _cell, _transfer
from ._errors import Error, JobFailed
from ._options import Options, parser
from ._program import remark, show
from ._request import request
from ._results import Job
from ._workspace import Workspace, workspace

_CHILD = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_child.py")
_numbers = itertools.count(1)


class CellFailed(JobFailed):
    """IPython shows the cell's own traceback and the explanation, instead of this module's frames."""

    def _render_traceback_(self) -> list[str]:
        return self.message.splitlines()


@dataclass
class _Results:
    """The results that a cell has sent back. Their file is unlinked, and takes room only while the file is open."""

    unread: ClassVar[_Results | None] = None

    file: IO[bytes]
    on_cpu: bool
    definitions: list[Any]
    problems: dict[str, str]  # For each wanted variable, what to say if the variable is absent.

    def fetch(self, namespace: dict[str, Any]) -> Any:
        """Sets the variables, and returns the cell's value."""
        _Results.unread = self
        self.file.seek(0)
        loader = _transfer.Loader(self.file, self.on_cpu, self.definitions)
        try:
            results = loader.load()
        except Exception as error:
            raise Error(
                "no_result",
                f"the cell ran, but the notebook cannot read its results ({type(error).__name__}: {error}). They are "
                "kept: mend that, as by reloading a module or freeing memory, and run `%trainctl_results`",
            ) from error
        _Results.unread = None
        namespace.update(results)
        with self.file:
            try:
                value = loader.load()
            except Exception as error:
                value = None
                remark(f"the cell's value cannot be read here ({type(error).__name__}: {error})")
        if lost := [f"`{name}` ({why})" for name, why in self.problems.items() if name not in results]:
            rest = "; the other results are back" if results else ""
            raise Error("no_result", f"the cell ran, but {' and '.join(lost)} could not be brought back{rest}")
        return value


class _CellRun:
    """One execution of a cell."""

    def __init__(self, shell: Any, line: str, text: str) -> None:
        self.options = Options(line)
        self.namespace: dict[str, Any] = shell.user_ns
        self.hidden: dict[str, Any] = shell.user_ns_hidden
        self.filename = f"<trainctl cell {next(_numbers)}>"
        # With the magic's line as a comment, so that line numbers match the notebook's.
        self.source = f"# %%trainctl\n{text}"
        linecache.cache[self.filename] = (0, None, [f"{row}\n" for row in self.source.split("\n")], self.filename)
        try:
            self.tree = ast.parse(self.source, self.filename)
            self.code = compile(self.tree, self.filename, "exec", dont_inherit=True)
        except SyntaxError as error:
            if (error.text or "").lstrip().startswith(("%", "!")):
                raise UsageError(
                    f"line {error.lineno} is a magic or a shell command, and the cell runs as plain Python; move it to "
                    "another cell"
                ) from None
            raise error.with_traceback(None) from None
        self.left_out: dict[str, str] = {}

    def run(self) -> Any:
        if self.options.wants_help:
            return show(parser().format_help(), sys.stdout)
        for name in self.options.inputs:
            if name not in self.namespace:
                raise UsageError(f"`{name}` cannot be passed in: the notebook has no such variable")
        with workspace() as space:
            sender, keys = self._prepare(space)
            words, document = request(keys, {})
            try:
                job = Job(space.trainctl.run([*self.options.words, *words], document, sys.stdout, space.guard))
            except Error as error:
                if error.code in ("usage", "bad_file"):
                    raise UsageError(_for_magic(error.message)) from None
                raise
            report = _read_report(space)
            if not job.succeeded:
                raise self._failure(space, job, report)
            return self._collect(space, job, report, sender.definitions)

    def _prepare(self, space: Workspace) -> tuple[_transfer.Sender, dict[str, Any]]:
        """Writes the job's files, and returns the keys of the job file."""
        needed = _cell.names_needed(self.tree, self.code) & self.namespace.keys()
        own = [name for name in sorted(needed) if not self._is_ipythons(name)]
        variables = {name: self.namespace[name] for name in [*own, *self.options.inputs]}
        sender, self.left_out = _transfer.send(
            space.folder / _transfer.INPUTS, variables, lambda file: _transfer.Sender(file, self.namespace)
        )
        for name in self.options.inputs:
            if name in self.left_out:
                raise UsageError(self._why_missing(name))
        passed = {name: self.namespace[name] for name in [*variables, *sender.globals] if name not in self.left_out}
        self._check_outputs(passed, sender.sources)
        settings, starts = self._find_settings(passed)
        if not self.options.outputs and any(isinstance(each, (ast.Assign, ast.AnnAssign)) for each in self.tree.body):
            remark("the cell's variables will not come back to the notebook; `-o NAME` brings one back")

        modules = [
            variables[name].__name__ + rest
            for name, rest in _cell.dotted_names(self.tree)
            if isinstance(variables.get(name), types.ModuleType)
        ]
        plan = {
            "path": [os.fspath(entry) for entry in sys.path],
            "filename": self.filename,
            "sources": {**sender.sources, self.filename: linecache.getlines(self.filename)},
            "modules": sorted(name for name in modules if getattr(sys.modules.get(name), "__name__", None) == name),
            "definitions": [each.__qualname__ for each in sender.definitions if self._is_named(each)],
            "settings": settings,
            "devices": [] if self.options.leaves_alone("device") else _cell.devices_in(self.tree, passed),
            "outputs": self.options.outputs,
            "shows_value": not self.source.rstrip().endswith(";"),
        }
        (space.folder / _transfer.PLAN).write_text(json.dumps(plan))
        command = [sys.executable, _CHILD, space.folder, *(f"{setting}={{{setting}}}" for setting in starts)]
        return sender, {"name": "cell", "command": command, **starts, **self._surroundings(space)}

    def _is_ipythons(self, name: str) -> bool:
        return name.startswith("__") or (name in self.hidden and self.hidden[name] is self.namespace[name])

    def _is_named(self, definition: Any) -> bool:
        return self.namespace.get(definition.__qualname__) is definition

    def _check_outputs(self, passed: dict[str, Any], sources: dict[str, list[str]]) -> None:
        """A misspelt name is better found before the training than afterwards."""
        text = self.source + "".join(row for rows in sources.values() for row in rows)
        if any(mark in text for mark in ("import *", "globals()", "exec(")):
            return
        for name in self.options.outputs:
            if name not in passed and not re.search(rf"\b{name}\b", text):
                raise UsageError(f"`{name}` cannot be brought back: the cell has no such variable")

    def _find_settings(self, passed: dict[str, Any]) -> tuple[dict[str, str], dict[str, int]]:
        """Returns the setting that each variable holds, and the first value of each of those settings."""
        values = _cell.numbers_in(self.tree, passed)
        settings: dict[str, str] = {}
        starts: dict[str, int] = {}
        for setting in _cell.SETTING_NAMES:
            if self.options.leaves_alone(setting):
                continue
            chosen = self.options.variable_for(setting)
            names = [chosen] if chosen else _cell.candidates(setting, values)
            found = {value for name in names for value in values.get(name, [None])}
            start = next(iter(found)) if len(found) == 1 else None
            if start is not None and start >= (0 if setting == "workers" else 1):
                starts[setting] = start
                settings.update(dict.fromkeys(names, setting))
            elif chosen:
                raise UsageError(
                    f"knobs.{setting}: `{chosen}` must have one whole number as its value, passed in or assigned at "
                    "the cell's top level"
                )
            elif len(found) > 1:
                advice = f"; `--set knobs.{setting}=NAME` chooses one" if len(names) > 1 else ""
                remark(f"{setting} will not be changed, since it has several values ({', '.join(names)}){advice}")
        return settings, starts

    def _surroundings(self, space: Workspace) -> dict[str, Any]:
        keys: dict[str, Any] = {"executor": "local"}  # Another machine would not see the folder.
        if os.environ.get("MPLBACKEND", "").startswith("module://"):
            keys["env"] = {"MPLBACKEND": "Agg"}
        if space.has_own_daemon:
            keys["notify"] = False  # The kernel's job sends the notices, under an id that the user knows.
        if space.has_own_daemon and os.environ.get("TRAINCTL_DEVICE") == "cpu":
            keys["device"] = "cpu"
        elif not self.options.places_job() and (room := _room_beside_kernel(space)):
            remark(f"the kernel holds part of the GPU, so the cell gets {room >> 20} MiB of the rest")
            keys["resources"] = {"gpu_memory": room}
        return keys

    def _why_missing(self, name: str) -> str:
        return f"`{name}` cannot be passed in ({self.left_out[name]}); create it in the cell instead"

    def _failure(self, space: Workspace, job: Job, report: dict[str, Any]) -> CellFailed:
        explanation = space.trainctl.text("explain", str(job.id))
        # The cell's files will be gone, so the cell's job cannot be queued again.
        rows = [row for row in explanation.split("\n") if "`trainctl retry" not in row]
        if job.cause in ("host_oom", "gpu_oom") and job.attempts[0].settings.batch_size is None:
            rows = [row for row in rows if not row.startswith("  Not smaller_batch")]
            rows.append(
                "For trainctl to try a smaller batch, assign its size at the cell's top level, as in `BATCH_SIZE = 64`, "
                "or name its variable with `--set knobs.batch_size=NAME`."
            )
        missing = report.get("missing")
        if missing in self.left_out:
            rows.append(self._why_missing(missing))
        elif missing in self.namespace and not self._is_ipythons(missing):
            rows.append(f"The notebook's `{missing}` was not passed in: add `-i {missing}` to the %%trainctl line.")
        return CellFailed(job, f"{report.get('traceback', '')}\n".lstrip() + "\n".join(rows).rstrip())

    def _collect(self, space: Workspace, job: Job, report: dict[str, Any], definitions: list[Any]) -> Any:
        if "problems" not in report:
            raise Error("no_result", "the cell's process exited before the end of the cell, so nothing came back")
        sys.path += [entry for entry in report["path"] if entry not in sys.path]  # Results may need the cell's imports.
        if report["value"]:
            show(report["value"] + "\n", sys.stdout)
        problems = {name: report["problems"].get(name, "the cell did not set it") for name in self.options.outputs}
        file = (space.folder / _transfer.RESULTS).open("rb")  # The open file may outlive the folder.
        return _Results(file, job.attempts[-1].settings.cpu_mode, definitions, problems).fetch(self.namespace)


def _read_report(space: Workspace) -> dict[str, Any]:
    try:
        return dict(json.loads((space.folder / _transfer.REPORT).read_bytes()))
    except (FileNotFoundError, ValueError):  # The process never started, or was killed while writing.
        return {}


def _for_magic(message: str) -> str:
    if "after `--`" in message or message.startswith("FILE"):
        # The lone dash stands for the job file, which the magic added to the user's words.
        return re.sub(r" -(?= |$)", "", message.partition(";")[0]) + "; see `%%trainctl?`"
    return message


def _room_beside_kernel(space: Workspace) -> int | None:
    """The `gpu_memory` to ask for if no card is free and the kernel holds a card, which would never come free."""
    cards = [card for card in space.trainctl.ask("gpus")[0]["gpus"] if card["allowed"] and not card["unified"]]
    room = 0
    for card in cards:
        of_jobs = [each for each in card["processes"] if each["job"] is not None]
        outside = (card["memory_used"] or 0) - sum(each["memory"] or 0 for each in of_jobs)
        if outside * 10 < (card["memory_total"] or 1):
            return None
        if any(each["pid"] == os.getpid() for each in card["processes"]):
            room = max(room, (card["memory_total"] - outside) * 9 // 10)
    return room if room >= 1 << 20 else None


def register(shell: Any) -> None:
    def trainctl(line: str, cell: str) -> Any:
        return _CellRun(shell, line, cell).run()

    trainctl.__doc__ = parser().format_help()
    shell.register_magic_function(trainctl, "cell")

    def trainctl_results(_line: str) -> Any:
        """Try again to bring back the results of a %%trainctl cell that the notebook could not read."""
        if _Results.unread is None:
            raise UsageError("no cell has left results unread")
        return _Results.unread.fetch(shell.user_ns)

    shell.register_magic_function(trainctl_results, "line")
