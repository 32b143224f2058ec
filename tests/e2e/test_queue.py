"""Priorities, dependencies, sweeps and holds."""

import os
import signal

import pytest
from harness import CUDA_OOM, GATE, column, until


def sweep(ctl, text):
    ctl.write({"sweep.yaml": text})
    return [int(line) for line in ctl("submit", "sweep.yaml").out.splitlines()]


def states(ctl, *references):
    return [job["state"] for job in ctl.json("status", *references)["jobs"]]


def test_higher_priority_starts_first_and_equals_in_order(ctl):
    ctl.submit(GATE)
    for name, priority in [("low", -1), ("a", 0), ("high", 5), ("b", 0)]:
        ctl("submit", "--priority", priority, "--", "sh", "-c", f"echo {name} >> order")
    (ctl.folder / "go").touch()
    ctl("wait")
    assert (ctl.folder / "order").read_text().split() == ["high", "a", "b", "low"]


def test_jobs_that_ask_for_memory_do_not_overcommit_it(ctl):
    ctl.settings(max_parallel=3)
    message = ctl("submit", "--memory", "9000T", "--", "true", status=2).err
    memory = f"{float(message.split()[-2]) * 0.6:.2f}{message.split()[-1]}"
    first, second = (ctl.submit(GATE, resources={"memory": memory}) for _ in range(2))
    assert ctl.finish("true")["state"] == "succeeded"
    assert states(ctl, first, second) == ["running", "queued"] and "of memory" in ctl.job(second)["reason"]


def test_after_waits_for_the_job_that_had_the_name_at_submission(ctl):
    ctl.settings(max_parallel=4)
    data = ctl.submit(f"{GATE}; echo rows > data", name="prepare")
    train = ctl.submit("cat data", after="prepare")
    ctl.finish("false", name="prepare")
    ctl.kill_daemon()
    assert ctl.job(train)["reason"] == f"waiting for job {data} to succeed"
    (ctl.folder / "go").touch()
    assert ctl.log(ctl.wait(train)) == "rows\n"


@pytest.mark.parametrize("fate", ["failed", "was cancelled"])
def test_what_follows_a_job_that_did_not_succeed_is_skipped(ctl, fate):
    first = ctl.submit(f"{GATE}; false", name="first")
    second = int(ctl("submit", "--after", first, "--hold", "--", "true").out)
    third = ctl.submit("true", after=[second])
    (ctl.folder / "go").touch() if fate == "failed" else ctl("cancel", first)
    assert ctl("wait", third, status=1).out.endswith(f"was skipped, since job {second} (true) was skipped\n")
    assert ctl.job(second)["reason"] == f"skipped, since job {first} (first) {fate}"
    ctl("run", "--after", first, "--", "true", status=1)
    assert "`after`: there is no job named `nobody`" in ctl("submit", "--after", "nobody", "--", "true", status=2).err


def test_a_sweep_is_one_job_for_each_combination_with_its_values_as_written(ctl):
    ids = sweep(
        ctl,
        """command: echo {lr} "{note}" $SEED\nenv: {SEED: {lr}}\nsweep: {note: ["a  b", "$(touch x)"], lr: [1e-4, 007]}""",
    )
    after = ctl.submit("true", after="sweep")
    jobs = ctl.json("wait", "sweep")["jobs"]
    assert [job["id"] for job in jobs] == ids and jobs[1]["sweep"] == {"lr": "007", "note": "a  b"}
    assert ctl.log("sweep") == "1e-4 a  b 1e-4\n007 a  b 007\n1e-4 $(touch x) 1e-4\n007 $(touch x) 007\n"
    assert ctl.wait(after)["attempts"][0]["started"] >= jobs[-1]["ended"]
    assert ctl.log(ctl.wait(ctl("retry", ids[2]).out.strip())) == "1e-4 $(touch x) 1e-4\n"


@pytest.mark.parametrize("key", ["batch_size", "size"])
def test_a_swept_batch_size_is_still_a_knob(ctl, key):
    ctl.write({"train.sh": f'[ "$2" -le 16 ] || {{ echo "{CUDA_OOM}"; exit 1; }}'})
    sweep(ctl, f"command: sh train.sh --batch-size {{{key}}}\nsweep: {{{key}: [16, 32]}}")
    assert [column(job, "batch_size") for job in ctl.json("wait", "sweep")["jobs"]] == [[16], [32, 16]]


def test_a_sweep_that_cannot_work_is_held_after_three_jobs(ctl):
    ids = sweep(ctl, "command: test -e fixed || no-such-program {n}\nsweep: {n: [1, 2, 3, 4, 5]}")
    ctl("wait", *ids[:3], status=1)
    assert states(ctl, "sweep") == ["failed"] * 3 + ["held"] * 2
    assert "first three jobs all failed with environment" in ctl.job(ids[4])["reason"]
    (ctl.folder / "fixed").touch()
    ctl("release", "sweep")
    ctl("wait", *ids[3:])


def test_a_retry_takes_its_jobs_place_in_the_sweep(ctl):
    sweep(ctl, "command: test {n} = 1 -o -e fixed{n}\nsweep: {n: [1, 2, 3]}")
    for fixed, status in [("nothing", 1), ("fixed3", 1), ("fixed2", 0)]:
        ctl("wait", status=None)
        (ctl.folder / fixed).touch()
        ctl("retry", "sweep", "--failed")
        assert len(ctl.json("wait", "sweep", status=status)["jobs"]) == 3
    assert ctl.finish("true", after="sweep")["state"] == "succeeded"


def test_a_retry_waits_for_the_retry_of_what_it_came_after(ctl):
    first = ctl.finish("test -e fixed", name="first")["id"]
    second = ctl.finish("true", after=first)["id"]
    ctl("retry", second, "--set", "after=nobody", status=2)
    (ctl.folder / "fixed").touch()
    ctl("wait", *ctl("retry", second, first).out.split())
    ctl("clean", first)
    assert f"`after`: there is no job {first}" in ctl("retry", second, status=2).err


def test_a_sweep_with_one_success_among_its_first_three_goes_on(ctl):
    sweep(ctl, "command: test {n} = 2\nsweep: {n: [1, 2, 3, 4, 5]}")
    assert ctl("wait", "sweep", status=1).out.count(" failed") >= 4


def test_run_follows_a_whole_sweep_and_an_interrupt_cancels_it(ctl):
    done = ctl("run", "--set", "sweep.n=[0, 3, 0]", "--", "sh", "-c", "echo {n}; exit {n}", status=3)
    assert done.out == "0\n3\n0\n"
    running = ctl.start("run", "--name", "long", "--set", "sweep.n=[300, 301]", "--", "sh", "-c", "echo up; sleep {n}")
    running.stdout.readline()
    running.send_signal(signal.SIGINT)
    running.communicate()
    assert states(ctl, "long") == ["cancelled"] * 2


def test_a_sweep_and_its_retries_store_their_environment_once(ctl):
    large = os.urandom(50_000).hex()
    options = ["--hold", "--name", "grid", "--set", f"sweep.n={list(range(100))}"]
    ctl("submit", *options, "--", "sh", "-c", 'echo {n} "$LARGE"', env={"LARGE": large})
    ctl("hold", "--all")
    ctl("cancel", "grid")
    retries = ctl.json("retry", "grid")["ids"]
    ctl("daemon", "stop")
    assert sum(path.stat().st_size for path in ctl.home.rglob("trainctl.db*")) < 20 * len(large)
    ctl("clean")
    ctl("release", retries[7])
    assert ctl.log(ctl.wait(retries[7])) == f"7 {large}\n"


def test_the_largest_sweep_is_queued_and_cancelled_whole(ctl):
    hundred = str(list(range(100)))
    options = ["--hold", "--name", "grid", "--set", f"sweep.a={hundred}", "--set", f"sweep.b={hundred}"]
    assert len(ctl.json("submit", *options, "--", "echo", "{a}", "{b}")["ids"]) == 10_000
    assert ctl("cancel", "grid").out.count("was cancelled") == 10_000
    assert (
        "limit of 10,000 jobs"
        in ctl("submit", *options, "--set", "sweep.c=[1,2]", "--", "echo", "{a}{b}{c}", status=2).err
    )


def test_a_held_job_starts_only_when_released(ctl):
    held = int(ctl("submit", "--hold", "--", "true").out)
    ctl.finish("true")
    ctl.kill_daemon()
    assert states(ctl, held) == ["held"]
    ctl("release", held)
    ctl("wait", held)


def test_holding_a_running_job_stops_its_next_attempt(ctl):
    job = ctl.submit(f"echo up; {GATE}; [ $TRAINCTL_ATTEMPT = 2 ] || kill -SEGV $$", retry={"backoff": "1ms"})
    ctl.until_logged(job, "up")
    ctl("hold", job)
    (ctl.folder / "go").touch()
    until(lambda: states(ctl, job) == ["held"])
    ctl("release", job)
    assert column(ctl.wait(job), "cause") == ["crash", "none"]


def test_hold_all_drains_the_queue_across_restarts(ctl):
    first, second = ctl.submit(f"echo up; {GATE}"), ctl.submit("true")
    ctl.until_logged(first, "up")
    ctl("hold", "--all")
    ctl.kill_daemon()
    third = ctl.submit("true")
    (ctl.folder / "go").touch()
    ctl("wait", first)
    assert states(ctl, second, third) == ["held", "held"]
    ctl("release", "--all")
    ctl("wait", second, third, ctl.submit("true"))
