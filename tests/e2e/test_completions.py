"""The completions, in the real shells: each is given a line and a Tab at a terminal."""

import json
import os
import pty
import select
import shlex
import signal
import subprocess
import time

import pytest
from harness import BIN, GATE, PYTHON, ROOT

START = {
    "bash": ["bash", "--noprofile", "--norc", "-i"],
    "zsh": ["zsh", "-f", "-i"],
    "fish": ["fish", "--no-config", "--interactive"],
}
SET_UP = {
    "bash": "source /usr/share/bash-completion/bash_completion; source <(trainctl completions bash)",
    "zsh": "autoload -Uz compinit; compinit -u -D; source <(trainctl completions zsh)",
    "fish": "set fish_autosuggestion_enabled 0; trainctl completions fish | source",
}
# Stands before the real program on PATH, to show the arguments of the completed line instead of acting on them.
RECORDER = f"""#!/bin/sh
case $1 in __complete | completions) [ "$3" = RECORD ] || exec {shlex.quote(str(BIN / "trainctl"))} "$@" ;; esac
exec {shlex.quote(PYTHON)} -IS -c 'import json, sys; print("ARGUMENTS" + json.dumps(sys.argv[1:]) + "END")' "$@"
"""


class Shell:
    def __init__(self, name, ctl, folder, set_up):
        (folder / "trainctl").write_text(RECORDER)
        (folder / "trainctl").chmod(0o755)
        env = {key: value for key, value in ctl.env.items() if not key.startswith("XDG_")}
        env.update(PATH=f"{folder}:{env['PATH']}", HOME=str(folder), TERM="dumb", LC_ALL="C.UTF-8")
        self.terminal, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [
                PYTHON,
                "-c",
                "import os, sys; os.close(os.open(os.ttyname(0), os.O_RDWR)); os.execvp(sys.argv[1], sys.argv[1:])",
            ]
            + START[name],
            cwd=ctl.folder,
            env=env,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        self.enter(f"{set_up}; trainctl ready")

    def enter(self, keys):
        """Types a line, and returns the arguments that trainctl got."""
        os.write(self.terminal, keys.encode() + b"\n")
        screen, deadline = b"", time.monotonic() + 60
        while b"END" not in screen.partition(b"ARGUMENTS")[2]:
            assert time.monotonic() < deadline, screen.decode(errors="replace")
            if select.select([self.terminal], [], [], 1)[0]:
                screen += os.read(self.terminal, 65536)
        return json.loads(screen.partition(b"ARGUMENTS")[2].partition(b"END")[0])

    def complete(self, line, then=""):
        return self.enter(f"trainctl {line}\t{then}")

    def close(self):
        self.process.kill()
        os.close(self.terminal)
        self.process.wait()


@pytest.fixture
def start_shell(ctl, tmp_path):
    shells = []

    def start(name, set_up=None):
        shells.append(Shell(name, ctl, tmp_path, set_up or SET_UP[name]))
        return shells[-1]

    yield start
    for shell in shells:
        shell.close()


@pytest.fixture(params=START)
def shell(request, start_shell):
    return start_shell(request.param)


def offered(ctl, *words):
    kind, *lines = ctl("__complete", *words).out.splitlines()
    assert kind == "words"
    return [line.split("\t")[0] for line in lines]


def test_commands_flags_values_and_files(ctl, shell):
    ctl.write({"my job.yaml": "", "explanation.txt": ""})
    assert shell.complete("expl") == ["explain"]
    assert shell.complete("--json daemon sto") == ["--json", "daemon", "stop"]
    assert shell.complete("logs --fol") == ["logs", "--follow"]
    assert shell.complete("completions fi", then="RECORD") == ["completions", "fish", "RECORD"]
    assert shell.complete("submit --name x my") == ["submit", "--name", "x", "my job.yaml"]
    assert shell.complete("report -o my") == ["report", "-o", "my job.yaml"]
    assert shell.complete("run --set retry.max", then="3") == ["run", "--set", "retry.max_attempts=3"]
    assert shell.complete("run -- cat my") == ["run", "--", "cat", "my job.yaml"]
    assert shell.complete("explain explan") == ["explain", "explan"]
    assert not ctl.daemon()["running"]


def test_job_names_stay_text(ctl, shell):
    names = ["a$(touch hit)", "b`touch hit`;touch hit", 'c it\'s "so"', "d:x=1\\n *", "é! & {1,2} [x]"]
    for name in names:
        ctl.submit("true", name=name)
    for name in names:
        assert shell.complete(f"logs {name[0]}") == ["logs", name]
        for quote in "'\"":
            assert shell.complete(f"logs {quote}{name[0]}") == ["logs", name]
    assert shell.complete("logs d:") == ["logs", names[3]]
    assert shell.complete("run --after=a") == ["run", f"--after={names[0]}"]
    assert not (ctl.folder / "hit").exists()


def test_job_ids(ctl, shell):
    ctl.finish("true")
    running = ctl.submit(GATE, name="resnet")
    ctl("submit", "--hold", "--name", "first\nsecond", "--", "true")
    assert shell.complete("release ") == ["release", str(running + 1)]
    assert shell.complete("cancel 1 res") == ["cancel", "1", "resnet"]


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_other_ways_to_load_them(ctl, start_shell, tmp_path, name):
    """Bash without bash-completion, and zsh from its fpath."""
    (tmp_path / "_trainctl").write_text((ROOT / "client/completion/trainctl.zsh").read_text())
    set_up = {
        "bash": 'eval "$(trainctl completions bash)"',
        "zsh": "fpath=(~ $fpath); autoload -Uz compinit; compinit -u -D",
    }
    ctl.write({"train.py": ""})
    shell = start_shell(name, set_up[name])
    assert shell.complete("canc") == ["cancel"]
    assert shell.complete("run -- cat tra") == ["run", "--", "cat", "train.py"]


def test_each_command_is_offered_the_jobs_that_it_can_take(ctl):
    ctl.finish("true", name="done")
    ctl.submit(GATE, name="busy")
    ctl("submit", "--hold", "--name=-x", "--", "true")
    assert offered(ctl, "logs", "") == ["3", "2", "busy", "1", "done"]
    assert offered(ctl, "logs", "1", "") == []
    assert offered(ctl, "cancel", "") == ["3", "2", "busy"]
    assert offered(ctl, "retry", "--fresh", "") == ["1", "done"]


def test_an_old_job_is_found_by_the_beginning_of_its_name(ctl):
    ctl.finish("true", name="ancient")
    ctl("run", "--set", f"sweep.n={list(range(21))}", "--", "true", "{n}")
    assert "ancient" not in offered(ctl, "logs", "")
    assert "ancient" in offered(ctl, "logs", "anc")


def test_a_daemon_that_does_not_answer_does_not_hang_the_shell(ctl):
    pid = ctl.json("daemon", "start")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert ctl("__complete", "logs", "").out == ""
    finally:
        os.kill(pid, signal.SIGCONT)


def test_the_command_itself(ctl):
    assert ctl.json("completions", "/bin/zsh") == {"shell": "zsh", "script": ctl("completions", "zsh").out}
    assert "bash, zsh or fish" in ctl("completions", "tcsh", status=2).err
