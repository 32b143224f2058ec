"""A private machine to break, and ways to see what a test has left on the real one."""

import contextlib
import errno
import json
import os
import signal
import subprocess
import uuid
from pathlib import Path

from harness import GATE, UNSHARE, Trainctl, until

# Waits for the file "go". Each run adds its pid to "runs".
PAUSE = f"echo $PPID > shim; echo $$ >> runs; echo before; {GATE}; echo after"


def attempt_folder(job):
    return Path(job["attempts"][-1]["log"]).parent


def state_folder(ctl):
    (folder,) = ctl.home.glob("machine-*")
    return folder


def processes_of(ctl):
    """The command lines, by pid, of every client, daemon, shim and job of this home."""
    found, home = {}, os.fsencode(ctl.home)
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (folder / "cmdline").read_bytes()
            if home in words + (folder / "environ").read_bytes():
                found[int(folder.name)] = words
    return found


def cgroups_of(jobs):
    """The cgroups that are named after these jobs' attempts."""
    tokens = {Path(attempt["log"]).parent.name.partition("-")[2] for job in jobs for attempt in job["attempts"]}
    return [folder for folder, _, _ in os.walk("/sys/fs/cgroup") if folder.rpartition("-")[2] in tokens]


class Machine(Trainctl):
    """trainctl with mounts, pids and a host name of its own. Nothing in it outlives the test's process."""

    def __init__(self, home, folder):
        super().__init__(home, folder)
        self.home.mkdir(exist_ok=True)
        self.boot()

    def boot(self):
        # Its first process reaps orphans, and the kernel kills all others when it ends.
        command = [*UNSHARE, "--uts", "--pid", "--fork", "--mount-proc", "bash", "-c", "echo up; read"]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"up\n", "the test needs mount and pid namespaces"
        self.init = int(subprocess.check_output(["pgrep", "-P", str(self.holder.pid)]))
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        self.enter = ["nsenter", f"--target={self.init}", *user, "--mount", "--uts", "--pid", "env", "-C", self.folder]

    def cut_power(self):
        """Kills every process in it at once."""
        self.holder.communicate()
        self.kills += 1

    def take_new_boot_id(self):
        self.cover("/proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")

    def cover(self, path, text):
        """Gives a file of the system another content, on this machine alone."""
        source = self.folder.parent / uuid.uuid4().hex
        source.write_text(text)
        self.shell('mount --bind "$1" "$2"', source, path)

    def _call(self, arguments, env, options):
        return super()._call(arguments, env, {**options, "wrapper": [*self.enter, *options.get("wrapper", [])]})

    def wait(self, reference):
        answer = self("wait", "--json", "--timeout", "1m", reference, status=None)
        assert answer.returncode in (0, 1), self("status").out
        return json.loads(answer.out)["jobs"][0]

    def shell(self, script, *arguments):
        done = subprocess.run([*self.enter, "bash", "-ec", script, "-", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def path(self, inside):
        """The path by which the test reaches one of the machine's files."""
        return Path(f"/proc/{self.init}/root{inside}")

    def is_alive(self, pid):
        return self.shell('ps -o stat= -p "$1" || true', str(pid)).strip()[:1] not in ("", "Z")

    def kill(self, pid):
        self.shell(f'kill -{signal.SIGKILL.value} "$1"', str(pid))
        until(lambda: not self.is_alive(pid))

    def kill_daemon(self):
        self.kill(self.daemon()["pid"])
        self.kills += 1

    def mount_disk(self, folder, options="size=8m"):
        self.shell('mkdir -p "$1"; mount -t tmpfs -o "mode=700,$2" tmpfs "$1"', folder, options)

    def fill(self, disk, leave=0):
        """Takes all but `leave` bytes of the disk. Returns the file to delete."""
        filler = self.path(disk) / "filler"
        with filler.open("wb", buffering=0) as file:
            try:
                while file.tell() < 64 << 20:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            assert file.tell() < 64 << 20, f"{disk} is no small disk"
            file.truncate(file.tell() - leave)
        return filler
