"""The observer's record of a process, with no framework."""

import signal
import subprocess
import sys

import pytest
from hooked import environment, observing, records_in, run, write

PARSER = """
import argparse, os, sys
parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=64)
parser.add_argument("--seed", type=int, default=7)
args = parser.parse_args()
"""


def observe(folder, script, tasks="observe", arguments=(), **change):
    write(folder, {"train.py": script})
    env = environment(tasks, **observing(folder, **change))
    done = subprocess.run([sys.executable, "train.py", *arguments], cwd=folder, env=env, capture_output=True, text=True)
    assert "trainctl: warning" not in done.stderr
    return done, records_in(folder)


def test_a_record_survives_a_kill_and_holds_only_values_that_could_matter(tmp_path):
    done, (record,) = observe(tmp_path, PARSER + "os.kill(os.getpid(), 9)")
    assert (done.returncode, record["held"]) == (-signal.SIGKILL, "argument 64 batch_size")
    assert "status" not in record and record["program"] == str(tmp_path / "train.py")


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("pass", 0),
        ("sys.exit(3)", 3),
        ("sys.exit('words')", 1),
        ("os._exit(4)", 4),
        ("1 / 0", 1),
        ("raise SystemExit(1)", 1),
        ("raise SystemExit", 0),
        ("def main():\n    return 6\nraise SystemExit(main())", 6),
        ("print('Error rate 0.1')\nraise SystemExit(0)", 0),
        ("exit(7)", 7),
        ("sys._getframe = None\nraise SystemExit(0)", 0),
        ("try:\n    sys.exit(2)\nexcept SystemExit as error:\n    error.code += 6\n    raise", 8),
        ("try:\n    raise SystemExit(2)\nexcept SystemExit as error:\n    assert error.code == 2", 0),
        ("try:\n    sys.exit(2)\nexcept SystemExit:\n    pass", 0),
        ("import threading\nthreading.Thread(target=sys.exit, args=[5]).start()", 0),
    ],
)
def test_it_notes_how_the_process_ended(tmp_path, ending, status):
    done, (record,) = observe(tmp_path, PARSER + ending)
    assert done.returncode == int(record["status"]) == status
    assert ("ZeroDivisionError" in record.get("exception", "")) == (ending == "1 / 0")


def test_a_script_with_nothing_to_note_leaves_no_record(tmp_path):
    assert observe(tmp_path, "print(1)")[1] == []


def test_a_forked_child_leaves_its_parents_record_alone(tmp_path):
    _, records = observe(tmp_path, PARSER + "if not os.fork():\n    os._exit(9)\nos.wait()")
    assert [record["status"] for record in records] == ["0"]


def test_a_change_is_absolute_and_for_one_program(tmp_path):
    change = {"old_batch_size": 64, "batch_size": 16, "batch_size_key": "batch_size", "program": tmp_path / "train.py"}

    def size(*arguments, **other):
        script = PARSER + "print(args.batch_size)"
        return int(observe(tmp_path, script, "observe,change", arguments, **{**change, **other})[0].stdout)

    assert [size(), size("--batch-size=16"), size("--batch-size=48"), size(program="other.py")] == [16, 16, 48, 64]


def test_a_pickled_dataclass_of_the_script_loads_without_the_hook(tmp_path):
    script = "import cloudpickle, dataclasses\n@dataclasses.dataclass\nclass Config:\n    batch_size: int = 8\n"
    _, (record,) = observe(tmp_path, script + "open('saved', 'wb').write(cloudpickle.dumps(Config()))")
    assert record["held"] == "field 8 Config.batch_size"
    load = "import pickle; print(type(pickle.load(open('saved', 'rb')))(3))"
    assert run("current", ["-c", load], "", tmp_path).stdout == "Config(batch_size=3)\n"


@pytest.mark.full
@pytest.mark.parametrize("python", ["python2.7", "tensorflow1.6"])
def test_an_old_python_is_left_unobserved(python, tmp_path):
    assert run(python, ["-c", PARSER + "print(args.seed)"], "observe", tmp_path, **observing(tmp_path)).stdout == "7\n"
    assert records_in(tmp_path) == []
