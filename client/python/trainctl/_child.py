"""The program of a cell's job: `python _child.py FOLDER [SETTING=VALUE...]` runs the cell that FOLDER describes."""

from __future__ import annotations

import ast
import builtins
import importlib
import json
import linecache
import os
import sys
import traceback
import types
from pathlib import Path
from typing import Any

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def read_plan(folder: str) -> dict[str, Any]:
    """Reads the plan, and takes on the kernel's sys.path, which may be the only way to trainctl and cloudpickle."""
    try:
        plan: dict[str, Any] = json.loads(Path(folder, "plan.json").read_bytes())
    except FileNotFoundError:
        sys.exit("trainctl: this job ran a notebook's cell, whose variables are gone; run the cell again")
    own = [entry for entry in [*sys.path, os.path.dirname(PACKAGE)] if entry not in (PACKAGE, *plan["path"])]
    sys.path[:] = [*plan["path"], *own]
    return plan


def execute(plan: dict[str, Any], settings: dict[str, int | str], namespace: dict[str, Any]) -> Any:
    """Returns the value of the cell's last expression."""
    from trainctl._cell import with_settings

    namespace.update({name: value for name, value in settings.items() if name in namespace})
    filename = plan["filename"]
    tree = with_settings(ast.parse("".join(plan["sources"][filename]), filename), settings)
    last = tree.body[-1] if tree.body and plan["shows_value"] else None
    if not isinstance(last, ast.Expr):
        exec(compile(tree, filename, "exec", dont_inherit=True), namespace)
        return None
    exec(compile(ast.Module(tree.body[:-1], []), filename, "exec", dont_inherit=True), namespace)
    return eval(compile(ast.Expression(last.value), filename, "eval", dont_inherit=True), namespace)


def describe(error: BaseException) -> str:
    """The traceback from the cell inwards."""
    frames = error.__traceback__
    while frames and os.path.dirname(frames.tb_frame.f_code.co_filename) == PACKAGE:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def main(folder: str, *assignments: str) -> int:
    plan = read_plan(folder)
    from trainctl import _transfer as transfer

    def report(**fields: Any) -> None:
        Path(folder, transfer.REPORT).write_text(json.dumps(fields))

    report()
    values = {setting: int(value) for setting, value in (word.split("=") for word in assignments)}
    settings: dict[str, int | str] = {name: values[setting] for name, setting in plan["settings"].items()}
    on_cpu = os.environ.get("TRAINCTL_DEVICE") == "cpu"
    if on_cpu:
        settings.update(dict.fromkeys(plan["devices"], "cpu"))
    for filename, lines in plan["sources"].items():
        linecache.cache[filename] = (0, None, lines, filename)
    sys.modules["__main__"] = types.ModuleType("__main__")
    namespace = vars(sys.modules["__main__"])
    sys.argv = [""]
    vars(builtins).setdefault("display", lambda *values, **_: print(*values, sep="\n"))
    own_pid, first_path = os.getpid(), list(sys.path)

    try:
        for module in plan["modules"]:
            importlib.import_module(module)
        with Path(folder, transfer.INPUTS).open("rb") as file:
            loader = transfer.Loader(file, on_cpu)
            namespace.update(loader.load())
            definitions = loader.load()
        del loader  # An unpickler keeps every object that it has read alive.
        for definition in definitions:  # torch.save() and pickle look a class up by its name.
            if getattr(definition, "__qualname__", None) in plan["definitions"]:
                namespace.setdefault(definition.__qualname__, definition)

        try:
            value = execute(plan, settings, namespace)
        except SystemExit as request:
            if request.code not in (None, 0):
                raise
            value = None
        if os.getpid() != own_pid:  # The cell has forked.
            return 0

        results = {name: namespace[name] for name in plan["outputs"] if name in namespace}
        _, problems = transfer.send(
            Path(folder, transfer.RESULTS),
            {**results, transfer.VALUE: value},
            lambda file: transfer.Returner(file, definitions),
        )
    except Exception as error:
        text = describe(error)
        sys.stdout.flush()
        sys.stderr.write(text)
        report(traceback=text, missing=getattr(error, "name", None) if isinstance(error, NameError) else None)
        return 1
    shown = repr(value) if problems.pop(transfer.VALUE, None) else None
    added = [os.path.abspath(entry) for entry in sys.path if entry not in first_path]
    report(problems=problems, value=shown, path=added)
    return 0


if __name__ == "__main__":
    _self = sys.modules["__main__"]  # Keeps this module alive once the cell has taken the name __main__.
    sys.exit(main(*sys.argv[1:]))
