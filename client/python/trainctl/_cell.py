"""What the text of a cell shows: the names that the cell needs, and the variables that are settings."""

from __future__ import annotations

import ast
import dis
import numbers
import operator
import re
import types
from collections.abc import Iterator, Mapping
from typing import Any, Callable

# For each setting, ranks of variable names. A name counts only if the cell has no name of an earlier rank.
# tests/e2e/test_magic.py holds these names to the spellings in config/frameworks/.
SETTING_NAMES = {
    "batch_size": (
        "micro_batch_size per_device_train_batch_size",
        "batch_size batchsize train_batch_size training_batch_size batch_size_train train_bs train_batch "
        "batch_size_per_gpu batch_size_per_device per_gpu_batch_size per_device_batch_size device_batch_size "
        "mini_batch_size minibatch_size",
        "bs batch",
    ),
    "grad_accum": (
        "gradient_accumulation_steps gradient_accumulation grad_accumulation_steps grad_accumulation grad_accum_steps "
        "grad_accum grad_acc grad_acc_steps accumulate_grad_batches accumulation_steps accum_steps accum_iter "
        "accum_freq accum_grad accum_grad_iters accumulative_counts update_freq iter_size",
        "accumulation accumulate accum",
    ),
    "workers": ("num_workers n_workers nworkers dataloader_num_workers dataloader_workers", "workers"),
}

_ARITHMETIC: dict[type, Callable[[int, int], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        yield instruction
        if isinstance(instruction.argval, types.CodeType):
            yield from _instructions(instruction.argval)


def globals_read(code: types.CodeType) -> set[str]:
    return {step.argval for step in _instructions(code) if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}


def _names_in(node: ast.AST, context: type) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def _needs(statements: list[ast.stmt], bound: set[str]) -> set[str]:
    """The names that the statements may read before binding them. Adds the names that are surely bound to `bound`."""
    needed: set[str] = set()
    for statement in statements:
        if isinstance(statement, (ast.For, ast.With)):
            for head in [statement.iter] if isinstance(statement, ast.For) else statement.items:
                needed |= _names_in(head, ast.Load) - bound
            if isinstance(statement, ast.For):
                needed |= _names_in(statement.target, ast.Load) - bound
                needed |= _needs(statement.body, bound | _names_in(statement.target, ast.Store))
                needed |= _needs(statement.orelse, set(bound))
            else:
                bound.update(
                    *(_names_in(item.optional_vars, ast.Store) for item in statement.items if item.optional_vars)
                )
                needed |= _needs(statement.body, bound)
            continue
        changed = (each.target for each in ast.walk(statement) if isinstance(each, ast.AugAssign))
        read = _names_in(statement, ast.Load) | _names_in(statement, ast.Del)
        needed |= read.union(*(_names_in(target, ast.Store) for target in changed)) - bound
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            bound.update(alias.asname or alias.name.partition(".")[0] for alias in statement.names)
        elif isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            bound.add(statement.name)
        else:
            bound.update(name for name, _ in assignments(statement))
    return needed


def names_needed(tree: ast.Module, code: types.CodeType) -> set[str]:
    """The global names that the cell may use before setting them."""
    deleted = {step.argval for step in _instructions(code) if step.opname in ("DELETE_NAME", "DELETE_GLOBAL")}
    return _needs(tree.body, set()) & (globals_read(code) | deleted)


def dotted_names(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """("a", ".b.c") for each a.b.c, and also ("a", ".b")."""
    for node in ast.walk(tree):
        rest = ""
        while isinstance(node, ast.Attribute):
            rest, node = f".{node.attr}{rest}", node.value
        if rest and isinstance(node, ast.Name):
            yield node.id, rest


def _paired(target: ast.expr, value: ast.expr | None) -> Iterator[tuple[str, ast.expr | None]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, (ast.Tuple, ast.List)):
        values = value.elts if isinstance(value, (ast.Tuple, ast.List)) else []
        for place, part in enumerate(target.elts):
            yield from _paired(part, values[place] if len(values) == len(target.elts) else None)


def assignments(statement: ast.stmt) -> Iterator[tuple[str, ast.expr | None]]:
    """The names that a plain assignment sets, each with its own expression, or None after unpacking."""
    if isinstance(statement, ast.Assign):
        for target in statement.targets:
            yield from _paired(target, statement.value)
    elif isinstance(statement, ast.AnnAssign) and statement.value:
        yield from _paired(statement.target, statement.value)


def whole_number(value: Any) -> int | None:
    return int(value) if isinstance(value, numbers.Integral) and not isinstance(value, bool) else None


def _worked_out(node: ast.expr | None, known: Mapping[str, int | None]) -> int | None:
    if isinstance(node, ast.Constant):
        return whole_number(node.value)
    if isinstance(node, ast.Name):
        return known.get(node.id)
    if not isinstance(node, ast.BinOp) or type(node.op) not in _ARITHMETIC:
        return None
    left, right = _worked_out(node.left, known), _worked_out(node.right, known)
    if left is None or right is None or right <= 0 or (isinstance(node.op, (ast.Pow, ast.LShift)) and right > 64):
        return None
    return whole_number(_ARITHMETIC[type(node.op)](left, right))


def numbers_in(tree: ast.Module, passed: Mapping[str, Any]) -> dict[str, list[int | None]]:
    """The integers that each variable is passed in with and given at the top level. None is an unknown value."""
    known = {name: whole_number(value) for name, value in passed.items()}
    values = {name: [value] for name, value in known.items()}
    as_passed = set(passed)
    for statement in tree.body:
        for name, value in [(name, _worked_out(node, known)) for name, node in assignments(statement)]:
            if name in as_passed and name not in _names_in(statement, ast.Load):
                values[name] = []  # The cell overwrites the passed value without reading it.
            as_passed.discard(name)
            known[name] = value
            values.setdefault(name, []).append(value)
        if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
            known[statement.target.id] = None
            values.setdefault(statement.target.id, []).append(None)
    return values


def candidates(setting: str, values: Mapping[str, list[int | None]]) -> list[str]:
    """The variables whose names are spellings of this setting."""
    for rank in SETTING_NAMES[setting]:
        names = [name for name in values if name.lower() in rank.split()]
        if found := [name for name in names if any(value is not None for value in values[name])]:
            return found
    return []


def devices_in(tree: ast.Module, passed: Mapping[str, Any]) -> list[str]:
    """The variables called `device` that are passed in or assigned at the top level, always with a GPU's name."""
    given = list(passed.items())
    for statement in tree.body:
        given += [
            (name, node.value if isinstance(node, ast.Constant) else None) for name, node in assignments(statement)
        ]
    other = {
        name for name, value in given if not (isinstance(value, str) and re.fullmatch(r"(cuda|mps)(:\d+)?", value))
    }
    return sorted({name for name, _ in given if name.lower() == "device"} - other)


def with_settings(tree: ast.Module, settings: Mapping[str, int | str]) -> ast.Module:
    """The cell with these variables set again after each top-level assignment to them."""
    body: list[ast.stmt] = []
    for statement in tree.body:
        body.append(statement)
        for name, _ in assignments(statement):
            if name in settings:
                again = ast.Assign([ast.Name(name, ast.Store())], ast.Constant(settings[name]))
                body.append(ast.fix_missing_locations(ast.copy_location(again, statement)))
    return ast.Module(body, [])
