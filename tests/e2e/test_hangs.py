"""Jobs that go silent."""

from harness import CUDA_OOM, GATE, PYTHON, column, until

DEADLOCK = """
import multiprocessing, os, threading
def worker_waits():
    threading.Event().wait()
def trainer_waits():
    worker = multiprocessing.get_context("fork").Process(target=worker_waits)
    worker.start()
    print("step 1")
    worker.join()
if os.environ["TRAINCTL_ATTEMPT"] == "1":
    trainer_waits()
"""

# A thread that is no daemon keeps the process alive after its error.
ERROR_THEN_SILENCE = f"""
import sys, threading
if int(sys.argv[2]) > 32:
    threading.Thread(target=threading.Event().wait).start()
    raise RuntimeError({CUDA_OOM!r})
"""


def codes(ctl, job):
    return [warning["code"] for warning in ctl.job(job)["warnings"]]


def test_a_stall_is_ended_with_its_stacks_and_retried(ctl):
    ctl.write({"train.py": DEADLOCK})
    job = ctl.finish([PYTHON, "train.py"], retry={"stall_timeout": "2s", "backoff": "1ms"})
    assert (column(job, "cause"), column(job, "ended_by")) == (["hang", "none"], ["stall", "job"])
    log = ctl.log(job, "--attempt", 1)
    assert "in trainer_waits" in log and "in worker_waits" in log


def test_a_job_that_exits_with_0_when_stopped_has_still_hung(ctl):
    job = ctl.finish("trap 'exit 0' TERM; sleep 300 & wait", retry={"stall_timeout": "200ms", "backoff": "1ms"})
    assert (job["state"], column(job, "cause")) == ("failed", ["hang"] * 4)


def test_output_and_checkpoints_are_signs_of_life(ctl):
    script = "for i in $(seq 30); do echo $i; sleep 0.1; done; for i in $(seq 30); do echo $i > c; sleep 0.1; done"
    assert column(ctl.finish(script, checkpoint="c", retry={"stall_timeout": "2s"}), "cause") == ["none"]


def test_the_limit_holds_while_there_is_no_daemon(ctl):
    job = ctl.submit(
        "trap 'echo $$ > stopped; exit' TERM; echo up; sleep 300 & wait",
        retry={"stall_timeout": "2s", "max_attempts": 1},
    )
    ctl.until_logged(job, "up")
    ctl.kill_daemon()
    ctl.pid_in("stopped")
    assert ctl.wait(job)["cause"] == "hang"


def test_without_a_stall_timeout_silence_is_only_a_warning(ctl):
    ctl.settings(silence_limit="1s")
    job = ctl.submit(f"{GATE}; until [ -e end ]; do echo .; sleep 0.1; done")
    until(lambda: codes(ctl, job) == ["silent"])
    assert "no output for over 1s" in ctl("status").out
    (ctl.folder / "go").touch()
    until(lambda: codes(ctl, job) == [])
    (ctl.folder / "end").touch()
    assert column(ctl.wait(job), "cause") == ["none"]


def test_a_fatal_error_and_then_silence_gets_that_errors_cause(ctl):
    ctl.write({"train.py": ERROR_THEN_SILENCE})
    command = [PYTHON, "train.py", "--batch-size", 64]
    by_stall_timeout = ctl.finish(command, retry={"stall_timeout": "2s"})
    ctl.settings(silence_limit="1s")
    for job in (by_stall_timeout, ctl.finish([*command, "again"])):
        assert (column(job, "cause"), column(job, "batch_size")) == (["gpu_oom", "none"], [64, 32])
        assert job["warnings"][0]["code"] == "effective_batch" and len(job["warnings"]) == 1


def test_frightening_text_does_not_end_a_job_that_is_computing_or_has_gone_on(ctl):
    ctl.settings(silence_limit="1s", max_parallel=3)
    sequels = [
        "while ((SECONDS < 4)); do :; done",
        "seq -f 'step %g/9' 3; sleep 4",
        "echo falling back to the CPU; sleep 4",
    ]
    jobs = [ctl.submit(f"echo 'RuntimeError: {CUDA_OOM}'; {sequel}") for sequel in sequels]
    assert [column(ctl.wait(job), "cause") for job in jobs] == [["none"]] * 3
