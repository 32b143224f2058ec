"""Terminals for the tests of `status` and `top`: a bare pseudo-terminal, and a private tmux."""

import contextlib
import fcntl
import os
import re
import shlex
import shutil
import struct
import subprocess
import tempfile
import termios
from pathlib import Path

from harness import GATE, PATIENCE, until

# What would change the look of a command's output.
LOOKS = ("COLUMNS", "LINES", "NO_COLOR", "TERM", "TMUX", "LANG", "LC_ALL", "LC_CTYPE")


def environment(ctl, **extra):
    return {**{name: value for name, value in ctl.env.items() if name not in LOOKS}, "TERM": "xterm", **extra}


def open_terminal(columns, rows=24):
    """The two ends of a new pseudo-terminal: the user's, and the program's."""
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    return ours, theirs


def on_terminal(ctl, *arguments, columns=80, status=0, **env):
    """What a command writes to a terminal."""
    ours, theirs = open_terminal(columns)
    command = [ctl.program, *map(str, arguments)]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment(ctl, **env))
    os.close(theirs)
    output = b""
    with contextlib.suppress(OSError):  # How Linux tells that the other end has closed.
        while chunk := os.read(ours, 65536):
            output += chunk
    os.close(ours)
    assert process.wait(PATIENCE) == status, output
    return output.decode().replace("\r\n", "\n")


def without_colour(text):
    return re.sub(r"\x1b\[\d*m", "", text)


def training(loss="0.5"):
    """A command that prints a tqdm bar up to 40 of 100 steps, at 2 a second, and then waits for the file "go"."""
    bar = r"\r %d%%|####      | %d/100 [00:%02d<00:%02d,  2.00it/s, loss=%s]"
    return f"for n in 36 38 40; do printf '{bar}' $n $n $((n / 2)) $((50 - n / 2)) {loss}; done; {GATE}"


class Tmux:
    """One pane, with a shell in it, on a server of its own."""

    def __init__(self, ctl, columns=100, rows=30):
        self.ctl = ctl
        self.folder = Path(tempfile.mkdtemp(prefix="trainctl-tmux-"))  # A socket's path must be short.
        self(
            "-f", os.devnull, "new-session", "-d", "-x", columns, "-y", rows, "exec sh -i", ";", "set", "status", "off"
        )
        self.resize(columns, rows)
        # Until its shell runs, tmux may not have set the modes of the pane's terminal.
        self.type("echo ready $((6 * 7))")
        self.shows("ready 42")
        self.type("clear")
        self.shows(without="ready 42")

    def __call__(self, *arguments):
        command = ["tmux", "-u", "-S", self.folder / "socket", *map(str, arguments)]
        env = environment(self.ctl, SHELL="/bin/sh", ENV=os.devnull)
        return subprocess.run(command, env=env, cwd=self.ctl.folder, capture_output=True, check=True).stdout.decode()

    def close(self):
        self("kill-server")
        shutil.rmtree(self.folder)

    def type(self, line):
        self("send-keys", "-l", line)
        self.press("Enter")

    def start(self, *arguments, **env):
        """Runs trainctl in the shell, and returns its pid."""
        (self.ctl.folder / "shown.pid").unlink(missing_ok=True)
        words = ["env", *(f"{name}={value}" for name, value in env.items()), str(self.ctl.program), *arguments]
        self.type(f"clear; sh -c 'echo $$ > shown.pid; exec \"$@\"' sh {shlex.join(words)}")
        return self.ctl.pid_in("shown.pid")

    def press(self, *keys):
        self("send-keys", *keys)

    def resize(self, columns, rows):
        self("resize-window", "-x", columns, "-y", rows)

    def ask(self, name):
        return self("display-message", "-p", f"#{{{name}}}").strip()

    def screen(self, *options):
        return self("capture-pane", "-p", *options)

    def shows(self, *patterns, without=None):
        """Waits for a screen that matches them all, and returns it."""

        def matching():
            screen = self.screen()
            found = all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns)
            return found and not (without and re.search(without, screen)) and screen

        try:
            return until(matching)
        except AssertionError:
            raise AssertionError(f"{patterns} never matched:\n{self.screen()}") from None
