"""What each release stored opens whole."""

import json
import shutil
from pathlib import Path

import pytest
from harness import column, until


def within(then, now):
    """`now`, without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: within(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [within(*pair) for pair in zip(then, now)]
    return now


@pytest.mark.parametrize("kept", sorted(Path(__file__).with_name("states").iterdir()), ids=lambda path: path.name)
def test_a_kept_state_opens_whole(ctl, kept):
    ctl("daemon", "start")
    ctl("daemon", "stop")
    (state,) = ctl.home.glob("machine-*")
    shutil.rmtree(state)
    shutil.copytree(kept / "state", state)

    *then, _ = json.loads((kept / "jobs.json").read_text().replace("STATE", str(state)))
    *now, unread = ctl.json("status", "--all")["jobs"]
    assert within(then, now) == then and not list(state.glob("*.damaged-*"))
    assert [line.split()[0] for line in ctl("status", "--all").out.splitlines()[1:]] == [str(n) for n in range(1, 11)]
    assert ctl("logs", "plain").stdout == b"caf\xe9 epoch 3/3\n"
    assert "batch size 32 → 16" in ctl("explain", "split").out
    assert ctl.request("job.spec", job="refused")["result"]["spec"]["slurm"]["partition"] == "gpu"

    assert (ctl.wait(unread["id"])["exit_code"], ctl.log(unread)) == (3, "before\n")
    until(lambda: "told of failed" in json.dumps(ctl.job("unread")["warnings"]))
    ctl("release", 8)
    assert ctl.log(ctl.wait(8)) == "1e-4 submitted\n"
    retried = ctl.wait(ctl("retry", "--fresh", "split").out.strip())
    assert (retried["id"], column(retried, "batch_size")) == (11, [64, 32, 16])
    assert ctl.json("forget", 3)["forgotten"] == 1
