"""The private folder of a cell's job, and the process that tidies up should the kernel die."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile

from ._program import Program, is_inside_job

# Reads the pid of `trainctl run`, and then a line that dismisses it. Its input ends without one if the kernel is gone.
# It leaves its parent and carries the daemon's mark, so that it lives on if the kernel is a job that is being killed.
_GUARD = """
exec 3<&0
{
  read -r pid && read -r _ && exit
  if [ -n "$pid" ] && kill "$pid"; then
    for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$pid" && sleep 0.3; done
  fi
  if [ -d "$TRAINCTL_HOME" ]; then
    "$2" cancel --now 1
    "$2" daemon stop
  fi
  rm -rf -- "$1"
} <&3 &
"""


class Workspace:
    """As a context manager, `folder` and the `trainctl` to run the cell with.

    A kernel that is itself a job holds the slot and the GPU that the cell's job would wait for. Its cell therefore
    gets a daemon of its own, which lives in the folder.
    """

    def __init__(self) -> None:
        self.trainctl = Program()
        self.has_own_daemon = is_inside_job()

    def __enter__(self) -> Workspace:
        with contextlib.ExitStack() as undo:
            self.folder = tempfile.mkdtemp(prefix="trainctl-cell-")
            undo.callback(shutil.rmtree, self.folder, ignore_errors=True)
            environment = {"PATH": os.environ.get("PATH", os.defpath), "TRAINCTL_SUPERVISOR": "1"}
            if self.has_own_daemon:
                environment["TRAINCTL_HOME"] = self._make_home()
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "trainctl-cell-guard", self.folder, self.trainctl.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                env=environment,
                start_new_session=True,
            )
            undo.callback(self._guard.communicate, b"\n\n")
            if self.has_own_daemon:
                self.trainctl = Program(self.trainctl.path, environment["TRAINCTL_HOME"])
                undo.callback(self.trainctl.text, "daemon", "stop")
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def guard(self, pid: int) -> None:
        """Has this `trainctl run` told to cancel its job if the kernel dies."""
        assert self._guard.stdin
        self._guard.stdin.write(b"%d\n" % pid)

    def _make_home(self) -> str:
        home = self.path("home")
        os.mkdir(home, 0o700)
        config = _config_folder()
        for name in ("rules.d", "knobs.d"):
            os.symlink(os.path.join(config, name), os.path.join(home, name))
        try:
            with open(os.path.join(config, "settings.yaml"), "rb") as file:
                settings = file.read()
        except FileNotFoundError:
            settings = b""
        with open(os.path.join(home, "settings.yaml"), "wb") as copy:
            copy.write(without_cgroups(settings))  # A cgroup of its own would be outside the kernel's limit.
        return home


def _config_folder() -> str:
    if home := os.environ.get("TRAINCTL_HOME"):
        return os.path.abspath(home)
    base = os.environ.get("XDG_CONFIG_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/Library/Application Support" if sys.platform == "darwin" else "~/.config")
    return os.path.join(base, "trainctl")


def without_cgroups(settings: bytes) -> bytes:
    """A settings.yaml with `use_cgroups: false`. It is changed as text, since the kernel may have no YAML library."""
    text = settings.decode(json.detect_encoding(settings), "replace").encode()
    stated = rb"""(?im)^((?:[^#\n]*[{,])?[ \t]*["']?use[-_]cgroups["']?[ \t]*:\s*)[^\s,}]+"""
    text, count = re.subn(stated, rb"\1false", text)
    if count:
        return text
    first = re.search(rb"(?m)^(?:--- )?( *)(?!---|\.\.\.|%)[^\s#]", text)
    if not first:
        return b"use_cgroups: false\n"
    if first[0].endswith(b"{"):
        return text[: first.end()] + b"use_cgroups: false, " + text[first.end() :]
    return text[: first.start()] + first[1] + b"use_cgroups: false\n" + text[first.start() :]
