"""The line of the `%%trainctl` cell magic."""

from __future__ import annotations

import argparse
import keyword
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError

from . import _cell

_HELP = """\
Run this cell in a process of its own, which trainctl retries after a crash or running out of memory.

The notebook's variables, functions, classes and modules that the cell uses are copied in. The variables that -o names
come back, and so does the value of a last expression. A variable such as BATCH_SIZE, passed in or assigned at the
cell's top level, is changed for a retry. Interrupting the cell cancels the job.

Other options are those of `trainctl run`: --name, --memory, --gpus, --batch-size, --priority, --after.

    %%trainctl -o model,losses --memory 8G --set retry.max_attempts=5
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `%%trainctl?`")


def _names(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise argparse.ArgumentTypeError(f"`{name}` is not the name of a variable")
    return names


def parser() -> _Parser:
    result = _Parser(
        "%%trainctl",
        usage="%(prog)s [-i NAMES] [-o NAMES] [options]",
        description=_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    names: dict[str, Any] = {"type": _names, "nargs": "+", "action": "extend", "default": [], "metavar": "NAMES"}
    result.add_argument("-i", "--in", "--input", dest="inputs", help="Variables to pass in", **names)
    result.add_argument("-o", "--out", "--output", dest="outputs", help="Variables to bring back", **names)
    result.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="Set a key of the job file")
    return result


class Options:
    """The magic's line."""

    def __init__(self, line: str) -> None:
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise UsageError(f"the line of %%trainctl cannot be read: {error}") from None
        given, self.words = parser().parse_known_args(words)
        self.inputs = [name for names in given.inputs for name in names]
        self.outputs = [name for names in given.outputs for name in names]
        self.stated: dict[str, str] = {}
        for assignment in given.set:
            key, _, value = assignment.partition("=")
            key = key.lower().replace("-", "_")
            self.stated[key] = value
            if key.partition(".")[0] in ("command", "notebook", "sweep"):
                raise UsageError(f"a cell is one job, whose command is the cell, so `{key}` cannot be set")
            if not (key.startswith("knobs.") and self.variable_for(key.removeprefix("knobs."))):
                self.words.append(f"--set={assignment}")
        if "--" in self.words:
            raise UsageError("the cell is the command, so nothing goes after `--`")
        if self.words and not self.words[0].startswith("-"):
            raise UsageError(f"`{self.words[0]}` is no option; variables are named after -i or -o; see `%%trainctl?`")
        self.wants_help = "-h" in self.words or "--help" in self.words

    def leaves_alone(self, setting: str) -> bool:
        return self.stated.get(f"knobs.{setting}", self.stated.get("knobs", "")).lower() in ("false", "no", "off")

    def variable_for(self, setting: str) -> str | None:
        named = self.stated.get(f"knobs.{setting}")
        return named if setting in _cell.SETTING_NAMES and not self.leaves_alone(setting) else None

    def places_job(self) -> bool:
        keys = [key for key in self.stated if key in ("device", "resources") or key.startswith("resources.gpu")]
        return bool(keys) or any(word.startswith("--gpus") for word in self.words)
