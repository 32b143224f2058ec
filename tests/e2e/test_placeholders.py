"""What reaches the program: a value as text, braces as typed, a path as at first, and every line of the command."""

import json

import pytest
from harness import CUDA_OOM, column

VALUES = ["a  b'c\"d $(touch pwned) `touch pwned` * \\ ;&", "two\nlines", "{name} \\{job_id} {{x}}", ""]


def sweep(ctl, command, **keys):
    ctl.write({"job.json": json.dumps({"command": command, **keys})})
    return ctl.json("wait", *ctl.json("submit", "job.json")["ids"])["jobs"]


@pytest.mark.parametrize(
    "shell",
    [
        ["bash", "-ce"],
        ["bash", "-c", "-e", "--"],
        ["bash", "-eo", "pipefail", "-c"],
        ["env", "A=1", "bash", "-c"],
        ["env", "-i", "/bin/sh", "-c"],
        ["nice", "-n", "1", "sh", "-ec"],
    ],
    ids=" ".join,
)
def test_a_sweeps_value_stays_text_however_the_shell_is_started(ctl, shell):
    jobs = sweep(ctl, [*shell, """printf '<%s>' {x} "{x}" '{x}' {name}"""], sweep={"x": VALUES}, name=VALUES[0])
    assert [ctl.log(job) for job in jobs] == [f"<{value}>" * 3 + f"<{VALUES[0]}>" for value in VALUES]
    assert not (ctl.folder / "pwned").exists()


def test_one_that_a_nested_shell_would_run_is_refused_and_the_advice_works(ctl):
    nested = {"command": "bash -c \"printf '<%s>' '{x}'\"", "sweep": {"x": VALUES}}
    ctl.write({"job.json": json.dumps(nested)})
    for command in ("check", "submit"):
        assert "{x} stands in text that bash -c reads as shell code" in ctl(command, "job.json", status=2).err
    assert "shell code" in ctl.request("job.submit", spec={**nested, "workdir": str(ctl.folder)})["error"]["message"]
    assert ctl.json("status")["jobs"] == []
    jobs = sweep(ctl, """bash -c 'printf "<%s>" "$1" "$VALUE"' bash {x}""", sweep={"x": VALUES}, env={"VALUE": "{x}"})
    assert [ctl.log(job) for job in jobs] == [f"<{value}>" * 2 for value in VALUES]


def test_braces_that_are_typed_arrive_as_typed(ctl):
    words = ["printf", "%s|", "a photo of a {name}", "{{name}} {{job_id}}", "runs/{job_id}", r"\{job_id} \{batch_size}"]
    assert ctl("run", "--", *words).out == "a photo of a {name}|{{name}} {{job_id}}|runs/1|{job_id} {batch_size}|"
    assert ctl.log(ctl.wait(ctl("retry", 1).out.strip())).startswith("a photo of a {name}|")
    assert ctl("run", "--name", "cat", "--", *words).out.startswith("a photo of a cat|{{name}}")
    assert ctl("run", "--", "sh", "-c", """echo {name} '{name}' "{name}" """).out == "{name} {name} {name}\n"
    assert r"write \{batch_size} for that text" in ctl("submit", "--", "echo", "{batch_size}", status=2).err


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ("sh train.sh --batch-size {batch_size} --out runs/bs{batch_size}", {}),
        (["sh", "train.sh", "--batch-size", "{batch_size}", "--out", "runs/bs{batch_size}"], {}),
        ('sh train.sh --batch-size {batch_size} --out "$OUT"', {"OUT": "runs/bs{batch_size}"}),
        ("BS={batch_size}; sh train.sh --batch-size $BS --out runs/bs$BS", {}),
    ],
    ids=["string", "list", "env", "variable"],
)
def test_a_retry_writes_where_the_first_attempt_would_have(ctl, command, env):
    ctl.write(
        {
            "train.sh": f'[ $2 -le 16 ] || {{ echo "{CUDA_OOM}"; exit 1; }}; mkdir -p $4; echo $TRAINCTL_JOB_ID > $4/model'
        }
    )
    jobs = sweep(ctl, command, env=env, sweep={"batch_size": [16, 32]}, expect=["runs/bs{batch_size}/model"])
    assert [column(job, "batch_size") for job in jobs] == [[16], [32, 16]]
    assert (ctl.files()["runs/bs16/model"], ctl.files()["runs/bs32/model"]) == (b"1\n", b"2\n")


def test_a_retry_finds_its_checkpoint_under_the_first_value(ctl):
    script = f"""mkdir -p bs{{batch_size}}; echo x > bs{{batch_size}}/last; [ {{batch_size}} = 16 ] || {{ echo '{CUDA_OOM}'; exit 1; }}"""
    job = ctl.finish(script, batch_size=64, checkpoint="bs{batch_size}/last")
    assert column(job, "checkpoint") == [None, *[str(ctl.folder / "bs64/last")] * 2]


def test_a_path_keeps_the_first_device_in_cpu_mode(ctl):
    script = "[ {device} = cpu ] || { echo 'RuntimeError: No CUDA GPUs are available'; exit 1; }; echo runs/{device}"
    assert ctl.log(ctl.finish(script, device="cuda")) == "runs/cuda\n"


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("command: >\n  echo a\n  # --debug\n  --lr 0.1\n", 3, "swallow line 4"),
        (
            "name: a\n# Notes\ncommand: >-  # folded\n  echo a\n  --n 1  # one\n  # --n 2\n  --lr 0.1\n",
            5,
            "swallow line 7",
        ),
        ("command: >\n  # Train it.\n  echo a\n", 2, "swallow line 3"),
        ('command: "echo \\"a\\"\n  # --debug\n  --lr 0.1"\n', 2, "swallow line 3"),
        ("command:\n- bash\n- -c\n- >\n  echo a\n  #--debug\n  --lr 0.1\n", 6, "swallow line 7"),
        ("command: 'true'\nnotify:\n  command: >\n    echo a\n    # b\n    c\n", 5, "swallow line 6"),
        ("command: |\n  echo a \\\n    # --debug \\\n    --lr 0.1\n", 3, "flags on line 4"),
        ("command: >\n  echo a\n    --lr 0.1\n", 3, "indent all lines alike"),
        ("command: >\n  echo a\n    lr=1\n    model.size=2\n", 3, "indent all lines alike"),
        ("command: |\n  echo a \\\n    # b=1 \\\n    $MORE\n", 3, "flags on line 4"),
        ("command: |\n  echo a \\\n    # b=1\n    data.txt\n", 3, "flags on line 4"),
        ('command: >\n  bash -lc "echo a\n  # --debug\n  --lr 0.1"\n', 3, "swallow line 4"),
        ("command: >  # echo it\n  echo a\n  # --debug\n  --lr 0.1\n", 3, "swallow line 4"),
        ("command: >\n  echo a \\\n  --lr 0.1\n", 2, "backslash"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_line_that_would_drop_the_later_flags_is_refused_by_its_number(ctl, text, line, problem, encoding):
    (ctl.folder / "job.yaml").write_bytes(text.replace("\n", "\r\n" if encoding == "utf-16" else "\n").encode(encoding))
    refusal = ctl("submit", "job.yaml", status=2).err
    assert f"job.yaml:{line}: " in refusal and problem in refusal


@pytest.mark.parametrize(
    "text",
    [
        "command: >\n  echo a\n  --tag '#1' b#c\n  --lr 0.1\n  # --debug\n  # --more\nname: x\n",
        "command: >\n  # Say it.\n\n  echo a --tag '#1'\n  b#c --lr 0.1 # the rate\n",
        "command: |\n  # Say it.\n  echo a --tag '#1' \\\n    b#c --lr 0.1  # the rate\n  : <<END\n  --not-a-flag\n  END\n",
        "command: |\n  flags=(\n    --tag '#1' b#c\n    # --debug\n    --lr 0.1\n  )\n  echo a \"${flags[@]}\"\n",
        "command: |\n  case -v in\n    -v) echo a --tag '#1' b#c --lr 0.1;;\n    --quiet|-q) ;;\n    -h | --help) ;;\n  esac\n",
        "command: |\n  [[ -d . &&\n    -f job.yaml ]]\n  lr=0.1\n  seed=1 \\\n    echo a --tag '#1' b#c --lr $lr\n",
        "command: |\n  echo a --tag '#1' b#c --lr 0.1 \\\n    # --debug\n  true\n",
    ],
)
def test_comments_that_drop_nothing_are_accepted(ctl, text):
    ctl.write({"job.yaml": text})
    assert ctl("run", "job.yaml").out == "a --tag #1 b#c --lr 0.1\n"


def test_name_stays_as_typed_wherever_it_stands_in_a_script(ctl):
    assert ctl("run", "--", "bash", "-c", r'echo {name} "a\\{name}" \{name}').out == "{name} a\\{name} {name}\n"
