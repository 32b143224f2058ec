"""`top`, in tmux."""

import os
import re
import select
import signal
import subprocess
import termios

import pytest
from fake_gpus import GIB
from harness import GATE, PYTHON, is_alive, until
from terminals import Tmux, environment, on_terminal, open_terminal, training


@pytest.fixture
def tmux(ctl):
    terminal = Tmux(ctl)
    yield terminal
    terminal.close()


def modes(tmux):
    """All that `top` changes of a terminal."""
    device = os.open(tmux.ask("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
    flags = termios.tcgetattr(device)[:4]
    os.close(device)
    return flags, [tmux.ask(name) for name in ("alternate_on", "cursor_flag", "keypad_cursor_flag")]


def test_it_shows_the_queue_the_gpus_memory_and_the_log(ctl, gpus, tmux):
    gpus.add_card(16 * GIB, "Fake A")
    gpus.hold(gpus.add_card(24 * GIB, "Fake B"), 18 * GIB)
    ctl.until_logged(ctl.submit(f"echo 'loading the data'; {training()}", name="画像 net"), "40/100")
    ctl("submit", "--hold", "--name", "later", "--", "true")
    tmux.start("top", LC_ALL="C")
    screen = tmux.shows(
        r"1 running +1 held +Memory .* [\d.]+/[\d.]+ GiB",
        r"GPU 0 ░+ +0.0/16.0 GiB +Fake A +job 1",
        r"GPU 1 █+░+ 18.0/24.0 GiB +Fake B +1 other process",
        r"^1 +画像 net +running .*█+░+ 40% .* left",
        r"^2 +later +held",
        r"job 1 \(画像 net\) +memory [\d.]+ .iB",
        r"^loading the data\n 40%\|",
    )
    assert "38/100" not in screen
    ctl.write({"go": ""})
    tmux.shows(r"^1 +画像 net +succeeded")


def test_the_log_is_followed_and_cannot_drive_the_terminal(ctl, tmux):
    hostile = r"\033]2;owned\007\033[2J\033[31mred\033[0m \302\233 \342\200\256 \377\n"
    ctl.submit(f"printf '{hostile}'; {GATE}; seq 200", name="a\x1b]2;owned\ab")
    tmux.start("top")
    tmux.shows(r"^red \\x9b \\u202e \\xff$", r"a\\x1b\]2;owned")
    assert tmux.ask("pane_title") != "owned"
    ctl.write({"go": ""})
    tmux.shows("^199\n200$")
    tmux.press("l")
    tmux.shows("^175$", "^200$", "q back")
    tmux.press("Home")
    tmux.shows("^red .*\n1$")


def test_keys_cancel_retry_explain_hold_and_release(ctl, tmux):
    ctl.settings(max_parallel=1)
    ctl.submit(GATE, name="first")
    ctl.submit("echo \"ModuleNotFoundError: No module named 'timm'\"; exit 1", name="second")
    tmux.start("top")
    tmux.shows(r"^1 +first +running", r"^2 +second +queued")
    tmux.press("r")
    tmux.shows("only a job that has ended can be retried")
    tmux.press("c")
    tmux.shows(r"Cancel job 1 \(first\)\? y/n")
    tmux.press("n", "Down", "h")
    tmux.shows(r"^2 +second +held")
    assert ctl.job(1)["state"] == "running"
    tmux.press("Up", "c", "y")
    assert ctl.wait(1)["state"] == "cancelled"
    tmux.shows(r"^2 +second +held.*\n1 +first +cancelled")
    tmux.press("Home", "u")
    tmux.shows(r"^2 +second +failed")
    tmux.press("e")
    tmux.shows("Attempt 1 exited with 1", "timm")
    tmux.press("Escape")
    tmux.shows("q quit")
    tmux.press("?")
    tmux.shows("hold it, release it")
    tmux.press("q", "r", "q")  # A key just before quitting still counts.
    until(lambda: ctl("status", 3, status=None).returncode == 0)
    assert ctl.job(3)["retry_of"] == 2


def test_a_job_that_ignores_the_signal_can_be_killed(ctl, tmux):
    job = ctl.submit(f"trap '' TERM; echo ready; {GATE}", stop={"grace": "1h"})
    tmux.start("top")
    tmux.shows("^ready")
    tmux.press("K", "y")
    assert ctl.wait(job)["attempts"][0]["signal"] == signal.SIGKILL


def test_it_scrolls_and_follows_the_window(ctl, tmux):
    ctl.write({"sweep.yaml": f"name: grid\ncommand: echo {{n}}\nsweep: {{n: {list(range(100))}}}"})
    ctl("submit", "--hold", "sweep.yaml")
    pid = tmux.start("top")
    tmux.shows("100 held", "1 of 100", "^1 +grid n=0")
    tmux.press("End")
    tmux.shows("100 of 100", "^100 +grid n=99", r"job 100 \(grid, n=99\)", without="n=0")
    for job, size in enumerate([(1, 1), (2, 30), (100, 2), (9, 5)], 1):
        tmux.resize(*size)
        for key in ("e", "PageDown", "l", "PageUp", "?", "q", "Home", "c", "y"):
            tmux.press(key)
        assert ctl.wait(job)["state"] == "cancelled"
        tmux.resize(100, 30)
        tmux.shows(f"{100 - job} held")
    tmux.resize(30, 4)
    tmux.shows(r"^4 +grid n=3 +cancelled$")
    tmux.resize(150, 50)
    tmux.shows(r"^.{141}97 of 100$", r"\A(.*\n){49}.*quit")
    assert is_alive(pid)


def test_it_outlives_the_daemon_and_takes_keys_while_that_is_stuck(ctl, tmux):
    ctl.submit(GATE, name="first")
    pid = tmux.start("top")
    tmux.shows("first +running")
    ctl.kill_daemon()
    ctl.write({"go": ""})
    tmux.shows("first +succeeded")
    daemon = ctl.daemon()["pid"]
    os.kill(daemon, signal.SIGSTOP)
    try:
        tmux.shows("the daemon has not answered")
        tmux.press("?")
        tmux.shows("this help")
        tmux.press("q", "q")
        until(lambda: not is_alive(pid))
    finally:
        os.kill(daemon, signal.SIGCONT)


@pytest.mark.parametrize("end", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGABRT], ids=str)
def test_the_terminal_is_restored(tmux, end):
    before = modes(tmux)
    pid = tmux.start("top")
    tmux.shows("There are no jobs")
    assert modes(tmux) != before
    if isinstance(end, str):
        tmux.press(end)
    else:
        os.kill(pid, end)
    until(lambda: not is_alive(pid) and modes(tmux) == before)
    tmux.type("echo status $?")
    tmux.shows(f"status { ({'q': 0, 'C-c': 130}[end] if isinstance(end, str) else 128 + end) }$")


def test_it_can_be_suspended(tmux):
    before = modes(tmux)
    tmux.start("top")
    tmux.shows("There are no jobs")
    tmux.press("C-z")
    tmux.shows("Stopped")
    assert modes(tmux) == before
    tmux.type("fg")
    tmux.shows("There are no jobs")
    tmux.press("?")
    tmux.shows("this help")


def test_it_ends_when_its_terminal_goes_even_without_a_signal(ctl):
    ours, theirs = open_terminal(80)
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    top = subprocess.Popen([ctl.program, "top"], env=environment(ctl), **options)
    os.close(theirs)
    try:
        until(lambda: select.select([ours], [], [], 0)[0] and b"quit" in os.read(ours, 65536))
        os.close(ours)
        assert top.wait(60) == -signal.SIGHUP
    finally:
        top.kill()


@pytest.mark.parametrize("term", ["no-such-terminal", "", "vt100"])
def test_any_terminal_that_can_move_its_cursor_will_do(ctl, tmux, term):
    ctl.finish([PYTHON, "-c", "print('done')"], name="early")
    tmux.start("top", TERM=term)
    tmux.shows(r"^1 +early +succeeded", "^done$")


def test_no_color_is_followed(ctl, tmux):
    ctl.finish("true")
    for value, coloured in (("", True), ("1", False)):
        pid = tmux.start("top", NO_COLOR=value)
        tmux.shows("^finished")
        assert bool(re.search(r"\x1b\[3[1-6]m", tmux.screen("-e"))) == coloured
        tmux.press("q")
        until(lambda pid=pid: not is_alive(pid))
        tmux.shows(without="finished")


def test_what_is_no_screen_is_refused(ctl):
    assert "needs a terminal" in ctl("top", status=2).err
    assert "status --json" in ctl.json("top", status=2)["error"]["message"]
    assert not ctl.daemon()["running"]
    assert "TERM=dumb cannot" in on_terminal(ctl, "top", status=2, TERM="dumb")
