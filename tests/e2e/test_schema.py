"""The job file's JSON Schema, held against the real parser."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import EXAMPLES, ROOT

SCHEMA = json.loads((ROOT / "config/job.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
SECTIONS = [key for key, value in SCHEMA["properties"].items() if "properties" in value]
NO_SUCH = "zzzzzzzzzzzz"


def check(ctl, keys):
    ctl.write({"job.json": json.dumps({"command": "true", **keys})})
    return ctl("check", "job.json", status=None)


def test_it_is_a_schema_that_describes_each_key():
    VALIDATOR.check_schema(SCHEMA)
    for section in [SCHEMA, *(SCHEMA["properties"][key] for key in SECTIONS)]:
        assert all(key["description"] for key in section["properties"].values())


def test_it_has_the_parsers_keys_and_no_others(ctl):
    def parsers_keys(keys):
        listed = re.search("the keys here are (.*)", check(ctl, keys).err)
        return set(listed[1].split(", ")) if listed else set()

    assert set(SCHEMA["properties"]) == parsers_keys({NO_SUCH: 1})
    for key, value in SCHEMA["properties"].items():
        assert set(value.get("properties", [])) == parsers_keys({key: {NO_SUCH: 1}}), key


def test_it_has_the_parsers_choices(ctl):
    for choices, keys in [
        (SCHEMA["definitions"]["event"], {"notify": {"when": NO_SUCH}}),
        (SCHEMA["properties"]["executor"], {"executor": NO_SUCH}),
    ]:
        assert f"one of {', '.join(choices['enum'])}, not" in check(ctl, keys).err


def test_it_takes_the_examples_and_the_job_files_in_the_docs():
    jobs = [yaml.safe_load(path.read_text()) for path in EXAMPLES.glob("digits/*.yaml")]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL):
            if re.search("^(command|notebook):", block, re.MULTILINE):
                jobs.append(yaml.safe_load(block))
    assert len(jobs) >= 5
    for job in jobs:
        VALIDATOR.validate(job)


GOOD = """
batch_size: "64"
batch_size: {start: 64, min: 8}
{workers: 0, grad_accum: 2, precision: bfloat16, device: auto, priority: -3}
resources: {memory: 8 GB, gpus: 1, gpu_memory: 1.5GiB, cpus: 1, nodes: 1}
retry: {max_attempts: 3, backoff: 0.5, cpu_fallback: false, keep_results: yes, stall_timeout: none}
{timeout: 1h30m, stop: {signal: 2, grace: "1:30:00"}}
{checkpoint: out/*.pt, expect: model.pt, hook: scale, knobs: false}
{checkpoint: {glob: [a, b], args: [--resume, "{checkpoint}"]}, knobs: {batch_size: --bs, workers: false}}
{command: [echo, {lr}, 3], sweep: {lr: [0.1, 1e-4]}, env: {SEED: 7, RATE: {lr}}}
notify: {when: [failed, stalled], command: [tell, me], webhook: "https://localhost/x", desktop: true}
{notify: false, checkpoint: false, after: [1, prepare]}
{executor: local, slurm: {partition: gpu, time: 90, setup: [module load cuda], args: --exclusive}}
"""
BAD = """
comand: x
command: []
name: "7"
batch_size: 0
batch_size: {max: 8}
batch_size: many
workers: -1
precision: int8
resources: {memory: lots}
resources: {memory: 8}
retry: 3
retry: {cpu_fallback: maybe}
timeout: soon
hook: always
env: [A]
sweep: {lr: []}
notify: true
notify: {when: [finished]}
notify: {webhook: "ftp://localhost"}
executor: cloud
notebook: train.ipynb
"""


@pytest.mark.parametrize(("lines", "is_valid"), [(GOOD, True), (BAD, False)], ids=["good", "bad"])
def test_it_judges_as_the_parser_does(ctl, lines, is_valid):
    for line in lines.strip().splitlines():
        keys = yaml.safe_load(line)
        assert VALIDATOR.is_valid({"command": "true", **keys}) == is_valid, line
        # As YAML, since that is where a bare {lr} is a placeholder.
        ctl.write({"job.yaml": line if "command" in keys else yaml.safe_dump({"command": "true", **keys})})
        ctl("check", "job.yaml", status=0 if is_valid else 2)
