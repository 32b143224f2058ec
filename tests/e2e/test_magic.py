"""The %%trainctl cell magic, in a real ipykernel."""

import json
import os
import re
import signal
import stat
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from fake_gpus import GIB
from harness import BIN, EXAMPLES, GATE, METAL_ABORT, PATIENCE, PYTHON, ROOT, column, is_alive, until
from jupyter_client import KernelManager
from trainctl._cell import SETTING_NAMES
from trainctl._workspace import without_cgroups

OWN_RULE = "- {cause: network, match: the feed is down}"
FOR_EVER = "import os, time\nprint('child', os.getpid())\nwhile True: time.sleep(0.02)"


class Kernel:
    def __init__(self, ctl):
        self.manager = KernelManager(connection_file=str(ctl.home.parent / "kernel.json"))
        self.manager.kernel_spec.argv[0] = PYTHON
        self.manager.start_kernel(cwd=ctl.folder, env=ctl.env)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)
        self("%load_ext trainctl")
        self.pid = int(self("import os; os.getpid()").value)

    def __call__(self, cell, fails=None, on_output=lambda text: None):
        """Runs a cell, which must raise the exception named `fails`, or none."""
        result = SimpleNamespace(out="", value=None, error=None, shown="")

        def note(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                result.out += content["text"]
                on_output(result.out)
            elif message["msg_type"] == "execute_result":
                result.value = content["data"]["text/plain"]

        reply = self.client.execute_interactive(cell, timeout=PATIENCE, output_hook=note, stop_on_error=False)[
            "content"
        ]
        result.error = reply.get("evalue")
        result.shown = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(reply.get("traceback", [])))
        assert reply.get("ename") == fails, result.out + result.shown
        return result

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


@pytest.fixture
def scratch(ctl, tmp_path):
    """The user's temporary folder, in which no cell may leave anything."""
    folder = tmp_path / "tmp"
    folder.mkdir()
    ctl.env.update(
        PATH=f"{BIN}:{Path(PYTHON).parent}:{ctl.env['PATH']}",
        PYTHONPATH=str(ROOT / "client" / "python"),
        TMPDIR=str(folder),
        IPYTHONDIR=str(tmp_path / "ipython"),
    )
    ctl.env.pop("PYTEST_CURRENT_TEST", None)
    yield folder
    until(lambda: not list(folder.glob("trainctl-cell-*")))


@pytest.fixture
def kernel(ctl, scratch):
    started = Kernel(ctl)
    yield started
    started.close()


def test_an_abort_kills_only_the_child_and_is_retried_on_the_cpu(ctl, kernel):
    kernel("rate, device = 3, 'cuda:0'")
    cell = kernel(
        f"%%trainctl -i rate -o model --name metal\nDEVICE = 'mps'\nprint(device, DEVICE)\n{METAL_ABORT}"
        "model = rate * 2\nmodel + 1"
    )
    assert re.search("cuda:0 mps.*failed assertion.*cpu_mode.*cpu cpu", cell.out, re.DOTALL) and cell.value == "7"
    assert kernel("model, os.getpid()").value == f"(6, {kernel.pid})"
    assert column(ctl.job("metal"), "signal") == [signal.SIGABRT, None]

    hopeless = kernel("%%trainctl -o model --set retry.backoff=0\nmodel = 0\nos.abort()", fails="CellFailed")
    assert "SIGABRT" in hopeless.error and column(ctl.job("cell"), "cause") == ["crash", "crash"]
    assert kernel("model, os.getpid()").value == f"(6, {kernel.pid})"


# Each sample takes 4 MiB, so 64 cannot fit in 200 MiB and 32 can.
TRAIN = "import time\ndef train(size):\n    held = b'x' * (size << 22); time.sleep(0.3); return size\n"

# What the notebook defines, the options, the cell, and its value.
BATCH_SIZES = [
    ("", "", "BATCH_SIZE = 64\nGRAD_ACCUM = 1\ntrain(BATCH_SIZE), GRAD_ACCUM", "(32, 2)"),
    ("batch_size, accum_steps = 64, 2", "-i batch_size", "train(batch_size), accum_steps", "(32, 4)"),
    ("BS = 64\ndef fit(): return train(BS)", "", "fit()", "32"),
    ("BS = 8\ndef fit(): return train(BS)", "", "BS, lr = 2 ** 6, 0.1\nfit()", "32"),
    ("", "--set knobs.batch_size=rays", "rays: int = 64\nbatch_size = 5\ntrain(rays), batch_size", "(32, 5)"),
    ("", "--batch-size 64", "train(int(os.environ['TRAINCTL_BATCH_SIZE']))", "32"),
]


@pytest.mark.parametrize("cases", [BATCH_SIZES[:1], pytest.param(BATCH_SIZES[1:], marks=pytest.mark.full)])
def test_a_real_out_of_memory_shrinks_the_batch(ctl, kernel, cases):
    state = "print([value for name, value in globals().items() if type(value) is int and name[0] != '_'])"
    for notebook, options, cell, expected in cases:
        kernel(TRAIN + notebook)
        before = kernel(state).out
        assert kernel(f"%%trainctl --memory 200M {options}\n{cell}").value == expected, cell
        job = ctl.job("cell")
        assert column(job, "cause") == ["host_oom", "none"]
        assert job["altered"] == ([] if "accum" in cell.lower() else ["effective_batch"])
        assert kernel(state).out == before


@pytest.mark.full
def test_an_unclear_or_protected_batch_size_is_left_alone(ctl, kernel):
    cell = kernel("%%trainctl\nbatch_size = 8\ntrain_batch_size = 4\nbatch_size, train_batch_size")
    assert cell.value == "(8, 4)" and "knobs.batch_size=NAME" in cell.out
    assert "`-o NAME` brings one back" in cell.out
    cell = kernel("%%trainctl --set knobs.batch_size=false\nbatch_size = 8\nraise MemoryError", fails="CellFailed")
    assert "as in `BATCH_SIZE = 64`" in cell.shown
    assert column(ctl.job(1), "batch_size") == column(ctl.job(2), "batch_size") == [None]
    assert kernel("%%trainctl --batch-size 2\nbatch_size = 8\nbatch_size").value == "2"


def test_an_exception_shows_the_cells_lines_and_runs_once(ctl, kernel):
    kernel("def mean(values):\n    return sum(values) / len(values)")
    cell = kernel("%%trainctl -o loss\nloss = 1\nloss = mean([])", fails="CellFailed")
    assert re.search(r'cell 1>", line 3, in <module>\n +loss = mean\(\[\]\)', cell.shown)
    assert "return sum(values) / len(values)" in cell.shown and "[user_error]" in cell.shown
    assert "_child.py" not in cell.shown + cell.out and "_magic.py" not in cell.shown
    assert column(ctl.job(1), "cause") == ["user_error"]
    checks = (
        "import sys, trainctl; isinstance(sys.last_value, trainctl.JobFailed), sys.last_value.job.id, 'loss' in dir()"
    )
    assert kernel(checks).value == "(True, 1, False)"


@pytest.mark.parametrize(
    "cell",
    [
        f"%%trainctl\n{FOR_EVER}",
        pytest.param(f"import trainctl\ntrainctl.run({[PYTHON, '-c', FOR_EVER]})", marks=pytest.mark.full),
    ],
)
def test_output_is_live_and_an_interrupt_cancels_the_job(ctl, kernel, cell):
    children = []

    def interrupt(text):
        if not children and (match := re.search(r"child (\d+)\n", text)):
            children.append(match[1])
            kernel.manager.interrupt_kernel()

    kernel(cell, fails="KeyboardInterrupt", on_output=interrupt)
    assert ctl.job(1)["state"] == "cancelled" and not is_alive(children[0])
    assert kernel("%%trainctl\n1 + 1").value == "2"


def test_files_are_private_and_a_dead_kernel_leaves_nothing(ctl, kernel, scratch):
    kernel.client.execute(f"%%trainctl\n{FOR_EVER}")
    until(lambda: "child" in ctl("logs", 1, status=None).out)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in scratch.glob("trainctl-cell-*")] == [0o700]
    os.kill(kernel.pid, signal.SIGKILL)
    assert ctl.wait(1)["state"] == "cancelled"
    until(lambda: not list(scratch.glob("trainctl-cell-*")))
    assert "run the cell again" in ctl.log(ctl.wait(int(ctl("retry", 1).out)))


def test_definitions_travel_both_ways_in_the_kernels_surroundings(ctl, kernel):
    ctl.write({"lib/mine.py": "WORD = 'mine'", "more/late.py": "class Late: pass", "sub/data.txt": "data"})
    kernel(
        "import sys, pickle, xml.dom.minidom, numpy as np\n"
        "sys.path.append(os.path.abspath('lib')); os.chdir('sub'); os.environ['WORD'] = 'set'\n"
        "scale = 2\n"
        "class Model:\n"
        "    def __call__(self, x): return scale * x\n"
        "model = Model(); model.weights = weights = np.zeros(3)"
    )
    kernel(
        "%%trainctl -o model weights -o seen,Made,made,triple,late\n"
        "import mine\n"
        "sys.path.append('../more'); from late import Late; late = Late()\n"
        "weights += 1\n"
        "class Made(Model): pass\n"
        "made, triple = Made(), lambda x: 3 * x\n"
        "pickle.dumps([model, made]); xml.dom.minidom.Document()\n"
        "seen = [sys.executable, mine.WORD, open('data.txt').read(), os.environ['WORD'], __name__]\n"
        "scale = 100"
    )
    kernel(
        "assert seen == [sys.executable, 'mine', 'data', 'set', '__main__'] and type(late).__name__ == 'Late'\n"
        "assert type(model) is Model and model.weights is weights and weights.sum() == 3\n"
        "assert type(made) is Made and isinstance(made, Model) and (triple(1), model(1)) == (3, 2)\n"
        "scale = 5\n"
        "assert model(1) == made(1) == 5"
    )
    assert kernel("%%trainctl\ntriple(made(1))").value == "15"
    kernel("import functools\n@functools.cache\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)")
    assert kernel("%%trainctl\nfib(80)").value == "23416728348467685"
    assert kernel("%%trainctl\nmodel;").value is None


def test_what_cannot_travel_is_named_and_the_rest_does(kernel):
    kernel("import threading; lock = threading.Lock(); hidden = 1")
    assert "`lock` cannot be passed in (TypeError" in kernel("%%trainctl\nprint(lock)", fails="CellFailed").shown
    assert "add `-i hidden`" in kernel("%%trainctl\neval('hidden')", fails="CellFailed").shown
    assert kernel("%%trainctl -i hidden\neval('hidden')").value == "1"
    cell = kernel("%%trainctl -o a,b,c\na, b = 1, threading.Lock()\nif not a: c = 1", fails="Error")
    assert "`b` (TypeError" in cell.error and "`c` (the cell did not set it)" in cell.error
    assert kernel("a").value == "1"
    assert "_thread.lock" in kernel("%%trainctl\nthreading.Lock()").out
    kernel("%%trainctl -o a\na = 2\nraise SystemExit")
    assert "nothing came back" in kernel("%%trainctl -o a\na = 3\nos._exit(0)", fails="Error").error
    assert kernel("a").value == "2"


def test_results_that_the_notebook_cannot_read_are_kept(ctl, kernel):
    ctl.write({"models.py": ""})
    kernel("import models")
    ctl.write({"models.py": "class Net: pass"})
    assert "value cannot be read" in kernel("%%trainctl -o loss\nloss = 1\nmodels.Net()").out
    cell = kernel("%%trainctl -o loss,net\nloss, net = loss + 1, models.Net()", fails="Error")
    assert "'Net'" in cell.error and "`%trainctl_results`" in cell.error
    kernel("%trainctl_results", fails="Error")
    kernel("import importlib; importlib.reload(models)\n%trainctl_results")
    assert kernel("loss, type(net) is models.Net").value == "(2, True)"
    kernel("%trainctl_results", fails="UsageError")


def test_a_bad_line_or_cell_is_refused_before_anything_runs(ctl, kernel):
    kernel("import threading; lock = threading.Lock()")
    for cell, said in [
        ("-i nothing\npass", "the notebook has no such variable"),
        ("-i lock\npass", "create it in the cell"),
        ("-o modle\nmodel = 1", "`modle` cannot be brought back"),
        ("-o a.b\npass", "not the name of a variable"),
        ("--memory lots\npass", "lots"),
        ("--memroy 1G\npass", "--memroy"),
        ("model\npass", "`%%trainctl?`"),
        ("--name 'open\npass", "cannot be read"),
        ("--set sweep.a=1\npass", "`sweep.a` cannot be set"),
        ("--set knobs.batch_size=n\nn = len('a')", "one whole number"),
        ("\npass\n!ls", "line 3 is a magic or a shell command"),
    ]:
        assert said in kernel(f"%%trainctl {cell}", fails="UsageError").error
    assert "x = (1" in kernel("%%trainctl\nx = (1", fails="SyntaxError").shown
    assert "Variables to bring back" in kernel("%%trainctl --help\npass").out
    assert ctl.json("status")["jobs"] == []


def test_a_kernel_that_holds_the_gpu_shares_it_with_its_cell(ctl, gpus, kernel):
    gpus.hold(gpus.add_card(), 6 * GIB, pid=kernel.pid)
    cell = kernel("%%trainctl\nint(os.environ['TRAINCTL_GPU_MEMORY']) >> 30")
    assert cell.value == "9" and "the kernel holds part of the GPU" in cell.out


def notebook_job(ctl, cell):
    """Queues a job whose kernel runs this cell."""
    fields = {"cell_type": "code", "execution_count": None, "outputs": [], "metadata": {}}
    cells = [{**fields, "id": str(place), "source": text} for place, text in enumerate(["%load_ext trainctl", *cell])]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    ctl.write({"in.ipynb": json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5})})
    return int(ctl("submit", "in.ipynb").out)


def test_a_kernel_that_is_a_job_does_not_wait_for_its_own_slot_and_keeps_the_users_settings(ctl, scratch):
    ctl.settings(retry={"max_attempts": 2, "backoff": 0}, notify={"command": "echo $TRAINCTL_JOB_ID >> told"})
    (ctl.home / "rules.d").mkdir()
    (ctl.home / "rules.d/own.yaml").write_text(OWN_RULE)
    hopeless = "import os; print('the feed is down', os.environ['TRAINCTL_ATTEMPT'], flush=True); os._exit(1)"
    caught = f"try: get_ipython().run_cell_magic('trainctl', '', {hopeless!r})\n"
    caught += "except Exception as error: print('causes', *(each.cause for each in error.job.attempts))"
    cell = f"%%trainctl -o result\n{METAL_ABORT}result = 21"
    job = ctl.wait(notebook_job(ctl, [cell, "print('twice', result * 2)", caught]))
    assert column(job, "cause") == ["none"] and "twice 42" in ctl.log(job)
    assert "causes network network\n" in ctl.log(job)
    assert len(ctl.json("status")["jobs"]) == 1
    assert until(lambda: ctl.files().get("told")) == b"1\n"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# use_cgroups: true, {\n",
        "%YAML 1.2\n---\n  hook: false\n...\n",
        "\ufeffhook: false\r\nUse-Cgroups: yes # Why not.\r\n",
        '{"retry": {"max_attempts": 2}, "use_cgroups": true}',
        '{\n "hook": false\n}',
        "{}",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_that_daemon_uses_no_cgroups_however_the_settings_are_written(text, encoding):
    def read(document):
        return {key.lower().replace("-", "_"): value for key, value in (yaml.safe_load(document) or {}).items()}

    assert read(without_cgroups(text.encode(encoding))) == {**read(text), "use_cgroups": False}


@pytest.mark.parametrize("how", [pytest.param([], marks=pytest.mark.full), ["--now"]])
def test_cancelling_that_job_ends_the_cell_and_its_daemon(ctl, scratch, how):
    cell = f"%%trainctl\nimport os\nopen('pid', 'w').write(str(os.getpid()))\nos.system({GATE!r})"
    job = notebook_job(ctl, [cell])
    child = ctl.pid_in("pid")
    (home,) = scratch.glob("trainctl-cell-*/home")
    daemon = ctl.json("daemon", "status", env={"TRAINCTL_HOME": str(home)})["pid"]
    ctl("cancel", *how, job)
    until(lambda: not is_alive(child) and not is_alive(daemon) and not home.exists())


@pytest.mark.full
def test_the_example_notebook_runs(ctl, scratch):
    command = [PYTHON, "-m", "papermill", "--log-output", EXAMPLES / "python" / "magic.ipynb", "out.ipynb"]
    done = subprocess.run(command, cwd=ctl.folder, env=ctl.env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0 and "error 0.04" in done.stderr, done.stderr
    assert column(ctl.job(1), "cause")[0] == "host_oom"


TORCH_NOTEBOOK = """
import torch
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.make = torch.nn.Linear(1, 1), torch.zeros
    def forward(self, x):
        return self.layer(x)
model = Net()
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
x = torch.linspace(-1, 1, 32)[:, None]
"""

TORCH_CELL = f"""%%trainctl -o model,optimizer,loss,device,foreign
{METAL_ABORT}
device = torch.device("cuda")
model.cuda()
for _ in range(100):
    optimizer.zero_grad()
    loss = (model(x.to(device)) - 3 * x.cuda()).pow(2).mean()
    loss.backward()
    optimizer.step()
torch.save(model, "model.pt")
# From here on, tensors are saved as a GPU's would be.
torch.serialization.register_package(-2, lambda storage: "cuda:0", lambda storage, location: None)
foreign = torch.ones(2)
"""

TORCH_CHECKS = """
assert type(model) is Net and abs(model(torch.ones(1)).item() - 3) < 0.01 and loss < 1e-4
assert optimizer.param_groups[0]["params"][0] is model.layer.weight and model.make is torch.zeros
assert foreign.device.type == "cpu" and not any(name.startswith("_trainctl") for name in sys.modules)
"""


@pytest.mark.torch
@pytest.mark.full
def test_a_pytorch_model_trained_in_cpu_mode_comes_back(ctl, scratch, torch_python):
    # IPython is borrowed from the tests' Python; ipykernel's compiled parts could not be.
    script = (
        f"import sys; sys.path.append({sysconfig.get_path('purelib')!r})\n"
        "from IPython.core.interactiveshell import InteractiveShell\n"
        "for cell in sys.argv[1:]: InteractiveShell.instance().run_cell(cell).raise_error()"
    )
    cells = ["import sys\n%load_ext trainctl", TORCH_NOTEBOOK, TORCH_CELL, TORCH_CHECKS]
    subprocess.run([torch_python, "-c", script, *cells], cwd=ctl.folder, env=ctl.env, check=True, timeout=PATIENCE)
    assert column(ctl.job(1), "cpu_mode") == [False, True]


@pytest.mark.parametrize("setting", SETTING_NAMES)
def test_a_cell_spells_a_setting_as_the_frameworks_files_do(setting):
    def spellings(dialect):
        keys = dialect.get(setting, [])
        keys = keys["keys"] if isinstance(keys, dict) else keys
        return {key for key in ([keys] if isinstance(keys, str) else keys) if key.isidentifier()}

    files = [yaml.safe_load(file.read_text()) for file in (ROOT / "config/frameworks").glob("*.yaml")]
    dialects = {dialect["name"]: spellings(dialect) for file in files for dialect in file.get("dialects", [])}
    of_cells = set(" ".join(SETTING_NAMES[setting]).split())
    only_in_cells, only_in_configs = {"accumulation"}, {"samples_per_gpu", "ims_per_batch", "workers_per_gpu"}
    assert of_cells - only_in_cells <= set().union(*dialects.values())
    assert dialects["any program"] - only_in_configs <= of_cells
