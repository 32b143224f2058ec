"""trainctl, task-spooler and pueue behind one interface, each with private state and one job at a time."""

import contextlib
import errno
import json
import os
import shutil
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

from common import CACHE, timed, until


class Queue(contextlib.ExitStack):
    """Leaving a `with` block stops its daemon.

    A kind of queue has `name`, `pid`, the words `SUBMIT` and `LIST`, and the word `SUCCESS` of a listed job, and:
    `wait()` for the newest job; `log(id)`, a job's output file; `successes()`, for each job whether it succeeded.
    """

    def __init__(self, program, folder, env):
        super().__init__()
        assert program and Path(program).exists(), f"{self.name} is not installed; run ./dev bench"
        folder.mkdir(exist_ok=True)
        self.program, self.folder, self.env = program, folder, env
        self.ids = []

    def timed(self, *arguments):
        return timed([self.program, *arguments], self.env)

    def call(self, *arguments):
        return self.timed(*arguments)[1]

    def submit(self, *command):
        """Returns the milliseconds that it took."""
        milliseconds, output = self.timed(*self.SUBMIT, *command)
        self.ids.append(str(int(output)))
        return milliseconds

    def fill(self, count):
        """Runs trivial jobs until it has so many, in lots: task-spooler takes under 1,000 unfinished ones."""
        while len(self.ids) < count:
            for _ in range(min(500, count - len(self.ids))):
                self.submit("true")
            self.wait()

    def list_all(self):
        """Returns the milliseconds that it took. Every job must be there as a success."""
        milliseconds, output = self.timed(*self.LIST)
        listed = sum(self.SUCCESS in line.split() for line in output.splitlines())
        assert listed == len(self.ids), f"{self.name} lists {listed} of {len(self.ids)} jobs"
        return milliseconds

    def check(self):
        successes = self.successes()
        assert sum(successes) == len(successes) == len(self.ids), f"{sum(successes)} succeeded in {self.name}"

    @contextlib.contextmanager
    def blocked(self):
        """Runs a job for as long as the block does, and gives the pid of that job's parent."""
        gate, parent = self.folder / "gate", self.folder / "parent"
        os.mkfifo(gate)
        self.submit("sh", "-c", 'echo $PPID > "$0" && exec cat "$1"', str(parent), str(gate))

        def open_gate():
            try:
                return os.open(gate, os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                return None

        with open(until(open_gate, f"{self.name} to start a job"), "w"):
            gate.unlink()
            yield int(parent.read_text())

    def new_socket_path(self):
        """The checkout's path may be too long for a socket."""
        return f"{self.enter_context(tempfile.TemporaryDirectory())}/socket"


class Trainctl(Queue):
    name = "trainctl"
    SUBMIT, LIST, SUCCESS = ("submit", "--"), ("status", "--all"), "succeeded"

    def __init__(self, bench):
        self.bench = bench.another(self.name)
        super().__init__(self.bench.program, self.bench.folder, self.bench.env)
        self.enter_context(self.bench)
        if json.loads(self.call("gpus", "--json"))["gpus"]:  # Without, one at a time is the default.
            (self.bench.home / "settings.yaml").write_text("max_parallel: 1\n")

    @property
    def pid(self):
        return self.bench.daemon_pid()

    def wait(self):
        self.call("wait", self.ids[-1])

    def log(self, job):
        return Path(json.loads(self.call("status", "--json", job))["jobs"][0]["attempts"][0]["log"])

    def successes(self):
        return [job["state"] == "succeeded" and len(job["attempts"]) == 1 for job in self.bench.jobs("--all")]


class TaskSpooler(Queue):
    name = "task-spooler"
    SUBMIT, LIST, SUCCESS = (), ("-l",), "finished"

    def __init__(self, bench):
        super().__init__(shutil.which("tsp"), bench.folder / self.name, dict(bench.env))
        # By default it forgets all but 1,000 jobs.
        self.env.update(TS_SOCKET=self.new_socket_path(), TMPDIR=str(self.folder), TS_MAXFINISHED="1000000")
        self.call("-S", "1")
        self.callback(self.call, "-K")
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.env["TS_SOCKET"])
            self.pid = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]

    def wait(self):
        self.call("-w", self.ids[-1])

    def log(self, job):
        return Path(self.call("-o", job).strip())

    def successes(self):
        # The third column is the log's path, which may have spaces.
        rows = [line.replace(str(self.folder), "").split() for line in self.call("-l").splitlines()[1:]]
        return [(row[1], row[3]) == ("finished", "0") for row in rows]


class Pueue(Queue):
    name = "pueue"
    SUBMIT, LIST, SUCCESS = ("add", "--print-task-id", "--escape", "--"), ("status",), "Success"

    def __init__(self, bench):
        folder = bench.folder / self.name
        super().__init__(CACHE / "pueue/bin/pueue", folder, {**bench.env, "PUEUE_CONFIG_PATH": f"{folder}/pueue.yml"})
        self.socket = Path(self.new_socket_path())
        paths = {
            "pueue_directory": folder,
            "runtime_directory": folder,
            "alias_file": folder / "aliases.yml",
            "unix_socket_path": self.socket,
        }
        (folder / "pueue.yml").write_text(json.dumps({"shared": paths}, default=str))
        self.start()
        self.callback(self.stop)

    def start(self):
        self.daemon = subprocess.Popen([self.program.with_name("pueued")], env=self.env, stdout=subprocess.DEVNULL)
        self.pid = self.daemon.pid
        until(self.socket.exists, "pueued to listen")
        self.call("group")

    def stop(self):
        self.daemon.terminate()
        self.daemon.wait()
        self.socket.unlink(missing_ok=True)

    def statuses(self):
        return [task["status"] for task in json.loads(self.call("status", "--json"))["tasks"].values()]

    def wait(self):
        """`pueue wait` looks only every two seconds."""
        until(lambda: all("Done" in status for status in self.statuses()), "pueue's jobs", seconds=600)

    def log(self, job):
        return self.folder / "task_logs" / f"{job}.log"

    def successes(self):
        return [status.get("Done", {}).get("result") == "Success" for status in self.statuses()]

    def fill(self, count):
        """Runs one job, and copies its entry in the saved state. Running 5,000 would take 25 minutes."""
        if len(self.ids) >= count:
            return
        self.submit("true")
        self.wait()
        self.stop()
        file = self.folder / "state.json"
        state = json.loads(file.read_text())
        task = state["tasks"][self.ids[-1]]
        while len(self.ids) < count:
            number = int(self.ids[-1]) + 1
            state["tasks"][str(number)] = {**task, "id": number}
            self.ids.append(str(number))
        file.write_text(json.dumps(state))
        self.start()

    def finish_and_forget(self):
        """Runs the queued jobs side by side. It rewrites its whole list at each change, so a long one would slow it."""
        self.call("parallel", "0")
        self.wait()
        self.check()
        self.call("parallel", "1")
        self.call("clean")
        self.ids.clear()
