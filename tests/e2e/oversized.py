"""The costliest inputs on either side of each limit, for test_limits.py and tests/bench/limits.py.

Each is (a function that makes it, a part of its refusal). One that must be accepted has None for that.
"""

import json
import re
from pathlib import Path

MIB = 1 << 20
VALUES = "limit of 100,000 values"


def filled(start, unit, end="", size=MIB):
    return start + unit * ((size - len(start) - len(end)) // len(unit)) + end


def listed(count):
    return "[" + ",".join(map(str, range(count))) + "]"


def alias_bomb(first, opening="[", closing="]"):
    levels = [f"a{n + 1}: &a{n + 1} {opening}{','.join([f'*a{n}'] * 9)}{closing}" for n in range(12)]
    return "\n".join([f"a0: &a0 {first}", *levels])


def sweep(*counts, command="true", more=""):
    keys = [f"k{n}" for n in range(len(counts))]
    values = "".join(f"  {key}: {listed(counts[n])}\n" for n, key in enumerate(keys))
    return f"command: |\n  echo {' '.join('{' + key + '}' for key in keys)}\n  {command}\n{more}\nsweep:\n{values}"


def script(unit, start=""):
    """A command of almost 1 MiB."""
    return filled('command: "' + start, json.dumps(unit)[1:-1], '"')


def nested(depth):
    return "notebook: a.ipynb\nparameters:\n  a: " + "[" * (depth - 2) + "]" * (depth - 2)


NOTEBOOK = '{"nbformat": 4, "cells": []}'

JOB_FILES = {
    "a byte over 1 MiB": (lambda: filled("command: x\n", "#", size=MIB + 1), "limit of 1 MiB"),
    "1 MiB": (lambda: filled("command: x\n", "#"), None),
    "1 MiB of empty lines": (lambda: filled("command: x", "\n"), None),
    "empty lines and an error": (lambda: filled("command: x", "\n", "a: b: c"), "not valid YAML"),
    "byte-order marks": (lambda: "\ufeff" * (MIB // 3), "the file is empty"),
    "33 levels": (lambda: nested(33), "limit of 32"),
    "32 levels": (lambda: nested(32), None),
    "open brackets": (lambda: filled("", "["), "limit of 32"),
    "open braces": (lambda: filled("command: ", "{"), "limit of 32"),
    "closed brackets": (lambda: "[" * (MIB // 2) + "]" * (MIB // 2), "limit of 32"),
    "brackets after a comment": (lambda: filled("#" + "," * 300_000 + "\n", "["), "limit of 32"),
    "lists in lists": (lambda: filled("", "- "), "limit of 32"),
    "keys in keys": (lambda: filled("", "? "), "limit of 32"),
    "numbers": (lambda: filled('{"command": [', "0,", "0]}"), VALUES),
    "empty lists": (lambda: filled("[", "[],", "]"), VALUES),
    "bare keys": (lambda: filled("{", "a,", "}"), VALUES),
    "pairs": (lambda: filled("[", "a: b,", "]"), VALUES),
    "commas": (lambda: filled("[", ",", "]"), VALUES),
    "colons": (lambda: filled("[", ": ", "]"), "limit of 32"),
    "quotes": (lambda: filled("[", "''\"\"", "]"), "not valid YAML"),
    "list items": (lambda: filled("", "-\n"), VALUES),
    "documents": (lambda: filled("", "---\n"), "not valid YAML"),
    "100,001 values": (lambda: '{"command": [' + ",".join("x" * 99_998) + "]}", VALUES),
    "100,000 values": (lambda: '{"command": [' + ",".join("x" * 99_997) + "]}", None),
    "commas in a text": (lambda: filled("command: x\nenv:\n  A: x", "1,[{"), None),
    "aliases of lists": (lambda: alias_bomb("[x]"), VALUES),
    "aliases of a long text": (lambda: alias_bomb("x" * 1_000_000), "or 8 MiB"),
    "merges": (lambda: alias_bomb("{" + ",".join(f"k{n}: 1" for n in range(9000)) + "}", "{<<: [", "]}"), VALUES),
    "a long key": (lambda: filled("? ", "x", "\n: 1"), "unknown key"),
    "a long key over many values": (
        lambda: f"notebook: a.ipynb\nparameters:\n  ? {'x' * 400_000}\n  : [{'0,' * 90_000}.nan]",
        "a finite number",
    ),
    "a long duration": (lambda: filled("command: x\ntimeout: ", "1s", "x"), "a duration such as"),
    "a long name": (lambda: filled("command: x\nname: ", "x"), "limit of 1000 bytes"),
    "10,001 jobs": (lambda: sweep(73, 137), "limit of 10,000 jobs"),
    "10,000 jobs": (lambda: sweep(100, 100), None),
    "10^200 jobs": (lambda: sweep(*[100] * 100), "limit of 10,000 jobs"),
    "101 keys of a sweep": (lambda: sweep(*[1] * 101), "limit of 100 keys"),
    "100 keys in a long command": (lambda: sweep(*[1] * 99, 10_001, command="{" * 900_000), "limit of 10,000 jobs"),
    "a sweep of long commands": (lambda: sweep(10_000, command="x" * 4000), "limit of 32 MiB"),
    "a sweep of long notices": (lambda: sweep(10_000, more=f"notify: {{command: {'x' * 40_000}}}"), "limit of 32 MiB"),
    "a sweep of many words": (lambda: sweep(10_000, more=f"expect: [{'x,' * 1500}]"), "limit of 32 MiB"),
    "a command of words": (lambda: script("a "), None),
    "a command of programs": (lambda: script("a;"), None),
    "a command of subshells": (lambda: script("( ", start=f"cd /{'x' * 4000};"), None),
    "a command of variables": (lambda: script("$A ", start=f"A={'x' * 4000}; a "), None),
    "a command of here-documents": (lambda: script("<<a\n$("), None),
    "a command of open expansions": (lambda: script("<<a\n${\na\n"), None),
    "a command of placeholders": (lambda: script("{name}"), None),
}


def request(start, unit, end, size=8 * MIB):
    return filled('{"id": 1, "method": "job.submit", "params": {"spec": ' + start, unit, end + "}}", size)


def with_keys(count):
    entries = ",".join(f'"{n:030}":[]' for n in range(count))
    return request('{"env": {' + entries + "}}", " ", "")


TOO_MANY = "limit of 200,000 values"

REQUESTS = {
    "a byte over 8 MiB": (lambda: request("{}", " ", "", 8 * MIB + 1), "limit of 8 MiB"),
    "64 MiB": (lambda: "x" * (64 * MIB), "limit of 8 MiB"),
    "8 MiB": (lambda: filled('{"id": 1, "method": "daemon.status"', " ", "}", 8 * MIB), None),
    "open brackets": (lambda: request("", "[", ""), TOO_MANY),
    "numbers": (lambda: request("[", "0,", "0]"), TOO_MANY),
    "empty lists": (lambda: request("[", "[],", "0]"), TOO_MANY),
    "empty texts": (lambda: request("[", '"",', "0]"), TOO_MANY),
    "small maps": (lambda: request("[", '{"a":1},', "0]"), TOO_MANY),
    "deep lists": (lambda: request("[", "[" * 30 + "]" * 30 + ",", "0]"), TOO_MANY),
    "one key repeated": (lambda: request("{", '"a":1,', '"a":1}'), TOO_MANY),
    "many $bytes": (lambda: request("[", '{"$bytes":"ff"},', "0]"), TOO_MANY),
    "99,000 keys": (lambda: with_keys(99_000), "must be text"),
    "long $bytes": (lambda: request('{"name": {"$bytes": "', "ff", '"}}'), "limit of 2 MiB"),
    "long $bytes as the id": (lambda: filled('{"id": {"$bytes": "', "ff", '"}}', 8 * MIB), "needs a `method`"),
    "a long text": (lambda: request('{"timeout": "', ":", '"}'), "limit of 2 MiB"),
    "a long duration": (lambda: request('{"timeout": "', ":", '"}', 2 * MIB), "a duration such as"),
    "a long key": (lambda: request('{"', "x", '": 1}'), "limit of 2 MiB"),
    "a long number": (lambda: request("", "9", ""), "too large"),
    "a text without end": (lambda: request('"', "x", ""), "not valid JSON"),
    "tabs and an error": (lambda: request("", "\t", "x"), TOO_MANY),
    "spaces and an error": (lambda: request("", " ", "x"), "not valid JSON"),
    "sbatch's words": (lambda: request('{"slurm": {"args": "', "a ", '"}}', 2 * MIB), VALUES),
    "a long command": (lambda: request('{"command": "', "{name}", '{workers}", "workdir": "/"}', 2 * MIB), "no value"),
}


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10
