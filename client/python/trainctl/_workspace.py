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
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from ._program import Program, is_inside_job

# The guard reads the pid of `trainctl run`, and then a line that dismisses the guard. If the kernel has died, the input
# ends without that line. The guard leaves its parent and carries the daemon's mark, so as to outlive a kernel that is a
# job and is being killed.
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


@dataclass
class Workspace:
    """A cell's folder, and the `trainctl` to run the cell with."""

    folder: Path
    trainctl: Program
    has_own_daemon: bool
    guard: Callable[[int], Any]  # Takes the pid of `trainctl run`, whose job is then cancelled if the kernel dies.


@contextlib.contextmanager
def workspace() -> Iterator[Workspace]:
    """A Workspace that is removed afterwards.

    A kernel that is itself a job holds the slot and the GPU that the cell's job would wait for. Such a kernel's cell
    therefore gets a daemon of its own, which lives in the folder.
    """
    trainctl, has_own_daemon = Program(), is_inside_job()
    with contextlib.ExitStack() as undo:
        folder = Path(tempfile.mkdtemp(prefix="trainctl-cell-"))
        undo.callback(shutil.rmtree, folder, ignore_errors=True)
        environment = {"PATH": os.environ.get("PATH", os.defpath), "TRAINCTL_SUPERVISOR": "1"}
        if has_own_daemon:
            environment["TRAINCTL_HOME"] = _make_home(folder / "home")
        guard: Any = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "trainctl-cell-guard", folder, trainctl.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=environment,
            start_new_session=True,
        )
        undo.callback(guard.communicate, b"\n\n")
        if has_own_daemon:
            trainctl = Program(trainctl.path, environment["TRAINCTL_HOME"])
            undo.callback(trainctl.text, "daemon", "stop")
        yield Workspace(folder, trainctl, has_own_daemon, lambda pid: guard.stdin.write(b"%d\n" % pid))


def _make_home(home: Path) -> str:
    home.mkdir(0o700)
    config = _config_folder()
    for name in ("rules.d", "knobs.d"):
        (home / name).symlink_to(config / name)
    settings = (config / "settings.yaml").read_bytes() if (config / "settings.yaml").exists() else b""
    # A cgroup of the cell's own would be outside the kernel's memory limit.
    (home / "settings.yaml").write_bytes(without_cgroups(settings))
    return str(home)


def _config_folder() -> Path:
    if home := os.environ.get("TRAINCTL_HOME"):
        return Path(os.path.abspath(home))
    base = os.environ.get("XDG_CONFIG_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/Library/Application Support" if sys.platform == "darwin" else "~/.config")
    return Path(base, "trainctl")


def without_cgroups(settings: bytes) -> bytes:
    """A settings.yaml with `use_cgroups: false`. The text is edited, since the kernel may have no YAML library."""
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
