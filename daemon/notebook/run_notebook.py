"""Runs one attempt of a notebook with papermill, and ends as the notebook's kernel did.

The daemon writes this folder's files and plan.json into the attempt's folder; start.sh chooses the Python.
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import logging
import os
import resource
import signal
import socket
import sys
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

from executed_copy import TAG, ExecutedCopy
from jupyter_client.kernelspec import NoSuchKernel
from jupyter_client.manager import AsyncKernelManager
from live_client import LiveClient, Stopped
from nbclient.exceptions import DeadKernelError
from papermill.execute import prepare_notebook_metadata, remove_error_markers
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

HERE = os.path.dirname(os.path.abspath(__file__))
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)

# Mends three things in ipykernel:
# - Without capture_fd_output, ipykernel's streams lack a fileno().
# - At its end, ipykernel kills its children and waits on their zombies until it is killed itself, before its exit
#   handlers have run. Here the children are left to those handlers and to the shim, as a script's children are.
# - The control thread's last flush hangs if an exit handler has stopped the output's thread first.
IPYKERNEL_START = """import atexit, sys, IPython
for stream, real in (sys.stdout, sys.__stdout__), (sys.stderr, sys.__stderr__):
    stream.fileno = real.fileno
    if hasattr(real, "reconfigure"): real.reconfigure(errors="backslashreplace")
kernel = IPython.get_ipython().kernel
kernel._process_children = list
if getattr(kernel, "control_thread", None): atexit.register(kernel.control_thread.join, 3)"""

# ipykernel would pass descriptors 1 and 2 through a thread, which dies with an abort's last words unwritten. With
# these arguments, ipykernel leaves the descriptors on the log and echoes each print there at once.
IPYKERNEL_ARGUMENTS = [
    "--IPKernelApp.capture_fd_output=False",
    "--IPKernelApp.quiet=False",
    f"--IPKernelApp.code_to_run=exec({IPYKERNEL_START!r}, {{}})",
    "--HistoryManager.hist_file=:memory:",
]


def say(words: str) -> None:
    print(f"trainctl: {words}", file=sys.stderr, flush=True)


def end_with(status: int) -> NoReturn:
    """A status below 0 is a signal, as in subprocess."""
    sys.stdout.flush()
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)


class Manager(AsyncKernelManager):  # type: ignore[misc]
    async def _async_interrupt_kernel(self) -> None:
        """Does nothing: the interrupt before a shutdown hits the kernel's children too, and may log an error."""

    interrupt_kernel = _async_interrupt_kernel


@contextlib.contextmanager
def folder_for_sockets(program: str) -> Iterator[str]:
    """A private folder with a short path. The attempt's folder is best: a SIGKILL then leaves nothing elsewhere."""
    own = f"/proc/{os.getpid()}/fd/{os.open(HERE, os.O_RDONLY)}"
    # Any other program may put the kernel in a container, from which this process is out of sight.
    if os.path.basename(program).startswith("python") and takes_sockets(own):
        yield own
        return
    with tempfile.TemporaryDirectory(
        prefix="trainctl-", dir=None if len(tempfile.gettempdir()) < 70 else "/tmp"
    ) as spare:
        yield spare


def takes_sockets(folder: str) -> bool:
    path = os.path.join(folder, "probe")
    try:
        with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as caller:
            server.bind(path)
            server.listen()
            caller.connect(path)
        os.remove(path)
    except OSError:
        return False
    return True


def find_kernel(name: str) -> Any:
    manager = Manager(kernel_name=name, connection_file=os.path.join(HERE, "kernel.json"))
    manager.shutdown_wait_time = 30  # For the kernel's exit handlers, which may be uploading.
    try:
        spec = manager.kernel_spec
    except NoSuchKernel:
        known = ", ".join(sorted(manager.kernel_spec_manager.find_kernel_specs())) or "none"
        say(f"the kernel {name} is not installed; those that {sys.executable} finds are: {known}")
        end_with(127)
    # A kernel's own variables override the job's variables, and so could unload the start-up hook or uncover the GPUs.
    if "TRAINCTL_HOOK" in os.environ and "PYTHONPATH" in spec.env:
        spec.env["PYTHONPATH"] = (
            os.environ["PYTHONPATH"].split(":")[0].replace("$", "$$") + ":" + spec.env["PYTHONPATH"]
        )
    for variable in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):
        if variable in os.environ:
            spec.env.pop(variable, None)
    return manager


def prepare(plan: dict[str, Any], original: str, output: str) -> tuple[Any, Any]:
    """The notebook as this attempt runs it, and the manager of the notebook's kernel."""
    notebook = load_notebook_node(os.environ["TRAINCTL_NOTEBOOK"])
    for index, source in plan["sources"].items():
        notebook.cells[int(index)].source = source
    notebook.cells = [cell for cell in remove_error_markers(notebook).cells if TAG not in cell.metadata.tags]
    name = plan["kernel"] or notebook.metadata.get("kernelspec", {}).get("name") or "python3"
    kernel = find_kernel(name)
    spec = kernel.kernel_spec
    notebook.metadata["kernelspec"] = {"name": name, "display_name": spec.display_name, "language": spec.language}
    if plan["parameters"]:
        notebook = parameterize_notebook(notebook, plan["parameters"])
    return prepare_notebook_metadata(notebook, original, output), kernel


def place_of(client: LiveClient) -> str:
    """Where the run is, in words that number the cells as the original notebook does."""
    cells = client.nb.cells[: client.cell_index + 1]
    number = sum("injected-parameters" not in cell.metadata.get("tags", []) for cell in cells)
    return f"in cell {number}" if cells else "as it started"


def verdict_of_exception(client: LiveClient, name: str, value: str) -> tuple[int, str]:
    """Returns the status that Python would have ended with on this exception, and what happened."""
    ending = f"{name} {place_of(client)}" + (f": {value[:300]}" if value else "")
    if name != "SystemExit":
        return -signal.SIGINT if name == "KeyboardInterrupt" else 1, ending
    if value in ("", "0", "None"):
        return 0, ""
    say(f"the notebook called sys.exit({value}) {place_of(client)}")
    return int(value) % 256 or 1 if value.lstrip("-").isdecimal() else 1, ending


def verdict_of_death(client: LiveClient, status: int) -> tuple[int, str]:
    rest = client.nb.cells[client.cell_index + 1 :]
    if status == 0 and not any(cell.cell_type == "code" and cell.source.strip() for cell in rest):
        return 0, ""
    client.nb_man.cell_exception(client.nb.cells[max(client.cell_index, 0)])
    say(f"the kernel ended {place_of(client)}")
    names = {-number: number.name for number in signal.Signals}
    return status or 1, f"the kernel ended {place_of(client)}, with {names.get(status, f'exit status {status}')}."


def execute(client: LiveClient) -> tuple[int, str]:
    """Returns the status to end with, and for a failure, what happened."""
    kernel = client.km
    try:
        client.start_new_kernel()
    except OSError as error:
        say(f"the kernel {kernel.kernel_name} cannot be started: {error.strerror}: {error.filename}")
        return 127, "the kernel could not be started."
    process = kernel.provisioner.process if hasattr(kernel, "provisioner") else kernel.kernel
    try:
        client.execute(cleanup_kc=True)
    except Stopped:
        return -client.stop_signal, f"it was told to stop {place_of(client)}."
    except RuntimeError as error:
        if not isinstance(error, DeadKernelError) and "Kernel died" not in str(error):
            raise
        if client.failure is None:
            return verdict_of_death(client, process.wait())
    return verdict_of_exception(client, **client.failure) if client.failure else (0, "")


def main() -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)  # Jupyter's errors about a dead kernel would bury the cause of its death.
    faulthandler.unregister(signal.SIGURG)  # Only the kernel's stacks are of interest.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with open(os.path.join(HERE, "plan.json"), encoding="utf-8") as file:
        plan = json.load(file)
    original, output = os.environ["TRAINCTL_NOTEBOOK_ORIGINAL"], os.environ["TRAINCTL_NOTEBOOK_OUTPUT"]
    if os.path.realpath(output) == os.path.realpath(original):
        raise FileExistsError(f"`output` has become the notebook itself: {output}")
    notebook, kernel = prepare(plan, original, output)
    copy = ExecutedCopy(notebook, output, plan["history"])
    copy.write()  # A copy that cannot be written is better known before the training than after.
    client = LiveClient(copy, km=kernel, startup_timeout=600, iopub_timeout=120, raise_on_iopub_timeout=False)

    # The kernel gets each stop signal too, but has time to act on the signal only if this process stays alive.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: setattr(client, "stop_signal", received))
    with folder_for_sockets(kernel.kernel_spec.argv[0]) as sockets:
        if any("ipykernel" in word for word in kernel.kernel_spec.argv):
            client.kernel_echoes = True
            os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # ipykernel's debugger warns at every start.
            client.extra_arguments = IPYKERNEL_ARGUMENTS
            # Kernels that start together race for TCP ports, on which other users can listen.
            kernel.transport, kernel.ip = "ipc", os.path.join(sockets, "k")
        copy.notebook_start()
        status, copy.ending = execute(client)
    copy.notebook_complete()
    if status == 0 and copy.trouble:
        raise copy.trouble
    return status


if __name__ == "__main__":
    try:
        end_with(main())
    except OSError as problem:
        print(f"{type(problem).__name__}: {problem}", file=sys.stderr)
        end_with(1)
