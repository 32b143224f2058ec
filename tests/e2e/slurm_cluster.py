"""A real Slurm of two nodes, on the loopback interface of a network that is its own."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import PATIENCE, until

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool-%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd-%n.pid
SlurmctldLogFile={root}/slurmctld.log
SlurmdLogFile={root}/slurmd-%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=2000
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=1
KillWait=5
GresTypes=gpu
NodeName=n1 NodeHostname=localhost Port=17001 CPUs=4 RealMemory=16000 Gres=gpu:2
NodeName=n2 NodeHostname=localhost Port=17002 CPUs=4 RealMemory=16000 Gres=gpu:2
PartitionName=main Nodes=n[1-2] Default=YES PriorityTier=1
PartitionName=urgent Nodes=n[1-2] PriorityTier=2
PartitionName=stopped Nodes=n[1-2] State=DOWN
"""

START = """
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname localhost
mount -t tmpfs tmpfs unshared
munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
  --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
slurmd -N n1
slurmd -N n2
touch started
while :; do
  if [ -e controller-off ]; then sleep 0.1; else slurmctld -D >/dev/null 2>&1 || sleep 0.1; fi
done
"""

# Each call is noted. A test can put a script of its own before or after one.
WRAPPER = """#!/bin/sh
echo "$(date +%s.%N) {name} $*" >>{root}/calls
[ ! -e {root}/before-{name} ] || . {root}/before-{name}
{enter} {program} "$@"
status=$?
[ ! -e {root}/after-{name} ] || . {root}/after-{name}
exit $status
"""


class Cluster:
    def __init__(self):
        assert shutil.which("slurmctld", path="/usr/sbin"), "run the tests through ./dev test, which installs Slurm"
        assert os.geteuid() == 0, "slurmd needs root"
        self.root = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.root.chmod(0o755)
        self.unshared = self.root / "unshared"
        for folder in ("state", "spool-n1", "spool-n2", "unshared", "bin"):
            (self.root / folder).mkdir()
        (self.root / "slurm.conf").write_text(CONFIGURATION.format(root=self.root))
        (self.root / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
        (self.root / "munge.key").write_bytes(os.urandom(128))
        (self.root / "munge.key").chmod(0o600)
        self.env = {"SLURM_CONF": str(self.root / "slurm.conf"), "PATH": f"{self.root}/bin:{os.environ['PATH']}"}
        namespaces = ["--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        own_env = {**self.env, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        self.process = subprocess.Popen(["unshare", *namespaces, "bash", "-c", START], cwd=self.root, env=own_env)
        until(lambda: (self.root / "started").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, "Slurm did not start"
        self.enter = ["nsenter", f"--target={self.process.pid}", "--net", "--uts"]
        for name in ("sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            # On a node, which has process ids of its own, the network is the right one already.
            enter = f'$([ -n "$SLURMD_NODENAME" ] || echo {shlex.join(self.enter)})'
            text = WRAPPER.format(name=name, root=self.root, enter=enter, program=shutil.which(name))
            (self.root / "bin" / name).write_text(text)
            (self.root / "bin" / name).chmod(0o755)
        self.until_idle()

    def __call__(self, *words, check=True, env=None, cwd=None):
        """Runs one of Slurm's commands, unnoted."""
        command = [*self.enter, shutil.which(words[0]), *map(str, words[1:])]
        done = subprocess.run(
            command, env={**(env or {}), **self.env}, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip()

    def until_idle(self):
        until(lambda: self("sinfo", "-h", "-N", "-p", "main", "-o", "%T", check=False).split() == ["idle", "idle"])

    def live_jobs(self):
        return self("squeue", "-h", "-o", "%i").split()

    def field(self, job, name):
        return self("scontrol", "show", "job", job).split(f" {name}=")[1].split()[0]

    def calls(self, name):
        """The time and the arguments of each call of this command by trainctl."""
        lines = (line.split(" ", 2) for line in (self.root / "calls").read_text().splitlines())
        return [(float(line[0]), line[2]) for line in lines if line[1:2] == [name]]

    def stop_controller(self):
        (self.root / "controller-off").touch()
        self("scontrol", "shutdown", "slurmctld")
        until(lambda: not (self.root / "slurmctld.pid").exists())

    def start_controller(self):
        (self.root / "controller-off").unlink(missing_ok=True)

    def reset(self):
        for script in [*self.root.glob("before-*"), *self.root.glob("after-*")]:
            script.unlink()
        self.start_controller()
        until(lambda: "is UP" in self("scontrol", "ping", check=False))
        self("scancel", "--user=root")
        self("scontrol", "update", "nodename=n1,n2", "state=resume", check=False)
        self.until_idle()
        (self.root / "calls").write_text("")

    def shut_down(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.root, ignore_errors=True)
