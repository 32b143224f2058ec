"""A changed config file keeps its own path, and the folder around it stays the user's own."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import CUDA_OOM, GATE, PYTHON, UNSHARE, column, until

CONFIG = '{"batch_size": 64, "accum": 1}'

# Fits a batch of 16.
START = f"""
import json, os, shutil, sys, time
from pathlib import Path
path = Path(sys.argv[1])
here, config = path.parent, json.loads(path.read_text())
if config["batch_size"] > 16:
    sys.exit({CUDA_OOM!r})
"""

# The same, where no Python reads the file.
SHELL_START = f"""grep -q '"batch_size": 16' "$1" || {{ echo '{CUDA_OOM}'; exit 1; }}\n"""


def rescue(ctl, rest, command="exp/c.json", **keys):
    ctl.write({"train.py": START + rest, "exp/c.json": CONFIG})
    job = ctl.finish(f"{PYTHON} train.py {command}", **keys)
    assert (job["state"], column(job, "batch_size"), job["altered"]) == ("succeeded", [64, 32, 16], []), ctl.log(job)
    return job


def listing(ctl, folder="exp"):
    return sorted(os.listdir(ctl.folder / folder))


@pytest.mark.parametrize("shell", [False, True])
def test_the_program_reads_the_changed_text_at_the_files_own_path(ctl, shell):
    config = "my conf/$(run).json"
    ctl.write({"train.py": START + "print(path, config, os.listdir(here))", config: CONFIG})
    job = ctl.finish(f"{PYTHON} train.py '{config}'" if shell else [PYTHON, "train.py", config])
    assert ctl.log(job) == f"{config} {{'batch_size': 16, 'accum': 4}} ['$(run).json']\n"
    assert ctl.files()[config].decode() == CONFIG and not [path for path in ctl.home.rglob("*") if path.is_symlink()]


def test_files_beside_the_config_are_moved_walked_and_passed_on_as_by_hand(ctl):
    ctl.write(
        {"exp/model.pt": "old", "exp/backup/.keep": "", "exp/cache/x": "", **{f"exp/data/{n}/s": "" for n in range(11)}}
    )
    rest = """
shutil.move(here / "model.pt", here / "backup/model.pt")
shutil.rmtree(here / "cache")
(here / "model.pt").write_text(str(sum(names.count("s") for _, _, names in os.walk(here))))
"""
    rescue(ctl, rest, "exp/c.json && cp exp/model.pt released.pt")
    ctl("clean")
    files = ctl.files()
    assert (files["exp/backup/model.pt"], files["exp/model.pt"], files["released.pt"]) == (b"old", b"11", b"11")
    assert listing(ctl) == ["backup", "c.json", "data", "model.pt"]


def test_two_jobs_with_one_config_each_get_their_own_values_and_lose_no_update(ctl):
    ctl.settings(max_parallel=2)
    rest = """
(here / f"ready{config['batch_size']}").touch()
while len(list(here.glob("ready*"))) < 2:
    time.sleep(0.01)
print(json.loads(path.read_text())["batch_size"], file=open(here / "results", "a"))
"""
    ctl.write({"train.py": START + rest, "exp/c.json": CONFIG})
    ctl("wait", *[ctl.submit([PYTHON, "train.py", "exp/c.json"], batch_size=size) for size in (8, 16)])
    assert sorted(ctl.files()["exp/results"].split()) == [b"16", b"8"]


def test_a_checkpoint_beside_the_config_is_resumed_from(ctl):
    save = "(Path(sys.argv[1]).parent / 'last').write_text('saved'); print(sys.argv[2:])\npath ="
    ctl.write({"train.py": START.replace("path =", save), "exp/c.json": CONFIG})
    job = ctl.finish([PYTHON, "train.py", "exp/c.json"], checkpoint={"glob": "exp/last", "args": ["{checkpoint}"]})
    assert column(job, "checkpoint") == [None, *[str(ctl.folder / "exp/last")] * 2]


SAVES = {
    "in place": "path.write_text(text)",
    "by a draft": "(here / 'draft').write_text(text); os.replace(here / 'draft', path)",
    "opened for both": "file = open(path, 'r+'); file.write(text); file.truncate(); file.close()",
}


@pytest.mark.parametrize("hook", [True, False], ids=["hook", "copy"])
@pytest.mark.parametrize("how", SAVES)
def test_a_program_that_saves_its_config_leaves_the_users_values_in_it(ctl, how, hook):
    ctl.write({"exp/c.json": ""})
    (ctl.folder / "exp/c.json").chmod(0o640)
    rescue(ctl, f"text = json.dumps({{**config, 'best': 16}}, indent=1)\n{SAVES[how]}", hook=hook)
    assert json.loads(ctl.files()["exp/c.json"]) == {"batch_size": 64, "accum": 1, "best": 16}
    assert listing(ctl) == ["c.json"]
    assert how == "by a draft" or (ctl.folder / "exp/c.json").stat().st_mode & 0o777 == 0o640


def test_also_if_it_saves_them_inside_a_section(ctl):
    rescue(ctl, "path.write_text(json.dumps({'train': config}))")
    assert json.loads(ctl.files()["exp/c.json"]) == {"train": json.loads(CONFIG)}


def test_a_child_that_only_files_the_config_away_changes_nothing(ctl):
    assert rescue(ctl, "os.system(f'cp {path} record.json')")["warnings"] == []


def test_the_users_own_edit_during_an_attempt_stays(ctl):
    ctl.write({"train.py": START + "print('read')", "exp/c.json": CONFIG})
    job = ctl.submit(f"{PYTHON} train.py exp/c.json; {GATE}", batch_size=16)
    ctl.until_logged(job, "read")
    ctl.write({"exp/c.json": '{"batch_size": 16, "accum": 1}', "go": ""})
    assert ctl.wait(job)["warnings"] == [] and json.loads(ctl.files()["exp/c.json"])["batch_size"] == 16


def test_a_file_that_no_longer_holds_what_was_surveyed_is_read_as_it_is_and_the_job_says_so(ctl):
    ctl.write({"train.py": START + "print(config)", "exp/c.json": CONFIG})
    job = ctl.submit(f"echo up; {GATE}; {PYTHON} train.py exp/c.json", batch_size=16)
    ctl.until_logged(job, "up")
    ctl.write({"exp/c.json": '{"batch_size": 2, "lr": 5}', "go": ""})
    job = ctl.wait(job)
    assert ctl.log(job) == "up\n{'batch_size': 2, 'lr': 5}\n"
    assert job["altered"] == ["effective_batch"] and "did not reach every program" in job["warnings"][0]["text"]


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        ("sh train.sh", {}),
        (f"{PYTHON} -I train.py", {}),
        (f"{PYTHON} train.py", {"hook": False}),
        (f"{PYTHON} wrapper.py", {}),
    ],
    ids=["no Python", "python -I", "hook: false", "read by a child"],
)
def test_where_the_hook_cannot_reach_one_copy_lies_beside_the_original_for_the_attempt(ctl, command, keys):
    ctl.write(
        {
            "train.sh": SHELL_START + 'echo "$1"; ls -A exp',
            "train.py": START + "print(path, *sorted(os.listdir(here)), sep='\\n')",
            "wrapper.py": "import os, sys; os.execvp('sh', ['sh', 'train.sh', sys.argv[1]])",
            "exp/c.json": CONFIG,
        }
    )
    job = ctl.finish(f"{command} exp/c.json", **keys)
    named, *beside = ctl.log(job).split()
    assert column(job, "batch_size") == [64, 32, 16] and named.startswith("exp/c.") and named.endswith(".json")
    assert beside == ["c.json", Path(named).name] and listing(ctl) == ["c.json"]


def test_a_shell_script_that_passes_the_file_to_python_needs_no_copy(ctl):
    ctl.write(
        {"train.py": START + "print(path)", "exp/c.json": CONFIG, "train.sh": f'cat /dev/null; {PYTHON} train.py "$@"'}
    )
    assert ctl.log(ctl.finish("sh train.sh exp/c.json")) == "exp/c.json\n"


LAUNCHER = "import os, subprocess, sys; open(sys.argv[1]).read(); train = [sys.executable, 'train.py', sys.argv[1]]\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.py", LAUNCHER + "sys.exit(subprocess.call(train, env={**os.environ, 'PYTHONPATH': '.'}))"),
        ("run.py", LAUNCHER + "sys.exit(bool(os.system('sh train.sh ' + sys.argv[1])))"),
        ("run.py", "import sys; open(sys.argv[1], 'a').write(' '); import train"),
        ("run.sh", f'{PYTHON} -m json.tool "$1"; export PYTHONPATH=.; {PYTHON} train.py "$1"'),
        ("run.sh", f'{PYTHON} -m json.tool "$1"\ncp "$1" used.json\n{PYTHON} train.py used.json'),
    ],
    ids=["another environment", "a shell", "after an append", "another search path", "a copy of its own"],
)
def test_a_trainer_out_of_the_hooks_reach_gets_a_copy_though_another_python_reads_the_file(ctl, name, text):
    ctl.write({name: text, "train.py": START, "train.sh": SHELL_START, "exp/c.json": CONFIG})
    job = ctl.finish([PYTHON if name == "run.py" else "sh", name, "exp/c.json"])
    assert (job["state"], column(job, "batch_size"), job["altered"]) == ("succeeded", [64, 32, 16], [])


def test_a_first_attempt_gets_its_stated_value_through_a_launcher_that_drops_the_hook(ctl):
    launcher = LAUNCHER + "sys.exit(subprocess.call(train, env={'PYTHONPATH': '.'}))"
    ctl.write({"run.py": launcher, "train.py": START + "print(config['batch_size'])", "exp/c.json": CONFIG})
    job = ctl.finish([PYTHON, "run.py", "exp/c.json"], batch_size=8)
    assert (ctl.log(job, "--attempt", 1), job["altered"]) == ("8\n", [])


def test_a_launcher_that_passes_the_hook_on_needs_no_copy(ctl):
    launcher = LAUNCHER + "sys.exit(subprocess.call(train, env=dict(os.environ)))"
    ctl.write({"run.py": launcher, "train.py": START + "print(path)", "exp/c.json": CONFIG})
    assert ctl.log(ctl.finish([PYTHON, "run.py", "exp/c.json"])) == "exp/c.json\n"


def test_the_copy_keeps_its_name_for_a_script_that_names_its_outputs_after_it(ctl):
    ctl.write({"train.sh": SHELL_START + 'echo done > "$(basename "$1" .json).out"', "exp/c.json": CONFIG})
    job = ctl.finish("sh train.sh exp/c.json && cp c.out released")
    assert (job["state"], job["warnings"], listing(ctl)) == ("succeeded", [], ["c.json"])


def test_two_jobs_that_save_one_config_leave_neithers_values_in_it(ctl):
    ctl.settings(max_parallel=2)
    rest = (
        "path.write_text(json.dumps(config)); print('saved')\nwhile not os.path.exists(sys.argv[2]): time.sleep(0.01)"
    )
    ctl.write({"train.py": START + rest, "exp/c.json": CONFIG})
    jobs = {}
    for size in ("16", "8"):
        jobs[size] = ctl.submit([PYTHON, "train.py", "exp/c.json", size], batch_size=size)
        ctl.until_logged(jobs[size], "saved")
    for gate, job in jobs.items():
        ctl.write({gate: ""})
        ctl.wait(job)
    assert ctl.files()["exp/c.json"].decode() == CONFIG


def test_an_attempt_that_the_change_did_not_reach_is_repeated_with_a_copy(ctl):
    wrapper = "import os, sys; os.execvp('sh', ['sh', 'train.sh', sys.argv[1]])"
    ctl.write({"train.sh": SHELL_START, "wrapper.py": wrapper, "exp/c.json": CONFIG})
    job = ctl.finish([PYTHON, "wrapper.py", "exp/c.json"], batch_size=16)
    assert (column(job, "batch_size"), column(job, "remedy"), job["altered"]) == ([16, 16], ["retry", None], [])


def test_the_copy_goes_when_the_job_is_cancelled_under_another_daemon(ctl):
    ctl.write({"train.sh": f"echo up; {GATE}", "exp/c.json": CONFIG})
    job = ctl.submit("sh train.sh exp/c.json", batch_size=16)
    ctl.until_logged(job, "up")
    assert len(listing(ctl)) == 2
    ctl.kill_daemon()
    ctl("cancel", job)
    assert ctl.wait(job)["state"] == "cancelled" and listing(ctl) == ["c.json"]


@pytest.mark.system
def test_the_copy_of_a_file_in_a_read_only_folder_lies_in_the_work_folder(linux, ctl):
    ctl.write({"train.sh": SHELL_START + 'dirname "$1"', "exp/c.json": CONFIG})
    ctl("daemon", "start", wrapper=[*UNSHARE, "sh", "-c", 'mount --bind -o ro exp exp && exec "$@"', "sh"])
    assert ctl.log(ctl.finish("sh train.sh exp/c.json")) == f"{ctl.folder}\n"
    assert listing(ctl, ".") == ["exp", "job.json", "train.sh"]


@pytest.mark.parametrize("hook", [True, False], ids=["hook", "no hook"])
def test_trainers_saved_batch_size_is_corrected_at_the_checkpoints_own_path(ctl, hook):
    script = f"""
import json, os, sys
flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
size = int(flags["--per_device_train_batch_size"])
if resumed := flags.get("--resume_from_checkpoint"):
    size = json.load(open(resumed + "/trainer_state.json"))["train_batch_size"]
else:
    os.makedirs("out/checkpoint-1")
    json.dump({{"train_batch_size": size}}, open("out/checkpoint-1/trainer_state.json", "w"))
print(resumed, size)
sys.exit({CUDA_OOM!r} if size > 16 else 0)
"""
    ctl.write({"train.py": script})
    job = ctl.finish(f"{PYTHON} train.py --output_dir out --per_device_train_batch_size 64", hook=hook)
    assert ctl.log(job) == f"{ctl.folder}/out/checkpoint-1 16\n"
    assert json.loads(ctl.files()["out/checkpoint-1/trainer_state.json"]) == {"train_batch_size": 64}


def test_what_release_0_1_left_stranded_is_named_and_outlasts_clean(ctl):
    """The attempt's folder is filled as that release did for a job with a copy of exp/c.json."""
    ctl.write({"exp/c.json": CONFIG, "exp/data/rows": "rows"})
    job = ctl.submit(GATE)
    attempt = Path(until(lambda: ctl.job(job)["attempts"])[0]["log"]).parent
    beside = Path(f"{attempt}/files{ctl.folder}/exp")
    (beside / "runs").mkdir(parents=True)
    shutil.copy(ctl.folder / "exp/c.json", beside)
    (attempt / "files.copies").write_text(f"{ctl.folder}/exp/c.json\0")
    (beside / "data").symlink_to(ctl.folder / "exp/data")
    (beside / "runs/model.pt").write_text("the only one")
    ctl.write({"go": ""})
    (warning,) = ctl.wait(job)["warnings"]
    assert warning["code"] == "stranded" and warning["text"].endswith(str(beside / "runs/model.pt"))

    done = ctl("clean", "--json")
    assert (
        json.loads(done.out) == {"ids": [job], "kept": [str(attempt / "files")]} and str(attempt / "files") in done.err
    )
    assert [path for path in attempt.parent.rglob("*") if path.is_symlink() or path.is_file()] == [
        beside / "runs/model.pt"
    ]
    assert ctl.files()["exp/data/rows"] == b"rows" and ctl.finish("true")["id"] == job + 1
