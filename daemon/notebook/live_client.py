"""Runs a notebook's cells, and copies the cells' output to the log as the output comes."""

from __future__ import annotations

import html
import re
import sys
from typing import Any

from nbclient.exceptions import CellExecutionError
from papermill.clientwrap import PapermillNotebookClient

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
REDRAWN = re.compile(r"^[^\n]*\r(?=[^\r\n])", re.MULTILINE)
BAR_END = re.compile(r"\[\d[\d:]+[<,].*\]\s*$")
LONGEST_MERGED = 16_384


class Stopped(Exception):
    """The job was told to stop, so no further cell starts."""


class LiveClient(PapermillNotebookClient):  # type: ignore[misc]
    kernel_echoes = False  # The kernel writes its streams to the log by itself.
    stop_signal = 0
    cell_index = -1
    failure: dict[str, Any] | None = None  # The kernel's reply to the cell that raised an exception.
    shown_error = False
    bar_start = ""
    in_bar = False

    def execute_cell(self, cell: Any, cell_index: int, **options: Any) -> Any:
        if self.stop_signal:
            raise Stopped
        self.cell_index = cell_index
        self.shown_error = False
        try:
            return super().execute_cell(cell, cell_index, **options)
        except CellExecutionError as error:
            self.failure = {"name": error.ename, "value": error.evalue}
            # %%capture and the like keep the traceback from the cell's output.
            if not self.shown_error and error.ename != "SystemExit":
                self.show(f"{error.ename}: {error.evalue}\n")
            raise
        finally:
            self.show("")

    def show(self, text: str) -> None:
        sys.stdout.write("\n" + text if self.in_bar else text)
        sys.stdout.flush()
        self.in_bar = False

    def show_widget(self, value: object) -> None:
        """tqdm's widget is two labels around a bar, and a job would look silent if the log lacked those labels."""
        text = html.unescape(value).replace("\u2007", " ") if isinstance(value, str) else ""
        if text.endswith("%"):
            self.bar_start = text
        elif BAR_END.search(text):
            self.in_bar = False
            self.show(f"\r{self.bar_start}|{text}")
            self.in_bar = True

    def process_message(self, message: dict[str, Any], cell: Any, cell_index: int) -> Any:
        kind, content = message["msg_type"], message["content"]
        if kind == "stream" and not self.kernel_echoes:
            self.show(content["text"])
        elif kind in ("execute_result", "display_data", "update_display_data") and "text/plain" in content["data"]:
            if "application/vnd.jupyter.widget-view+json" not in content["data"]:
                self.show(f"{content['data']['text/plain']}\n")
        elif kind == "error" and content["ename"] != "SystemExit":
            self.show(COLOUR.sub("", "\n".join(["", *content["traceback"], ""])))
            self.shown_error = bool(content["traceback"])
        elif kind == "comm_msg" and isinstance(state := content["data"].get("state"), dict):
            self.show_widget(state.get("value"))
        output = super().process_message(message, cell, cell_index)
        if kind == "stream" and output:
            merge_last_streams(cell.outputs)
        return output


def merge_last_streams(outputs: list[Any]) -> None:
    """Join a stream's outputs as Jupyter does, so that a week of progress bars fills neither memory nor the copy."""
    if len(outputs) > 1 and outputs[-2].get("name") == outputs[-1].name and len(outputs[-2].text) < LONGEST_MERGED:
        last = outputs.pop()
        outputs[-1].text += last.text
    outputs[-1].text = REDRAWN.sub("", outputs[-1].text)
