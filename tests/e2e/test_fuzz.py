"""Seeded mutations through each target of tests/fuzz/targets.cpp."""

import os
import runpy
import subprocess

import pytest
from harness import BIN, ROOT

seeds = runpy.run_path(str(ROOT / "tests" / "fuzz" / "seeds.py"))

# About a second each.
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
