"""A retry goes on from the job's own newest checkpoint."""

import os
from pathlib import Path

import pytest
from harness import GATE, PYTHON, column

CHECKPOINT = {"glob": "out/*.pkl", "args": ["--resume", "{checkpoint}"]}
QUICK = {"backoff": "1ms"}

# Six steps. The first attempt dies after the fourth, and leaves that step's file as FATE says.
TRAIN = """
import os, pickle, sys
start = pickle.load(open(sys.argv[2], "rb"))["step"] if len(sys.argv) > 1 else 0
print("from", start)
os.makedirs("out", exist_ok=True)
for step in range(start + 1, 7):
    data = pickle.dumps({"step": step})
    dies = step == 4 and os.environ["TRAINCTL_ATTEMPT"] == "1" and not start
    fate = os.environ.get("FATE", "whole") if dies else "whole"
    with open(f"out/{os.environ.get('NAME', '')}{step}.pkl", "wb") as file:
        file.write({"whole": data, "torn": data[:-5], "garbled": b"garbage"}[fate])
    if dies:
        os.abort()
"""


@pytest.fixture
def ctl(ctl):
    ctl.write({"train.py": TRAIN})
    return ctl


def resumed_from(job):
    return [path and Path(path).name for path in column(job, "checkpoint")]


@pytest.mark.parametrize(
    ("fate", "checkpoints"), [("whole", ["4.pkl"]), ("torn", ["3.pkl"]), ("garbled", ["4.pkl", "3.pkl"])]
)
def test_it_resumes_from_the_newest_that_is_whole_and_loads(ctl, fate, checkpoints):
    job = ctl.finish([PYTHON, "train.py"], checkpoint=CHECKPOINT, retry=QUICK, env={"FATE": fate})
    assert (job["state"], resumed_from(job)) == ("succeeded", [None, *checkpoints])
    assert ctl.log(job) == f"from {checkpoints[-1][0]}\n"
    assert f"it resumes from {checkpoints[-1]}" in ctl("explain", job["id"]).out


def test_a_file_that_the_job_did_not_write_is_no_checkpoint(ctl):
    ctl.write({"out/old.pkl": "old", "out/future.pkl": "future"})
    os.utime(ctl.folder / "out/future.pkl", (2**32, 2**32))
    script = 'echo "[{checkpoint}]"; [ $TRAINCTL_ATTEMPT = 2 ] || { mv out/old.pkl out/moved.pkl; kill -ABRT $$; }'
    job = ctl.finish(script, checkpoint="out/*.pkl", retry=QUICK)
    assert resumed_from(job) == [None, None] and ctl.log(job) == "[]\n"


def test_nor_is_one_that_another_running_job_may_have_written(ctl):
    ctl.settings(max_parallel=2)
    ctl.until_logged(ctl.submit(f"echo up; {GATE}", checkpoint="./out/*"), "up")
    job = ctl.finish([PYTHON, "train.py"], checkpoint=CHECKPOINT, retry=QUICK)
    assert resumed_from(job) == [None, None]
    assert [warning["code"] for warning in job["warnings"]] == ["checkpoint_shared"]


def test_its_name_stays_text_and_reaches_the_program_not_the_tee(ctl):
    name = "$(touch pwned) '{name}' "
    job = ctl.finish(f"{PYTHON} train.py 2>&1 | tee log", checkpoint=CHECKPOINT, retry=QUICK, submitter={"NAME": name})
    assert resumed_from(job) == [None, f"{name}4.pkl"] and ctl.log(job) == "from 4\n"
    assert not (ctl.folder / "pwned").exists()


def test_retry_resumes_unless_told_to_restart(ctl):
    failed = ctl.finish([PYTHON, "train.py"], checkpoint=CHECKPOINT, retry={"max_attempts": 1})
    ctl.kill_daemon()
    resumed = ctl.wait(ctl("retry", failed["id"]).out.strip())
    assert resumed_from(resumed) == ["4.pkl"] and ctl.log(resumed) == "from 4\n"
    assert resumed_from(ctl.wait(ctl("retry", resumed["id"], "--restart").out.strip())) == [None]


def test_a_job_that_keeps_making_progress_keeps_being_retried(ctl):
    script = 'n=$(( $(cat "${TRAINCTL_CHECKPOINT:-/dev/null}") + 1 )); echo $n > step; [ $n = 5 ] || kill -SEGV $$'
    job = ctl.finish(script, checkpoint="step", retry=QUICK)
    assert column(job, "remedy") == ["retry"] * 4 + [None]


def test_arguments_that_the_program_refuses_cost_one_attempt(ctl):
    ctl.write({"train.py": "import argparse; argparse.ArgumentParser().parse_args()\n" + TRAIN})
    job = ctl.finish([PYTHON, "train.py"], checkpoint=CHECKPOINT, retry=QUICK)
    assert (job["state"], resumed_from(job)) == ("succeeded", [None, "4.pkl", None])


def test_retry_of_a_job_with_a_bug_of_its_own_keeps_its_checkpoint(ctl):
    failed = ctl.finish('[ -n "{checkpoint}" ] || date +%N > last; cat no-such-file', checkpoint="last")
    saved = ctl.files()["last"]
    again = ctl.wait(ctl("retry", failed["id"]).out.strip())
    assert (again["state"], resumed_from(again), ctl.files()["last"]) == ("failed", ["last"], saved)
