"""kill -9 of the daemon at random moments, under a stream of submissions, retries and cancellations."""

import collections
import fcntl
import json
import os
import random
import re
import signal
import statistics
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fault_tools import cgroups_of, processes_of, state_folder
from harness import BIN, CUDA_OOM, column, until

CLIENTS = 3
MOST_UNFINISHED = 12
LINES = 500

# The ledger is the jobs' own account, against which trainctl's is checked.
JOB = f"""
me="$TRAINCTL_JOB_ID $TRAINCTL_ATTEMPT"
echo "$me began" >> ledger
end() {{ echo "$2"; echo "$me $1" >> ledger; exit "$1"; }}
printf "$me %d\\n" {{1..{LINES}}}
sleep "$2"
case $1 in
  bug) setsid sleep 600 & end 3 "ValueError: a bug" ;;
  big) [ "$TRAINCTL_BATCH_SIZE" -le 2 ] || end 1 "{CUDA_OOM}" ;;
  flaky) [ "$TRAINCTL_ATTEMPT" -gt 1 ] || end 1 "urllib.error.URLError: <urlopen error timed out>" ;;
  endless) setsid sleep 600 & wait ;;
esac
end 0 done
"""

# The causes of each kind's attempts, if nobody cancels it. A learned batch size spares `big` its failures.
STORIES = {
    "good": [["none"]],
    "bug": [["user_error"]],
    "big": [["gpu_oom", "gpu_oom", "none"], ["none"]],
    "flaky": [["network", "none"]],
    "endless": [],
}


def lock_holder(path):
    layout = "hhqqi4x"
    with path.open("rb") as file:
        answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(layout, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    kind, *_, pid = struct.unpack(layout, answer)
    return None if kind == fcntl.F_UNLCK else pid


class Killer:
    """Finds each daemon by its lock, which it takes before it opens its database."""

    def __init__(self, ctl, chance):
        self.ctl, self.chance, self.victims = ctl, chance, []
        self.start_time = statistics.median(self.time_a_start() for _ in range(3))
        self.lock = state_folder(ctl) / "daemon.lock"

    def time_a_start(self):
        began = time.monotonic()
        self.ctl("daemon", "start")
        took = time.monotonic() - began
        self.ctl("daemon", "stop")
        return took

    def next_daemon(self):
        deadline = time.monotonic() + 60
        while (pid := lock_holder(self.lock)) is None or [pid] == self.victims[-1:]:
            assert time.monotonic() < deadline, "no client starts a daemon"
            time.sleep(0.0005)
        return pid

    def strike(self):
        pid = self.next_daemon()
        handle = os.pidfd_open(pid)  # So that no other owner of that pid is ever hit.
        try:
            # Lives are in units of a start, so that they cover the same ground on a slow machine.
            time.sleep(self.start_time * self.chance.uniform(0, self.chance.choice([1, 3, 10])))
            assert lock_holder(self.lock) == pid, "the daemon ended by itself"
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        finally:
            os.close(handle)
        self.victims.append(pid)
        self.ctl.kills += 1


class Client:
    """Sends requests until told to stop, and notes what was acknowledged."""

    def __init__(self, ctl, name, chance):
        self.ctl, self.name, self.chance = ctl, name, chance
        self.kinds = {}  # By name, of all that it sent.
        self.ids = {}  # By name, of those that were acknowledged.
        self.cancels = {}  # By id: how many attempts the job had at the acknowledgement, or None without one.
        self.retries = 0

    def ask(self, command, *arguments):
        """The answer, or None if the client gave up on daemons that kept dying."""
        answer = self.ctl.json(command, *arguments, status=None)
        assert "error" not in answer or answer["error"]["code"] == "unreachable", answer
        return None if "error" in answer else answer

    def queue(self, kind, arguments):
        name = f"{self.name}-{len(self.kinds)}"
        self.kinds[name] = kind
        if answer := self.ask(arguments[0], "--set", f"name={name}", *arguments[1:]):
            (self.ids[name],) = answer["ids"]

    def submit(self):
        kind = self.chance.choice(["good", "good", *STORIES])
        options = ["--set", "retry.backoff=5ms", "--set", "stop.grace=1s", "--batch-size", 8]
        options += ["--fresh"] * (self.chance.random() < 0.7) + ["--memory", "200M"] * (self.chance.random() < 0.3)
        self.queue(kind, ["submit", *options, "--", "bash", "job.sh", kind, self.chance.choice([0, 0, 0.01, 0.05])])

    def cancel(self, job):
        self.cancels.setdefault(job, None)
        if answer := self.ask("cancel", job, *["--now"] * self.chance.randrange(2)):
            self.cancels[job] = len(answer["jobs"][0]["attempts"])

    def act(self):
        jobs = (self.ask("status") or {"jobs": []})["jobs"]
        own = [job for job in jobs if job["name"] in self.kinds]
        ended, unfinished = ([job for job in own if (job["ended"] is None) == wanted] for wanted in (False, True))
        endless = [job for job in unfinished if self.kinds[job["name"]] == "endless" and job["state"] == "running"]
        dice = self.chance.random()
        if endless or (unfinished and dice < 0.12):
            self.cancel(self.chance.choice(endless or unfinished)["id"])
        elif len(unfinished) >= MOST_UNFINISHED / CLIENTS:
            time.sleep(0.01)
        elif ended and dice > 0.8:
            old = self.chance.choice(ended)
            self.retries += 1
            self.queue(self.kinds[old["name"]], ["retry", old["id"]])
        else:
            self.submit()

    def run(self, stop):
        while not stop.is_set():
            self.act()


def check_job(job, kind, ledger, cancels):
    causes = column(job, "cause")
    if job["state"] == "cancelled":
        assert job["id"] in cancels
        assert set(causes[:-1]) <= {"gpu_oom", "network"} and "none" not in causes
    else:
        assert causes in STORIES[kind]
        assert job["state"] == ("failed" if kind == "bug" else "succeeded")
    if cancels.get(job["id"]) is not None:
        assert len(causes) <= cancels[job["id"]], "an attempt began after the cancellation"

    for attempt in job["attempts"]:
        events = ledger.pop((job["id"], attempt["number"]), [])
        log = Path(attempt["log"]).read_text() if events else ""
        lines = "".join(f"{job['id']} {attempt['number']} {n}\n" for n in range(1, LINES + 1))
        if attempt["ended_by"] == "cancel":
            assert events in ([], ["began"]) or (len(events) == 2 and events[1] != "began")
            assert log.startswith(lines) or (len(events) < 2 and lines.startswith(log))
        else:
            assert (attempt["ended_by"], events) == ("job", ["began", str(attempt["exit_code"])])
            assert log.startswith(lines) and log.count("\n") == LINES + 1


@pytest.mark.parametrize("kills", [40, pytest.param(1000, marks=pytest.mark.full)])
def test_every_acknowledged_job_ends_in_its_true_state(ctl, linux, seed, kills):
    ctl.settings(max_parallel=3)
    ctl.write({"job.sh": JOB, "ledger": ""})
    killer = Killer(ctl, random.Random(seed))
    clients = [Client(ctl, f"client{n}", random.Random(f"{seed} {n}")) for n in range(CLIENTS)]
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        streams = [pool.submit(client.run, stop) for client in clients]
        try:
            while len(killer.victims) < kills and not any(stream.done() for stream in streams):
                killer.strike()
        finally:
            stop.set()
    for stream in streams:
        stream.result()

    kinds, ids, cancels = (
        {key: value for client in clients for key, value in getattr(client, notes).items()}
        for notes in ("kinds", "ids", "cancels")
    )
    # A cancellation that was acknowledged is not repeated: it has to take effect as it is.
    for job in ctl.json("status")["jobs"]:
        if kinds[job["name"]] == "endless" and cancels.setdefault(job["id"]) is None:
            ctl("cancel", job["id"])
    assert ctl("wait", "--timeout", "2m", status=None).returncode in (0, 1), ctl("status").out
    jobs = ctl.json("status", "--all")["jobs"]
    ctl("daemon", "stop")

    stored = {job["name"]: job["id"] for job in jobs}
    assert len(stored) == len(jobs), "a submission was doubled"
    assert {name: stored.get(name) for name in ids} == ids
    ledger = collections.defaultdict(list)
    for job, attempt, event in map(str.split, (ctl.folder / "ledger").read_text().splitlines()):
        ledger[int(job), int(attempt)].append(event)
    for job in jobs:
        try:
            check_job(job, kinds[job["name"]], ledger, cancels)
        except AssertionError as error:
            raise AssertionError(json.dumps(job, indent=1)) from error
    assert not ledger, "attempts ran that trainctl does not know of"
    until(lambda: not processes_of(ctl))
    assert not cgroups_of(jobs)
    assert not list(state_folder(ctl).glob("*.damaged*"))

    listened = set(map(int, re.findall(r"pid (\d+)\) is listening", (state_folder(ctl) / "daemon.log").read_text())))
    early = len(set(killer.victims) - listened)
    print(f"{kills} kills, {early} before the daemon listened; {len(ids)} of {len(kinds)} submissions acknowledged,")
    print(f"{sum(client.retries for client in clients)} of them retries; {len(cancels)} cancellations;")
    print(
        f"{sum(len(job['attempts']) for job in jobs)} attempts; {dict(collections.Counter(j['state'] for j in jobs))}"
    )
    assert len(ids) > kills / 10 and any(job["attempts"] for job in jobs), "the storm let too little through to judge"


@pytest.mark.parametrize("rounds", [10, pytest.param(100, marks=pytest.mark.full)])
def test_a_daemon_that_is_killed_as_it_makes_its_state_leaves_a_sound_one(ctl, seed, rounds):
    chance = random.Random(seed)
    ctl("daemon", "start")
    ctl("daemon", "stop")
    began = time.monotonic()
    ctl("daemon", "start", env={"TRAINCTL_HOME": str(ctl.home / "timed")})
    first_start = time.monotonic() - began
    ctl("daemon", "stop", env={"TRAINCTL_HOME": str(ctl.home / "timed")})
    for number in range(rounds):
        env = {**ctl.env, "TRAINCTL_HOME": str(ctl.home / str(number))}
        with subprocess.Popen([BIN / "trainctld"], env=env, stderr=subprocess.DEVNULL) as daemon:
            time.sleep(chance.uniform(0, first_start))
            daemon.kill()
        ctl.kills += 1
        try:
            assert ctl("run", "--", "printenv", "TRAINCTL_JOB_ID", env=env).out == "1\n"
        finally:
            ctl("daemon", "stop", env=env)
    assert not list(ctl.home.rglob("*.damaged*"))
