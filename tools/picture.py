"""Runs a real rescue on a pseudo-terminal, and draws what it printed as docs/rescue.svg.

Usage: picture.py BIN_FOLDER PYTHON_WITH_PYTORCH
"""

import contextlib
import fcntl
import html
import os
import re
import shlex
import struct
import subprocess
import sys
import tempfile
import termios
import textwrap
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMANDS = ["python train.py", "trainctl run --memory 750M -- python train.py"]

COLUMNS = 116
CELL_WIDTH, LINE_HEIGHT, MARGIN = 7.8, 19, 16
FONT = "13px ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
BACKGROUND, FOREGROUND = "#16191f", "#c9d1d9"

# By ANSI code.
STYLES = {
    "1": 'font-weight="bold" fill="#fff"',
    "2": 'fill="#8b949e"',
    "31": 'fill="#ff7b72"',
    "32": 'fill="#56d364"',
    "33": 'fill="#e3b341"',
    "36": 'fill="#56d4dd"',
}
CODE = re.compile(r"\x1b\[(\d+)m")


def run_on_terminal(command: str, env: dict[str, str]) -> list[str]:
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 50, COLUMNS, 0, 0))
    folder = ROOT / "examples" / "residual"
    process = subprocess.Popen(shlex.split(command), stdin=theirs, stdout=theirs, stderr=theirs, env=env, cwd=folder)
    os.close(theirs)
    output = b""
    with contextlib.suppress(OSError):  # How Linux tells that the other end has closed.
        while chunk := os.read(ours, 65536):
            output += chunk
    os.close(ours)
    if process.wait() != 0:
        sys.exit(f"`{command}` failed:\n{output.decode(errors='replace')}")
    return output.decode().splitlines()


def session(programs: Path, python: Path) -> Iterator[str]:
    """The lines of the screen, with ANSI codes."""
    with tempfile.TemporaryDirectory() as home:
        env = {
            "PATH": os.pathsep.join([str(programs), str(python.parent), os.defpath]),
            "HOME": home,
            "TRAINCTL_HOME": home,
            "TERM": "xterm-256color",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        try:
            for command in COMMANDS:
                yield f"\x1b[32m$\x1b[0m \x1b[1m{command}\x1b[0m"
                for line in run_on_terminal(command, env):
                    if any(str(path) in line for path in (home, ROOT, python.parent.parent)):
                        sys.exit(f"the output names a folder of this machine: {line}")
                    yield from [line] if CODE.search(line) else textwrap.wrap(line, COLUMNS) or [""]
        finally:
            run_on_terminal("trainctl daemon stop", env)


def spans(line: str) -> Iterator[str]:
    """Each is placed by its column, so that a table stays aligned in any font."""
    # trainctl's remarks have no colour of their own; this sets them off from the job's output.
    parts = ["0", *CODE.split(re.sub("^trainctl:", "\x1b[36mtrainctl:\x1b[0m", line))]
    column = 0
    for code, text in zip(parts[::2], parts[1::2]):
        for run in re.finditer(r"\S+(?: \S+)*", text):
            place = f'x="{MARGIN + (column + run.start()) * CELL_WIDTH:.1f}"'
            yield f"<tspan {f'{place} {STYLES[code]}' if code in STYLES else place}>{html.escape(run[0])}</tspan>"
        column += len(text)


def svg(lines: list[str]) -> str:
    width = round(max(len(CODE.sub("", line)) for line in lines) * CELL_WIDTH) + 2 * MARGIN
    height = len(lines) * LINE_HEIGHT + 2 * MARGIN
    rows = (
        f'<text y="{MARGIN + 14 + row * LINE_HEIGHT}">{"".join(spans(line))}</text>' for row, line in enumerate(lines)
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            f' role="img" fill="{FOREGROUND}" style="font: {FONT}">',
            "<title>trainctl rescues a PyTorch job that runs out of memory, and it ends with the same weights</title>",
            f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
            *rows,
            "</svg>\n",
        ]
    )


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    lines = list(session(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute()))
    if not any("(recompute)" in line for line in lines):
        sys.exit("the job needed no rescue on this machine; lower its --memory")
    (ROOT / "docs" / "rescue.svg").write_text(svg(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
