"""The executed copy of a notebook: the cell that trainctl puts at the top, and how the copy is saved."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

import nbformat
from papermill.engines import NotebookExecutionManager

TAG = "trainctl"
ALTERED = {"effective_batch": "the effective batch size", "code": "the code"}


def as_text(words: str) -> str:
    """Markdown that shows just these words."""
    return re.sub(r"([\\`*\[\]$]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(words.split())).replace("<", "&lt;")


def story_of(history: dict[str, Any]) -> list[str]:
    """Paragraphs of Markdown; there are none for a first attempt that runs as submitted."""
    story = []
    if history["learned_from"] is not None:
        remedies = ", ".join(f"`{name}`" for name in history["in_force"])
        story.append(f"It started with the settings that worked for job {history['learned_from']}: {remedies}.")
    for failure in history["failures"]:
        story.append(f"Attempt {failure['number']} failed (`{failure['cause']}`). {as_text(failure['summary'])}")
        if failure["evidence"]:
            story.append("    " + " ".join(failure["evidence"].splitlines()))
        story.append(f"Next (`{failure['remedy']}`): {as_text(failure['decision'])}.")
    if history["altered"]:
        changed = ", ".join(ALTERED.get(name, f"the {name}") for name in history["altered"])
        story.append(f"The results may differ from those of the job as submitted, since this changed: {changed}.")
    return story


class ExecutedCopy(NotebookExecutionManager):  # type: ignore[misc]
    """papermill saves the copy before and after each cell, and every half minute while a cell runs."""

    def __init__(self, notebook: Any, path: str, history: dict[str, Any]) -> None:
        super().__init__(notebook, progress_bar=False)
        self.path = os.path.realpath(path)
        self.history = history
        self.ending = ""
        self.trouble: OSError | None = None

    def opening(self) -> list[Any]:
        story = story_of(self.history) + ([f"This attempt stopped: {as_text(self.ending)}"] if self.ending else [])
        if not story:
            return []
        title = f"**trainctl: job {self.history['job']}, attempt {self.history['attempt']}**"
        cell = nbformat.v4.new_markdown_cell("\n\n".join([title, *story]), metadata={"tags": [TAG]})
        if self.nb.nbformat_minor < 5:
            cell.pop("id", None)
        return [cell]

    def write(self) -> None:
        """A kill leaves the last copy whole."""
        whole = nbformat.NotebookNode({**self.nb, "cells": self.opening() + self.nb.cells})
        folder, name = os.path.split(self.path)
        os.makedirs(folder, exist_ok=True)
        is_special = os.path.exists(self.path) and not os.path.isfile(self.path)
        draft = self.path if is_special else os.path.join(folder, f".{name[:50]}.{self.history['job']}.part")
        try:
            with open(draft, "w", encoding="utf-8", errors="replace") as file:
                file.write(nbformat.v4.writes(whole) + "\n")
            if not is_special:
                os.replace(draft, self.path)
        except OSError as error:
            if not is_special and os.path.exists(draft):
                os.remove(draft)
            raise OSError(error.errno, error.strerror, self.path) from None

    def save(self, **_: Any) -> None:
        """Training goes on if saving fails."""
        try:
            self.write()
            self.trouble = None
        except OSError as error:
            if self.trouble is None:
                print(f"trainctl: warning: the executed copy was not saved: {error.strerror}", file=sys.stderr)
            self.trouble = error
        self.last_save_time = self.now()
