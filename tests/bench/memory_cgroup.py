"""A memory cgroup, in which the kernel kills what takes too much."""

import contextlib
import os
import subprocess
import threading
from pathlib import Path

from common import MIB, until


@contextlib.contextmanager
def memory_cgroup(limit_mib):
    """Gives the words that run a command in a new child group. Its processes must have ended when the block does."""
    own = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    v1 = [path for _, controllers, path in own if "memory" in controllers.split(",")]
    if not v1:
        command = ["systemd-run", "--quiet", "--scope", *(["--user"] if os.geteuid() else [])]
        # Before systemd 253 a scope has no such policy, and needs none.
        if subprocess.run([*command, "-pOOMPolicy=continue", "true"], capture_output=True).returncode == 0:
            command.append("-pOOMPolicy=continue")
        yield [*command, f"-pMemoryMax={limit_mib}M", "-pMemorySwapMax=0"]
        return
    root = Path("/sys/fs/cgroup/memory")
    parent = root / v1[0].lstrip("/")
    group = (parent if parent.exists() else root) / f"trainctl-bench-{threading.get_native_id()}"
    group.mkdir()
    try:
        (group / "memory.limit_in_bytes").write_text(str(limit_mib * MIB))
        (group / "memory.swappiness").write_text("0")
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        until(lambda: not (group / "cgroup.procs").read_text(), f"{group} to empty")
        group.rmdir()
