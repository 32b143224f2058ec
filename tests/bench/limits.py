"""How long the costliest inputs near each limit take. tests/e2e/test_limits.py holds their memory to 100 MiB."""

import json
import runpy
import socket
import statistics
import time
from pathlib import Path

from common import Row

ROUNDS = 3
oversized = runpy.run_path(str(Path(__file__).resolve().parents[1] / "e2e" / "oversized.py"))


def milliseconds(action):
    samples = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        action()
        samples.append((time.perf_counter() - began) * 1000)
    return statistics.median(samples)


def time_job_file(bench, text, refusal):
    def check():
        result = bench.run("submit" if refusal else "check", "job.yaml")
        assert refusal in result.stderr if refusal else result.returncode == 0, result.stderr

    (bench.folder / "job.yaml").write_text(text)
    return milliseconds(check)


def time_request(bench, text, refusal):
    def send():
        client.sendall(line)
        answer = json.loads(answers.readline())
        assert refusal in answer["error"]["message"] if refusal else answer["result"]

    line = text.encode() + b"\n"
    with socket.socket(socket.AF_UNIX) as client, client.makefile() as answers:
        client.connect(json.loads(bench.call("daemon", "start", "--json"))["socket"])
        return milliseconds(send)


def measure(bench):
    (bench.folder / "a.ipynb").write_text(oversized["NOTEBOOK"])
    for what, cases, take_time in [
        ("job files", oversized["JOB_FILES"], time_job_file),
        ("requests", oversized["REQUESTS"], time_request),
    ]:
        for verb, refused in [("refused", True), ("accepted", False)]:
            times = {
                name: take_time(bench, make(), refusal)
                for name, (make, refusal) in cases.items()
                if bool(refusal) == refused
            }
            name = max(times, key=times.get)
            yield Row(
                f"{what} {verb}: the slowest of {len(times)}", times[name], "ms", times[name] < 1000, "under 1000", name
            )
    peak = oversized["peak_memory"](bench.daemon_pid()) / oversized["MIB"]
    yield Row("the daemon's peak memory through all those requests", peak, "MiB", peak < 100, "under 100")
