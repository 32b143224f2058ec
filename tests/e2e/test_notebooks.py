"""Notebooks, with a real papermill and ipykernel."""

import json
import os
import shutil
import signal
from pathlib import Path

import nbformat
import pytest
from harness import CUDA_OOM, EXAMPLES, PYTHON, Trainctl, column, is_alive, until
from slurm_cluster import Cluster

# With no newline, and straight to the descriptor, as a C library's assertion is written.
ABORT = """import os
if os.environ.get('CUDA_VISIBLE_DEVICES') != '':
    print('last print')
    os.write(2, b"MPSLibrary.mm:218: failed assertion `MPSKernel unable to load function'\\n"); os.abort()
"""
WAIT = "import os, time; open('pid', 'w').write(str(os.getpid())); print('waiting'); time.sleep(600)"


@pytest.fixture(autouse=True)
def environment(ctl, tmp_path):
    ctl.env.update(
        PATH=f"{Path(PYTHON).parent}:{ctl.env['PATH']}",
        IPYTHONDIR=str(tmp_path / "ipython"),
        JUPYTER_DATA_DIR=str(tmp_path / "jupyter"),
        TMPDIR=str(tmp_path),
    )


def write(ctl, *sources, name="train.ipynb", **metadata):
    """A cell that starts with `# parameters` gets that tag."""
    cells = [
        nbformat.v4.new_code_cell(source, metadata={"tags": ["parameters"] if source.startswith("# param") else []})
        for source in sources
    ]
    ctl.write({name: nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=metadata))})
    return ctl.folder / name


def run(ctl, *arguments, status=0, **options):
    return ctl.json("run", *arguments, status=status, **options)


def executed(job):
    notebook = nbformat.read(job["output"], as_version=nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    return notebook.cells


def printed(job):
    return "".join(output.get("text", "") for cell in executed(job) for output in cell.get("outputs", []))


def add_kernel(ctl, name, argv, **keys):
    folder = Path(ctl.env["JUPYTER_DATA_DIR"]) / "kernels" / name
    folder.mkdir(parents=True)
    (folder / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": name, "language": "python", **keys}))


def test_a_notebook_runs_as_submitted_and_shows_each_output_once(ctl):
    path = write(
        ctl,
        "import faulthandler, os, sys, tqdm; faulthandler.enable(); print('out', os.path.basename(os.getcwd()))",
        "print('err!', file=sys.stderr); os.system('echo child')\nfor _ in tqdm.trange(3): pass",
        "!echo bang\n40 + 2",
        name="a {b}/train.ipynb",
    )
    large = json.loads(path.read_text())
    data = {"text/plain": "x" * (10 << 20) + "\ud83d", "application/json": {"loss": float("nan")}}
    large["cells"][0]["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": data}]
    path.write_text(json.dumps(large))
    ctl("submit", "--hold", path)
    path.write_text("edited")
    ctl.kill_daemon()
    ctl("release", 1)
    job = ctl.wait(1)

    assert (job["state"], job["name"], job["altered"]) == ("succeeded", "train", []), ctl.log(1)
    assert job["output"] == str(path.with_name("train.job1.ipynb"))
    lines = ctl.log(1).split("\n")
    assert [line.strip() for line in lines if "|" not in line] == ["out a {b}", "err!", "child", "bang", "42", ""]
    assert "3/3" in lines[3]
    assert [cell.cell_type for cell in executed(job)] == ["code"] * 3
    assert "out a {b}\nerr!\n" in printed(job) and "0/3" not in printed(job)
    assert path.read_text() == "edited"
    ctl("clean", 1)
    assert not list(ctl.home.rglob("*.ipynb"))
    assert sorted(os.listdir(path.parent)) == ["train.ipynb", "train.job1.ipynb"]


@pytest.mark.parametrize(
    ("keys", "name"), [([], "train.job1"), (["--set", "output=new/{job_id}.ipynb"], "new/1")], ids=["default", "output"]
)
def test_the_first_jobs_of_two_machines_keep_their_executed_copies_apart(ctl, tmp_path, keys, name):
    write(ctl, "import os; print(os.environ['TRAINCTL_HOME'])")
    other = Trainctl(tmp_path / "other", ctl.folder)
    other.env = {**ctl.env, "TRAINCTL_HOME": str(other.home)}
    try:
        for machine in (ctl, other):
            machine("submit", *keys, "train.ipynb")
        jobs = [machine.wait(1) for machine in (ctl, other)]
    finally:
        other.shut_down()
    assert {job["output"] for job in jobs} == {f"{ctl.folder}/{name}{ending}.ipynb" for ending in ("", "-2")}
    assert [printed(job) for job in jobs] == [f"{ctl.home}\n", f"{other.home}\n"]


def test_a_notebook_that_never_starts_leaves_no_executed_copy(ctl):
    write(ctl, "1")
    run(ctl, "--set", "kernel=missing", "train.ipynb", status=127)
    assert os.listdir(ctl.folder) == ["train.ipynb"]


def test_an_abort_is_told_by_the_kernels_last_words(ctl):
    hooked = "import sys; print(DEVICE, '_trainctl_hook' in sys.modules)"
    add_kernel(ctl, "own", [PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"], env={"PYTHONPATH": "/own"})
    before = write(ctl, "DEVICE = 'mps'", ABORT, hooked).read_bytes()
    job = run(ctl, "train.ipynb", "--set", "kernel=own")
    assert column(job, "cause") == ["gpu_fault", "none"]
    assert (column(job, "signal"), column(job, "remedy")) == ([6, None], ["cpu_mode", None])
    assert "last print" in ctl.log(job, "--attempt", 1)
    assert printed(job) == "cpu True\n"
    opening = executed(job)[0]
    assert opening.cell_type == "markdown" and "failed assertion" in opening.source and "cpu_mode" in opening.source
    assert (ctl.folder / "train.ipynb").read_bytes() == before
    assert job["output"] in ctl("explain", 1).out


@pytest.mark.full
def test_a_cure_is_learned_for_that_notebook_alone(ctl):
    write(ctl, ABORT)
    run(ctl, "train.ipynb")
    again = run(ctl, "train.ipynb")
    assert (again["learned_from"], len(again["attempts"])) == (1, 1)
    assert "worked for job 1" in executed(again)[0].source
    write(ctl, "print('another notebook')")
    assert run(ctl, "train.ipynb")["learned_from"] is None


def test_the_example_really_runs_out_of_memory_and_is_split(ctl):
    shutil.copytree(EXAMPLES / "notebook", ctl.folder, dirs_exist_ok=True)
    assert ctl.json("check", "job.yaml")["knobs"]["batch_size"] == {"value": 128, "via": "parameter"}
    job = run(ctl, "job.yaml")
    assert (column(job, "cause")[0], column(job, "remedy")[0], job["altered"]) == ("host_oom", "smaller_batch", [])
    assert column(job, "batch_size")[-1] * column(job, "grad_accum")[-1] == 128
    assert "step 3: slope 2.9" in printed(job)


def test_a_cells_gpu_oom_shrinks_a_plain_assignment(ctl):
    oom = f"if BATCH_SIZE > 32:\n    raise RuntimeError({CUDA_OOM.split(': ')[1]!r})\nprint(BATCH_SIZE, STEPS)"
    write(ctl, "BATCH_SIZE = 64\nSTEPS = 640 // BATCH_SIZE", oom)
    job = run(ctl, "train.ipynb")
    assert (column(job, "cause"), job["altered"]) == (["gpu_oom", "none"], ["effective_batch"])
    assert printed(job) == "32 20\n"


def test_an_exception_runs_once(ctl):
    write(ctl, "print('before')", "# CUDA out of memory\n{}['lr']", "print('after')")
    job = run(ctl, "train.ipynb", status=1)
    assert column(job, "cause") == ["user_error"] and column(job, "evidence") == ["KeyError: 'lr'"]
    assert ctl.log(job).count("KeyError: 'lr'") == 1
    assert "KeyError in cell 2" in executed(job)[0].source and printed(job) == "before\n"


@pytest.mark.full
def test_a_retry_takes_the_mended_notebook_or_else_the_copy(ctl):
    write(ctl, "1 / 0")
    run(ctl, "train.ipynb", status=1)
    path = write(ctl, "print('mended')")
    ctl("retry", 1)
    path.unlink()
    assert printed(ctl.wait(2)) == "mended\n"
    ctl("retry", 2)
    ctl("clean", 1, 2)
    assert printed(ctl.wait(3)) == "mended\n"


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import os; os._exit(7)", 7),
        pytest.param("import sys; sys.exit(3)", 3, marks=pytest.mark.full),
        pytest.param("import sys; sys.exit()", 0, marks=pytest.mark.full),
        pytest.param("import os; os._exit(0)", 1, marks=pytest.mark.full),
        pytest.param("import os; os.kill(os.getpid(), 9)", 137, marks=pytest.mark.full),
    ],
)
def test_the_status_is_the_kernels(ctl, code, status):
    write(ctl, code, "print('after')")
    job = run(ctl, "train.ipynb", status=status)
    assert len(job["attempts"]) == 1 and printed(job).count("after") == 0


@pytest.mark.parametrize("stop", ["TERM", pytest.param("INT", marks=pytest.mark.full)])
def test_an_interrupt_ends_the_kernel_and_keeps_what_was_executed(ctl, stop):
    write(ctl, "print('first')", WAIT, "print('after')")
    client = ctl.start("run", "train.ipynb", "--set", f"stop.signal={stop}", "--set", "stop.grace=10m")
    kernel = ctl.pid_in("pid")
    ctl.until_logged(1, "waiting")
    client.send_signal(signal.SIGINT)
    client.communicate()
    job = ctl.job(1)
    assert client.returncode != 0 and job["state"] == "cancelled"
    until(lambda: not is_alive(kernel))
    assert "stopped" in executed(job)[0].source
    assert printed(job).startswith("first\n") and "after" not in printed(job)


def test_a_kernel_with_children_ends_as_a_script_would(ctl):
    write(
        ctl,
        "import atexit, subprocess\nchild = subprocess.Popen(['sleep', '600']); print(child.pid)",
        "_ = atexit.register(lambda: open('last', 'w').write(f'child: {child.poll()}'))",
    )
    job = run(ctl, "train.ipynb")
    assert (ctl.folder / "last").read_text() == "child: None"
    assert not is_alive(int(ctl.log(job)))


@pytest.mark.parametrize("begun", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_kill_leaves_nothing_in_the_temporary_folder(linux, ctl, tmp_path, begun):
    add_kernel(ctl, "late", [PYTHON, "-c", WAIT, "ipykernel"])
    write(ctl, WAIT)
    ctl("submit", "train.ipynb", "--set", f"kernel={'python3' if begun else 'late'}")
    ctl.pid_in("pid")
    ctl("cancel", "--now", 1)
    assert ctl.wait(1)["state"] == "cancelled" and not list(tmp_path.glob("trainctl-*"))
    ctl("clean", 1)
    assert not list(ctl.home.rglob("k-*"))


@pytest.mark.full
def test_a_kernel_that_a_wrapper_starts_has_its_sockets_in_the_temporary_folder(ctl, tmp_path):
    add_kernel(ctl, "wrapped", ["env", PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"])
    write(ctl, "print(get_ipython().kernel.parent.ip)")
    folder = Path(printed(run(ctl, "train.ipynb", "--set", "kernel=wrapped"))).parent
    assert folder.name.startswith("trainctl-") and not folder.exists()


def test_a_sweep_gives_typed_parameters(ctl):
    write(ctl, "# parameters\nlr = tag = sizes = bs = None", "print(repr([lr, tag, sizes, bs]))")
    ctl.write(
        {
            "job.yaml": "notebook: train.ipynb\nsweep: {lr: [1e-4, 'a\"b']}\nbatch_size: 4\noutput: out/\n"
            "parameters:\n  lr: {lr}\n  tag: run-{job_id}\n  sizes: [1, '2']\n  bs: {batch_size}\n"
        }
    )
    jobs = run(ctl, "job.yaml")["jobs"]
    assert [printed(job) for job in jobs] == ["[0.0001, 'run-1', [1, '2'], 4]\n", "['a\"b', 'run-2', [1, '2'], 4]\n"]
    assert sorted(os.listdir(ctl.folder / "out")) == ["train.job1.ipynb", "train.job2.ipynb"]
    assert "{job_id}" in ctl("submit", "job.yaml", "--set", "output=same.ipynb", status=2).err


def test_what_is_missing_is_named(ctl, tmp_path):
    write(ctl, "1", kernelspec={"name": "gone", "display_name": "Gone"})
    job = run(ctl, "train.ipynb", status=127)
    assert column(job, "cause") == ["environment"] and "gone" in job["reason"] and "python3" in ctl.log(job)

    done = ctl("run", "train.ipynb", env={"PATH": str(tmp_path)}, status=127)
    assert "pip install papermill" in done.err and ctl.job(2)["cause"] == "environment"


@pytest.mark.full
def test_papermill_is_found_as_pipx_installs_it(ctl, tmp_path):
    write(ctl, "1")
    (tmp_path / "papermill").symlink_to(Path(PYTHON).with_name("papermill"))
    assert run(ctl, "train.ipynb", env={"PATH": str(tmp_path)})["state"] == "succeeded"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "empty"),
        ('{"cells": [\n<<<<<<< HEAD\n', "merge conflict"),
        ("[1]", "not a notebook"),
        ('{"nbformat": 3, "worksheets": []}', "format 3"),
        ('{"nbformat": 4, "cells": [{"cell_type": "code", "source": [1]}]}', "cell 1"),
        ("[" * 100_000, "nested"),
    ],
    ids=range(6),
)
def test_a_bad_notebook_is_refused(ctl, text, problem):
    ctl.write({"bad.ipynb": text})
    assert problem in ctl("submit", "bad.ipynb", status=2).err
    assert ctl.json("status")["jobs"] == []


def test_the_original_cannot_be_the_output(ctl):
    path = write(ctl, "1")
    (ctl.folder / "link.ipynb").symlink_to(path)
    for output in ["train.ipynb", "../work/{name}.ipynb", "link.ipynb"]:
        assert "the notebook itself" in ctl("submit", path, "--set", f"output={output}", status=2).err
    assert "no such notebook" in ctl("check", "other.ipynb", status=2).err


@pytest.mark.full
def test_a_kernel_that_cannot_start_is_diagnosed(ctl):
    write(ctl, "1")
    add_kernel(ctl, "moved", ["/no/python", "{connection_file}"])
    add_kernel(ctl, "broken", [PYTHON, "-m", "no_ipykernel", "{connection_file}"])
    assert "cannot be started" in run(ctl, "train.ipynb", "--set", "kernel=moved", status=127)["reason"]
    assert "no_ipykernel" in run(ctl, "train.ipynb", "--set", "kernel=broken", status=1)["reason"]


@pytest.mark.full
def test_the_hook_scales_a_loader_that_the_kernel_starts(ctl, torch_python):
    code = "import torch; print(len(next(iter(torch.utils.data.DataLoader(range(99), batch_size=64, shuffle=True)))))"
    write(
        ctl,
        f"import subprocess\nsize = int(subprocess.check_output([{str(torch_python)!r}, '-c', {code!r}]))",
        "if size > 32: raise RuntimeError('CUDA out of memory.')\nprint(size)",
    )
    job = run(ctl, "train.ipynb", "--set", "hook=scale")
    assert column(job, "remedy") == ["smaller_batch", None] and printed(job) == "32\n"


@pytest.mark.full
def test_the_systems_oom_killer_takes_the_kernel_alone(ctl, in_memory_cgroup):
    ctl("daemon", "start", wrapper=in_memory_cgroup(500))
    write(ctl, "BATCH_SIZE = 2", "data = b'a' * (600 << 20 if BATCH_SIZE > 1 else 1)")
    job = run(ctl, "train.ipynb")
    assert (column(job, "cause"), column(job, "signal")) == (["host_oom", "none"], [9, None])
    assert "the kernel ended in cell 2" in ctl.log(job, "--attempt", 1)


@pytest.mark.full
def test_a_kernel_has_its_grace_and_a_retry_resumes(ctl):
    save = "lambda *_: (time.sleep(3), open('last.pt', 'w').write('saved'), sys.exit(0))"
    write(
        ctl,
        f"import signal, sys, time\n_ = signal.signal(signal.SIGTERM, {save})",
        f"if resume: print(open(resume).read())\nelse: {WAIT}",
    )
    ctl.write({"job.yaml": "notebook: train.ipynb\ncheckpoint: '*.pt'\nparameters:\n  resume: {checkpoint}\n"})
    ctl("submit", "job.yaml")
    ctl.until_logged(1, "waiting")
    ctl("cancel", 1)
    assert ctl.wait(1)["state"] == "cancelled"
    ctl("retry", 1)
    assert printed(ctl.wait(2)) == "saved\n"


@pytest.mark.full
@pytest.mark.system
def test_a_notebook_is_rescued_on_slurm(linux, ctl):
    cluster = Cluster()
    try:
        ctl.env.update(cluster.env, PATH=f"{Path(PYTHON).parent}:{cluster.env['PATH']}")
        write(ctl, "import os\nBS = 2", "assert BS < 2, 'CUDA out of memory.'\nprint('SLURM_JOB_ID' in os.environ)")
        job = run(ctl, "train.ipynb", "--set", "executor=slurm")
        assert column(job, "cause") == ["gpu_oom", "none"] and printed(job) == "True\n"
    finally:
        ctl.shut_down()
        cluster.shut_down()
