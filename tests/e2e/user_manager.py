"""A real `systemd --user` and a login session, in private namespaces below a cgroup of the test's own."""

import os
import subprocess
from pathlib import Path

from harness import UNSHARE, Trainctl, until

SLICE = "user.slice/user-0.slice"
LOGIN = f"{SLICE}/session-1.scope"
MANAGER = f"{SLICE}/user@0.service"

BOOT = f"""
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /etc/systemd
mount -t tmpfs tmpfs /var/lib/systemd
mkdir -p /run/systemd/system /var/lib/systemd/linger /etc/systemd/user /run/user
mkdir -m 700 /run/user/0
umount -R /sys/fs/cgroup || mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
cd /sys/fs/cgroup
mkdir -p init.scope {LOGIN} {MANAGER}
echo $$ > init.scope/cgroup.procs
(echo 0 > {MANAGER}/cgroup.procs && cd / && exec /lib/systemd/systemd --user --log-target=console) &
echo booted
exec > /dev/null
read -r _ || true
"""


def without_manager(ctl, folder):
    """Gives `ctl` a home of its own, and no way to the manager of whoever runs the tests."""
    for name in [name for name in ctl.env if name.startswith(("XDG_", "DBUS_"))]:
        del ctl.env[name]
    (folder / "user").mkdir(exist_ok=True)
    ctl.env.update(HOME=str(folder / "user"), XDG_RUNTIME_DIR=str(folder / "no-runtime"))


def _own_cgroup(pid):
    lines = Path("/proc/self/mounts").read_text().splitlines()
    mount = next(line.split()[1] for line in lines if line.split()[2] == "cgroup2")
    return Path(mount + Path(f"/proc/{pid}/cgroup").read_text().rpartition("0::")[2].strip())


class Login(Trainctl):
    """Runs each command in the login session. Pids are those of its namespace."""

    def __init__(self, folder, wrapper):
        super().__init__(folder / "state", folder / "work")
        without_manager(self, folder)
        self.env["XDG_RUNTIME_DIR"] = "/run/user/0"
        self.unit = folder / "user/.config/systemd/user/trainctl.service"
        namespaces = [*UNSHARE, "--pid", "--cgroup", "--fork", "--kill-child", "--mount-proc"]
        enter = 'echo started && read -r group && echo 0 > "$group/cgroup.procs" && exec "$@"'
        with open(folder / "systemd.log", "w") as log:
            self.machine = subprocess.Popen(
                [*wrapper, "sh", "-c", enter, "sh", *namespaces, "bash", "-ec", BOOT],
                env={name: self.env[name] for name in ("PATH", "HOME", "XDG_RUNTIME_DIR")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        assert self.machine.stdout.readline() == "started\n"
        self.group = _own_cgroup(self.machine.pid) / f"trainctl-test-{os.getpid()}"
        self.group.mkdir()
        self.boot_log = folder / "systemd.log"

    def boot(self):
        print(self.group, file=self.machine.stdin, flush=True)
        assert self.machine.stdout.readline() == "booted\n", self.boot_log.read_text()
        init = (self.group / "init.scope/cgroup.procs").read_text().split()[0]
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        self.enter = ["sh", "-c", 'echo 0 > "$0" && exec "$@"', self.group / "init.scope/cgroup.procs"]
        self.enter += ["nsenter", "--target", init, *user, "--mount", "--pid", "--cgroup", "sh", "-c"]
        self.enter += [f'echo 0 > /sys/fs/cgroup/{LOGIN}/cgroup.procs && cd "$0" && exec "$@"', self.folder]
        until(lambda: self.shell("systemctl --user start dbus.socket", check=False).returncode == 0)
        until(lambda: self.shell("busctl --user status org.freedesktop.systemd1", check=False).returncode == 0)

    def _call(self, arguments, env, options):
        return super()._call(arguments, env, {**options, "wrapper": self.enter})

    def shell(self, command, check=True):
        done = subprocess.run([*self.enter, "sh", "-ec", command], env=self.env, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr + self.boot_log.read_text()
        return done

    def show(self, name):
        return self.shell(f"systemctl --user show --value -p {name} trainctl").stdout.strip()

    def cgroup_of(self, pid):
        return self.shell(f"cat /proc/{pid}/cgroup").stdout.rpartition("0::")[2].strip()

    def is_served(self):
        """Whether the daemon that answers is the unit's."""
        return str(self.daemon()["pid"]) == self.show("MainPID")

    def linger(self):
        self.shell("touch /var/lib/systemd/linger/root")

    def kill_user_processes(self):
        self.shell("echo KillUserProcesses=yes > /etc/systemd/logind.conf")

    def log_out(self):
        """As logind ends a session under KillUserProcesses=yes."""
        (self.group / LOGIN / "cgroup.kill").write_text("1")
        until(lambda: not (self.group / LOGIN / "cgroup.procs").read_text())

    def power_off(self):
        """The end of the namespace's first process is the end of all in it."""
        self.machine.stdin.close()
        self.machine.wait()
        self.machine.stdout.close()
        if self.group.exists():
            until(lambda: "populated 0" in (self.group / "cgroup.events").read_text())
            for folder, _, _ in os.walk(self.group, topdown=False):
                os.rmdir(folder)
