"""The time of day is set forwards or back: no timeout, backoff or retry is skipped, and none sticks."""

import os
import shlex
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest
from fault_tools import PAUSE
from harness import BIN, column, until

DAY = 86400
BOTH_WAYS = pytest.mark.parametrize("jump", [DAY, -DAY], ids=["forwards", "back"])

CRASHES_ONCE = "[ {attempt} = 2 ] || kill -SEGV $$"


@pytest.fixture(scope="module")
def preloadable(tmp_path_factory):
    """The programs. A preload cannot reach a static one, so such a one's objects are linked again."""
    folder = tmp_path_factory.mktemp("preloadable")
    for program in BIN.glob("trainctl*"):
        if b"libc.so" in subprocess.run(["ldd", program], capture_output=True).stdout:
            shutil.copy(program, folder)
            continue
        link = subprocess.check_output(["ninja", "-t", "commands", "-s", f"bin/{program.name}"], cwd=BIN.parent)
        words = [
            word for word in shlex.split(link.decode().split("&&")[1]) if word != "-static-pie" and "-Map=" not in word
        ]
        words[words.index("-o") + 1] = folder / program.name
        subprocess.run(words, cwd=BIN.parent, check=True)
    return folder


@pytest.fixture
def set_clock(linux, ctl, tmp_path, request):
    """Puts client, daemon and shim on a clock of their own, and returns the function that sets it."""
    programs, shift = tmp_path / "bin", tmp_path / "shift"
    programs.mkdir()
    source, preload = Path(__file__).with_name("shifted_clock.c"), programs / "clock.so"
    subprocess.run(["cc", "-shared", "-fPIC", f'-DSHIFT_FILE="{shift}"', "-o", preload, source], check=True)
    # Each program drops the environment of the one that starts it, so each gets a wrapper.
    for program in request.getfixturevalue("preloadable").iterdir():
        wrapper, real = programs / program.name, programs / f"{program.name}.real"
        os.link(program, real)
        wrapper.write_text(
            f'#!/bin/sh\nLD_PRELOAD="{preload}" ASAN_OPTIONS=verify_asan_link_order=0 exec "{real}" "$@"'
        )
        wrapper.chmod(0o755)
    ctl.program = programs / "trainctl"

    def set_to(seconds):
        (tmp_path / "next").write_text(str(seconds))
        (tmp_path / "next").replace(shift)

    return set_to


def days_off(text):
    return round((datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() - time.time()) / DAY)


def until_backing_off(ctl, job):
    until(lambda: len((now := ctl.job(job))["attempts"]) > 1 or "before it is tried again" in now["reason"])


def stir(ctl, jump):
    """Has the daemon look at its queue, and shows that it is on the new time."""
    assert days_off(ctl.finish("true")["submitted"]) == jump / DAY


@BOTH_WAYS
def test_limits_do_not_strike_early(ctl, set_clock, jump):
    ctl.settings(max_parallel=2)
    job = ctl.submit(PAUSE, timeout="1h", retry={"stall_timeout": "1h"})
    samples = Path(until(lambda: ctl.job(job)["attempts"])[0]["log"]).with_name("samples")
    ctl.until_logged(job, "before")
    set_clock(jump)
    stir(ctl, jump)
    seen = samples.read_text() if samples.exists() else ""
    until(lambda: samples.exists() and samples.read_text() != seen)  # The shim has looked at its clock since.
    (ctl.folder / "go").touch()
    job = ctl.wait(job)
    (attempt,) = job["attempts"]
    assert (job["state"], job["warnings"]) == ("succeeded", [])
    assert attempt["started"] <= attempt["ended"] and 0 < attempt["duration_ms"] < 3600_000
    assert days_off(attempt["ended"]) == jump / DAY


def test_a_timeout_still_strikes(ctl, set_clock):
    job = ctl.submit(f"echo {-DAY} > ../shift; sleep 600", timeout="1s")
    assert ctl.json("wait", job, "--timeout", "1m", status=1)["jobs"][0]["cause"] == "timeout"


def test_an_attempt_that_spans_a_jump_leaves_the_next_its_time(ctl, set_clock):
    job = ctl.finish(f"echo {DAY} > ../shift; {CRASHES_ONCE}", timeout="1h", retry={"backoff": "1ms"})
    assert column(job, "cause") == ["crash", "none"]


def test_a_jump_forwards_skips_no_backoff(ctl, set_clock):
    job = ctl.submit(CRASHES_ONCE, retry={"backoff": "10m"})
    until_backing_off(ctl, job)
    set_clock(DAY)
    stir(ctl, DAY)
    assert (ctl.job(job)["state"], len(ctl.job(job)["attempts"])) == ("queued", 1)


@pytest.mark.parametrize("daemon", ["running", "stopped"])
def test_a_jump_back_stretches_no_backoff(ctl, set_clock, daemon):
    job = ctl.submit(CRASHES_ONCE, retry={"backoff": "1500ms"})
    until_backing_off(ctl, job)
    if daemon == "stopped":
        ctl("daemon", "stop")
    set_clock(-DAY)
    ctl("wait", job, "--timeout", "30s")


@BOTH_WAYS
def test_a_backoff_that_begins_after_a_jump_ends_in_its_own_time(ctl, set_clock, jump):
    until_backing_off(ctl, ctl.submit(CRASHES_ONCE, retry={"backoff": "10m"}))
    set_clock(jump)
    ctl("wait", ctl.submit(CRASHES_ONCE, retry={"backoff": "200ms"}), "--timeout", "30s")
    assert len(ctl.job(1)["attempts"]) == 1


def resumed_from(ctl, jump):
    """Of a job that saves 1.json after the jump, and crashes."""
    # The kernel stamps files by the real clock, so the job does as the kernel would.
    save = f"echo {jump} > ../shift; echo '{{}}' > 1.json; env -u LD_PRELOAD touch -d '{jump} seconds' 1.json"
    command = f"[ {{attempt}} = 2 ] || {{ {save}; }}; {CRASHES_ONCE}"
    job = ctl.finish(command, checkpoint={"glob": "?.json"}, retry={"backoff": "1ms"})
    return [path and Path(path).name for path in column(job, "checkpoint")]


@BOTH_WAYS
def test_a_checkpoint_from_after_the_jump_is_the_jobs_own(ctl, set_clock, jump):
    assert resumed_from(ctl, jump) == [None, "1.json"]


def test_an_older_runs_checkpoint_is_not_though_the_clock_goes_back_past_it(ctl, set_clock):
    ctl.write({"9.json": "{}"})
    os.utime(ctl.folder / "9.json", (time.time() - 3600,) * 2)
    assert resumed_from(ctl, -DAY) == [None, "1.json"]


def test_a_client_that_waits_does_not_time_out(ctl, set_clock):
    job = ctl.submit(PAUSE)
    client = ctl.start("run", "--", "echo", "ran")
    waiter = ctl.start("wait", job, "--timeout", "1h")
    until(lambda: len(ctl.json("status")["jobs"]) == 2)
    set_clock(DAY)
    ctl.kill_daemon()  # Which wakes them.
    (ctl.folder / "go").touch()
    assert client.communicate()[0] == b"ran\n"
    waiter.communicate()
    assert (client.returncode, waiter.returncode) == (0, 0)
