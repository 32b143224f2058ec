"""Power cuts on a real ext4, which keeps only what had reached its disk."""

import json
import random
import subprocess
import time
from collections import Counter

import pytest
from harness import BIN, column, until

# The work folder is on another disk, so it keeps what ran and what clients were told.
JOB = {"command": "echo {name} {attempt} >> runs", "retry": {"backoff": "1ms"}}
CLIENT = """
    for ((n = 0; ; n++)); do
        id=$("$2" submit --set name="$1-$n" job.json)
        echo "$id $1-$n" >> acknowledged
        if ((n % 3 == 0)); then "$2" wait "$id"; echo "$id" >> finished; fi
    done
"""


def lines(machine, name):
    path = machine.folder / name
    return path.read_text().splitlines() if path.exists() else []


def mount(machine, image):
    machine.shell('mount -o loop,commit=600 "$1" "$2"', image, machine.home)


def cut_power(machine, image):
    """Returns a copy of the disk, without what the kernel had yet to write to it."""
    machine.shell('echo text > "$1"/unsynced; kill -STOP -1; kill -KILL -1', machine.home)
    until(lambda: machine.shell("pgrep -c trainctl || true") == "0\n")
    copy = image.with_name(str(int(image.name) + 1))
    subprocess.run(["cp", "--sparse=always", image, copy], check=True)
    machine.cut_power()
    image.unlink()
    return copy


@pytest.mark.full
def test_what_was_acknowledged_or_begun_outlives_a_power_cut(machine, seed, tmp_path):
    chance, image = random.Random(seed), tmp_path / "0"
    subprocess.run(["mkfs.ext4", "-q", "-E", "lazy_itable_init=0", image, "256M"], check=True)
    mount(machine, image)
    machine.write({"job.json": json.dumps(JOB), "client.sh": CLIENT})
    losses = 0
    for cut in range(25):
        before = len(lines(machine, "finished"))
        for client in "ab":
            start = 'TRAINCTL_HOME="$1" bash -e client.sh "$2" "$3" &> /dev/null &'
            machine.shell(start, machine.home, f"{client}{cut}", BIN / "trainctl")
        until(lambda before=before: len(lines(machine, "finished")) > before)
        time.sleep(chance.uniform(0, 0.05))
        image = cut_power(machine, image)
        ran = Counter(line.split()[0] for line in lines(machine, "runs"))
        machine.boot()
        machine.take_new_boot_id()
        mount(machine, image)
        losses += machine.shell('cat "$1"/unsynced 2> /dev/null || true; rm -f "$1"/unsynced', machine.home) != "text\n"

        machine("wait", "--timeout", "1m")
        listing = machine.json("status", "--all")
        assert "warnings" not in listing
        jobs = {str(job["id"]): job for job in listing["jobs"]}
        assert set(lines(machine, "acknowledged")) <= {f"{id} {job['name']}" for id, job in jobs.items()}
        assert all(column(job, "cause") in (["none"], ["lost", "none"]) for job in jobs.values())
        runs = lines(machine, "runs")
        assert len(runs) == len(set(runs))
        assert set(runs) <= {f"{job['name']} {n}" for job in jobs.values() for n in column(job, "number")}
        now = Counter(line.split()[0] for line in runs)
        assert all(now[jobs[id]["name"]] == ran[jobs[id]["name"]] for id in lines(machine, "finished"))
    assert losses > 0, "the cuts lost nothing, so they showed nothing"
