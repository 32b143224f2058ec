"""Seeded mutations through each target of tests/fuzz/targets.cpp."""

import os
import runpy
import subprocess

import pytest
from harness import BIN, ROOT

seeds = runpy.run_path(str(ROOT / "tests" / "fuzz" / "seeds.py"))

# For the slower targets.
RUNS = {"log": 500, "command": 1500, "config": 1500, "notebook": 1000, "job": 3000}


def fuzz(target, *arguments, **options):
    env = {**os.environ, "TRAINCTL_FUZZ_TARGET": target}
    return subprocess.run([BIN / "fuzz", *map(str, arguments)], env=env, capture_output=True, **options)


@pytest.mark.parametrize(("seed", "times"), [(1, 1), pytest.param(2, 20, marks=pytest.mark.full)])
@pytest.mark.parametrize("target", seeds["SEEDS"])
def test_a_target(tmp_path, target, seed, times):
    files = seeds["write_seeds"](target, tmp_path)
    done = fuzz(target, RUNS.get(target, 5000) * times, seed, *files, cwd=tmp_path)
    assert done.returncode == 0, f"{done.stderr.decode(errors='replace')}\n{(tmp_path / 'input').read_bytes()!r}"


def test_every_target_has_seeds(tmp_path):
    listing = fuzz("", 0, 0, __file__, cwd=tmp_path).stderr.decode()
    assert listing.split(": ")[1].split() == list(seeds["SEEDS"])


@pytest.mark.parametrize(("target", "unit", "times"), [("mask", "key=", 100_000), ("mask", "A=1 ", 100_000)])
def test_one_thing_over_and_over(tmp_path, target, unit, times):
    """Work that grows with the square of these runs into the driver's limit for one input."""
    (tmp_path / "long").write_text(unit * times)
    assert fuzz(target, 0, 0, "long", cwd=tmp_path).returncode == 0
