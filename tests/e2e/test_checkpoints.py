"""A retry goes on from the job's own newest checkpoint."""

import json
import os
from pathlib import Path

import pytest
from harness import GATE, PYTHON, column, until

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


@pytest.mark.parametrize(
    ("change", "resumes"),
    [
        ([f'--set=command=["{PYTHON}", "./train.py"]'], False),
        (["--set=env.LR=2"], False),
        (["--set=checkpoint.glob=out/*"], False),
        (["--set=env.LR=2", "--resume"], True),
        (["--set=retry.max_attempts=2", "--set=resources.memory=1G", "--set=name=other"], True),
    ],
    ids=["command", "env", "checkpoint", "--resume", "other keys"],
)
def test_a_retry_of_another_training_starts_from_the_beginning(ctl, change, resumes):
    failed = ctl.finish([PYTHON, "train.py"], checkpoint=CHECKPOINT, retry={"max_attempts": 1})
    done = ctl("retry", failed["id"], *change)
    assert resumed_from(ctl.wait(done.out.strip())) == ["4.pkl" if resumes else None]
    assert ("starts from the beginning" in done.err) != resumes


FOLDER = {"glob": "out/step-*"}
DIES_ONCE = "[ $TRAINCTL_ATTEMPT = 2 ] || kill -ABRT $$"


def test_a_folder_that_is_partly_an_older_runs_is_no_checkpoint(ctl):
    ctl.finish("mkdir -p out/step-2; echo old > out/step-2/model; echo old > out/step-2/optimizer; echo a > vocabulary")
    saves = "mkdir -p out/step-1; echo new > out/step-1/model; cp -p vocabulary out/step-1; echo new > out/step-2/model"
    job = ctl.finish(f"{saves}; {DIES_ONCE}", checkpoint=FOLDER, retry=QUICK)
    assert resumed_from(job) == [None, "step-1"] and "out/step-2" in job["warnings"][0]["text"]


def test_new_permissions_do_not_make_an_older_runs_file_the_jobs_own(ctl):
    ctl.finish("mkdir -p out/step-1; echo old > out/step-1/optimizer; sleep 0.02")
    job = ctl.finish(f"chmod -R g+w out; echo new > out/step-1/model; {DIES_ONCE}", checkpoint=FOLDER, retry=QUICK)
    assert resumed_from(job) == [None, None]


def test_a_folder_with_the_users_notes_and_a_log_that_grows_is_resumed_from(ctl):
    script = "open('out/log.csv', 'w').close(); open('out/last', 'w').write('a'); open('out/log.csv', 'a').write('1')"
    ctl.write({"out/.gitkeep": "", "out/README.md": "", "train.py": script})
    job = ctl.finish(f"{PYTHON} train.py; {DIES_ONCE}", checkpoint="out", retry=QUICK)
    assert resumed_from(job) == [None, "out"]


def test_a_python_job_that_saved_nothing_takes_nothing_from_a_neighbour_anywhere(ctl):
    ctl.settings(max_parallel=2)
    ctl.write({"out/.keep": "", "other/save.sh": "echo another > ../out/last.pt"})
    command = f"[ $TRAINCTL_ATTEMPT = 1 ] || exit 0; {PYTHON} -c 'print(\"up\")'; {GATE}; kill -ABRT $$"
    job = ctl.submit(command, checkpoint="out/*.pt", retry=QUICK)
    ctl.until_logged(job, "up")
    ctl.finish("sh save.sh", workdir="other", checkpoint="own/*")
    ctl.write({"go": ""})
    assert resumed_from(ctl.wait(job)) == [None, None]


def test_every_file_of_a_large_checkpoint_is_checked(ctl):
    script = """
import os, pickle
for step in (1, 2):
    os.makedirs(f"out/step-{step}/a/b")
    for number in range(10_050):
        open(f"out/step-{step}/{number}.txt", "w").close()
    open(f"out/step-{step}/a/b/last.pkl", "wb").write(pickle.dumps(step)[: 4 if step == 2 else None])
os.abort()
"""
    ctl.write({"train.py": script})
    job = ctl.finish(f"[ $TRAINCTL_ATTEMPT = 2 ] || exec {PYTHON} train.py", checkpoint=FOLDER, retry=QUICK)
    assert resumed_from(job) == [None, "step-1"]


SAVERS = {
    "python": f"""{PYTHON} -c 'open("out/mine.pt", "w").write("mine")'""",
    "shell": "echo mine > out/mine.pt",
}


@pytest.mark.parametrize(
    ("saver", "writes", "elsewhere", "expected"),
    [
        ("python", "out/other.pt", False, "mine.pt"),
        ("python", "out/mine.pt", False, None),
        ("python", "../out/other.pt", True, "mine.pt"),
        ("python", "notes", False, "mine.pt"),
        ("shell", "out/other.pt", False, None),
        ("shell", "../out/other.pt", True, "mine.pt"),
        ("shell", "notes", True, "mine.pt"),
    ],
)
def test_a_neighbour_with_no_checkpoints_of_its_own_does_not_supply_one(ctl, saver, writes, elsewhere, expected):
    """The neighbour has ended, and has been cleaned away, before the job fails."""
    ctl.settings(max_parallel=2)
    ctl.write({"out/.keep": "", "other/.keep": ""})
    command = f"[ $TRAINCTL_ATTEMPT = 1 ] || exit 0; until [ -e other/up ]; do sleep 0.01; done; {SAVERS[saver]}; touch other/saved"
    job = ctl.submit(f"{command}; {GATE}; kill -ABRT $$", checkpoint="out/*.pt", retry=QUICK)
    here = "." if elsewhere else "other"
    waits = f"touch {here}/up; until [ -e {here}/saved ]; do sleep 0.01; done; sleep 0.05"
    ctl("clean", ctl.finish(f"{waits}; echo another > {writes}", workdir="other" if elsewhere else ".")["id"])
    ctl.kill_daemon()
    ctl.write({"go": ""})
    assert resumed_from(ctl.wait(job)) == [None, expected]


def test_nor_does_a_process_outside_trainctl(ctl):
    job = ctl.submit(
        f"[ $TRAINCTL_ATTEMPT = 1 ] || exit 0; mkdir out; {SAVERS['python']}; echo saved; {GATE}; kill -ABRT $$",
        checkpoint="out/*.pt",
        retry=QUICK,
    )
    ctl.until_logged(job, "saved")
    ctl.write({"out/other.pt": "another's", "go": ""})
    assert resumed_from(ctl.wait(job)) == [None, "mine.pt"]


def test_jobs_that_share_a_glob_do_not_change_each_others_records(ctl):
    ctl.settings(max_parallel=12)
    document = {"command": f"touch up{{n}}; {GATE}", "checkpoint": "out/{n}*.pt", "sweep": {"n": list(range(12))}}
    ctl.write({"job.json": json.dumps(document), "go": ""})
    alone = ctl.wait(ctl("submit", "job.json", "--set", "sweep.n=[99]").out.strip())
    (ctl.folder / "go").unlink()
    ids = ctl.json("submit", "job.json")["ids"]
    until(lambda: len(list(ctl.folder.glob("up*"))) == 13)
    ctl.write({"go": ""})
    assert {job["revision"] for job in ctl.json("wait", *ids)["jobs"]} == {alone["revision"]}


@pytest.mark.parametrize(
    ("first", "keys", "cause"),
    [
        ("echo half > result", {}, "missing_output"),
        ("echo half > result; echo 1 > last", {"checkpoint": "last"}, "missing_output"),
        (r"printf '\x80\x04K\x01.' > result", {}, "missing_output"),
        (r"printf '\x80\x04K\x01.' > result; echo 1 > last", {"checkpoint": "last"}, "none"),
    ],
    ids=["half", "half, and resumed", "whole", "whole, and resumed"],
)
def test_a_failed_attempts_file_meets_expect_only_if_it_is_whole_and_the_job_went_on_from_there(
    ctl, first, keys, cause
):
    job = ctl.finish(
        f"[ -e result ] || {{ {first}; kill -ABRT $$; }}", expect=["result"], retry={"backoff": "20ms"}, **keys
    )
    assert column(job, "cause") == ["crash", cause]
    assert cause == "none" or "result was last written by an attempt that failed" in job["reason"]


@pytest.mark.parametrize(
    ("second", "expected"),
    [("chmod g+w out/a.pkl", "out/a.pkl"), ("mv out/a.pkl final.pkl", "final.pkl"), ("echo done > out/log", "out")],
)
def test_a_half_written_model_does_not_meet_expect_by_what_is_done_around_it(ctl, second, expected):
    first = r"mkdir out; printf '\x80\x04K' > out/a.pkl; kill -ABRT $$"
    job = ctl.finish(f"[ -e out ] || {{ {first}; }}; {second}", expect=[expected], retry={"backoff": "20ms"})
    assert column(job, "cause") == ["crash", "missing_output"]
