"""resources.memory, by a cgroup and by watching, and telling the kernel's kills from people's."""

import re
from pathlib import Path

import pytest
from harness import PYTHON, column, until

HOLD = "import sys, time; block = b'x' * (int(sys.argv[1]) << 20); time.sleep(float(sys.argv[2]))"


@pytest.fixture(params=[pytest.param("cgroup", marks=pytest.mark.system), "watching"])
def enforcement(request, ctl):
    if request.param == "watching":
        ctl.settings(use_cgroups=False)
    else:
        # The daemon has a group to itself, as under a service manager.
        wrapper = request.getfixturevalue("in_memory_cgroup")(4096)
        ctl("daemon", "start", wrapper=wrapper)
    return request.param


def test_the_limit_is_on_the_whole_tree(ctl, enforcement):
    hold = f'"{PYTHON}" -c "{HOLD}"'
    escaped = f'"{PYTHON}" -c "import os; os.fork() and os._exit(0); os.setsid(); {HOLD}"'
    job = ctl.finish(f"{escaped} 80 60; {hold} 80 60 & {hold} 80 60 || true; wait", resources={"memory": "200M"})
    assert (job["state"], job["cause"], column(job, "ended_by")) == ("failed", "host_oom", ["memory"])
    if enforcement == "watching":
        assert job["attempts"][0]["peak_memory"] > 200 << 20
    elif Path("/sys/fs/cgroup/memory").exists():
        assert job["attempts"][0]["oom_kills"] > 0


def test_a_smaller_batch_gets_under_the_limit(ctl, enforcement):
    command = [PYTHON, "-c", HOLD, "{batch_size}", "1"]
    job = ctl.finish(command, batch_size=512, resources={"memory": "200M"})
    assert (job["state"], column(job, "batch_size"), job["altered"]) == (
        "succeeded",
        [512, 256, 128],
        ["effective_batch"],
    )


def test_shared_pages_count_once(ctl, enforcement):
    script = "import os, time; block = b'x' * (100 << 20); os.fork(); os.fork(); time.sleep(1)"
    job = ctl.finish([PYTHON, "-c", script], resources={"memory": "200M"})
    assert job["state"] == "succeeded"
    assert job["attempts"][0]["peak_memory"] > 100 << 20


def test_page_cache_does_not_count(ctl, enforcement):
    with open(ctl.folder / "data", "wb") as data:
        data.truncate(300 << 20)
    script = (
        "import mmap, time; data = open('data', 'rb'); pages = mmap.mmap(data.fileno(), 0, prot=mmap.PROT_READ)\n"
        "sum(pages[at] for at in range(0, len(pages), 4096)); time.sleep(0.5)"
    )
    assert ctl.finish([PYTHON, "-c", script], resources={"memory": "100M"})["state"] == "succeeded"


def test_a_job_that_enters_a_cgroup_of_its_own_is_seen_to_be_killed_there(ctl, in_memory_cgroup):
    job = ctl.finish([*in_memory_cgroup(100), PYTHON, "-c", HOLD, "{batch_size}", "0"], batch_size=128)
    assert column(job, "cause") == ["host_oom", "none"]


def test_a_neighbours_kill_is_not_blamed_on_a_job(ctl, in_memory_cgroup):
    ctl.settings(max_parallel=2)
    ctl("daemon", "start", wrapper=in_memory_cgroup(600))  # The kernel must not pick a sanitized daemon instead.
    script = (
        "import os, time\nprint('ready')\nwhile not os.path.exists('go'): time.sleep(0.02)\ntime.sleep(2); os._exit(1)"
    )
    bystander = ctl.submit([PYTHON, "-c", script], batch_size=64)
    ctl.until_logged(bystander, "ready")
    assert ctl.finish([PYTHON, "-c", HOLD, "1200", "0"])["cause"] == "host_oom"
    (ctl.folder / "go").touch()
    assert column(ctl.wait(bystander), "cause") == ["unknown"]


def test_someones_kill_is_not_taken_for_memory(ctl, linux):
    def kills():
        return re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.M)[1]

    def kill_while_the_kernel_kills_nothing():
        before = kills()
        job = ctl.finish("kill -KILL $$", batch_size=64)
        return kills() == before and job

    job = until(kill_while_the_kernel_kills_nothing)
    assert (job["cause"], job["exit_code"], len(job["attempts"])) == ("killed", 137, 1)
