"""How `status` looks, on terminals and in pipes."""

import json
import re
import unicodedata

import pytest
from harness import GATE, METAL_ABORT, PYTHON, until
from terminals import Tmux, on_terminal, training, without_colour

NAMES = ["plain", "画像分類のモデル", "cafe\u0301-re\u0301sume\u0301", "🚀 launch", "학습", "long-" * 16]


def width(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def status(ctl, *arguments, **options):
    return on_terminal(ctl, "status", *arguments, NO_COLOR="1", **options)


def sweep(ctl, size, *options):
    ctl.write({"sweep.json": json.dumps({"name": "grid", "command": "true {n}", "sweep": {"n": list(range(size))}})})
    ctl("submit", "sweep.json", *options)


def test_the_table_fits_every_width_and_stays_aligned(ctl):
    for name in NAMES:
        ctl.submit("echo 'NameError: name x is not defined'; exit 1", name=name)
    ctl("wait", status=None)
    ctl.until_logged(ctl.submit(training("nan")), "40/100")
    for columns in (1, 2, 7, 15, 24, 33, 40, 41, 60, 80, 133, 400):
        for named in ([], [2, 6, 7]):
            lines = status(ctl, *named, columns=columns, LC_ALL="C").splitlines()
            assert max(map(width, lines)) <= columns, "\n".join(lines)
            if columns >= 24 and not named:
                starts = {width(line[: line.index("failed")]) for line in lines[1 : 1 + len(NAMES)]}
                assert starts == {lines[0].index("STATE")}, "\n".join(lines)
    assert all(name in status(ctl, columns=400) for name in NAMES)


def test_a_real_terminal_agrees_on_the_columns(ctl):
    for name in NAMES:
        ctl("submit", "--hold", "--name", name, "--", "true")
    tmux = Tmux(ctl, columns=61)
    try:
        tmux.start("status")
        tmux.shows(r"^6 .*held")
        assert tmux.screen().count("\n") == tmux.screen("-J").count("\n")  # No line wrapped.
    finally:
        tmux.close()


def test_columns_sets_the_width_and_a_pipe_loses_nothing(ctl):
    job = ctl.finish("echo 'NameError: name x is not defined'; exit 1", name=NAMES[-1])
    assert max(map(width, status(ctl, columns=200, COLUMNS="50").splitlines())) <= 50
    for nonsense in ("", "0", "-4", "wide"):
        assert status(ctl, columns=70, COLUMNS=nonsense) == status(ctl, columns=70)
    _, row = ctl("status", env={"COLUMNS": ""}).out.splitlines()
    assert job["name"] in row and row.endswith(job["reason"])
    narrow = ctl("status", env={"COLUMNS": "50"}).out
    assert max(map(width, narrow.splitlines())) <= 50
    assert all("".join(job[key].split()) in "".join(narrow.split()) for key in ("name", "reason"))


def test_colour_is_only_for_a_terminal_that_wants_it(ctl):
    ctl.finish("true")
    coloured = on_terminal(ctl, "status")
    assert "\x1b[32msucceeded\x1b[0m" in coloured
    assert on_terminal(ctl, "status", NO_COLOR="") == coloured
    assert (
        on_terminal(ctl, "status", NO_COLOR="1") == on_terminal(ctl, "status", TERM="dumb") == without_colour(coloured)
    )
    assert "\x1b" not in ctl("status", env={"TERM": "xterm"}).out


@pytest.mark.parametrize("command", [["status"], ["status", 1], ["status", "--json"], ["explain", 1]], ids=str)
def test_control_characters_stay_text(ctl, command):
    controls = "\x1b\a\b\r\x7f\x9b\u202e\u2066\u2028"
    job = ctl.finish(["sh", "-c", 'echo "ValueError: $0"; exit 1', "a\x9b2J\u202eb"], name=f"a{controls}z")
    shown = on_terminal(ctl, *command, columns=300, NO_COLOR="1")
    assert not set(shown) & set(controls) and "\\u202e" in shown
    if "--json" in command:
        assert json.loads(shown)["jobs"][0]["name"] == job["name"] == f"a{controls}z"


def test_control_characters_in_an_error_as_json_stay_text(ctl):
    shown = ctl("status", "--json", "a\x9b\u202ez", status=2).out
    assert shown.isascii() and "a\x9b\u202ez" in json.loads(shown)["error"]["message"]


def test_a_note_does_not_repeat_the_state(ctl):
    job = ctl.submit("echo $$ > pid; sleep 300")
    ctl.pid_in("pid")
    ctl("cancel", job)
    ctl("wait", job, status=1)
    assert ctl("status").out.count("cancelled") == 1


def test_a_running_job_shows_its_progress(ctl):
    job = ctl.submit(training(), name="net")
    ctl.until_logged(job, "40/100")
    for columns in (80, 200):
        shown = status(ctl, columns=columns)
        assert re.search(r"█+░+ 40%  \d+s left  loss 0.5  2.0 steps/s  step 40/100", shown), shown
        assert len(shown.splitlines()) == (3 if columns == 80 else 2)
    assert ctl.job(job)["progress"]["step"] == ctl.json("explain", job)["progress"]["step"] == 40


def test_a_nan_loss_is_a_warning_also_after_a_success(ctl):
    job = ctl.submit(training("nan"))
    ctl.until_logged(job, "40/100")
    assert re.search("warning: .*NaN", status(ctl))
    ctl.write({"go": ""})
    ctl.wait(job)
    assert re.search("succeeded.*warning: .*NaN", status(ctl), re.DOTALL)
    assert "NaN" in ctl("explain", job).out


def test_a_fall_back_to_the_cpu_shows_what_it_costs(ctl):
    script = (
        "import os\n"
        "seconds = 1 if os.environ.get('CUDA_VISIBLE_DEVICES') != '' else 20\n"
        "for n in (1, 2):\n"
        "    print(f' {n}%|#  | {n}/100 [00:{n * seconds:02}<{(100 - n) * seconds // 60:02}:00, {seconds:.2f}s/it]')\n"
    )
    job = ctl.submit([PYTHON, "-c", f"{script}{METAL_ABORT}os.system({GATE!r})"])
    until(lambda: len(ctl.job(job)["attempts"]) == 2 and "2/100" in ctl.log(job))
    shown = " ".join(status(ctl).split())
    assert "[altered: device]" in shown and re.search(r"warning: .* 20 times slower .* 3\dm\w* left", shown), shown
    ctl.write({"go": ""})
    ctl.wait(job)
    _, row = status(ctl).splitlines()
    assert "[altered: device]" in row
    assert "warning: it fell back to the CPU" in status(ctl, job)


def test_a_big_sweep_is_folded_unless_asked_for(ctl):
    ctl.settings(max_parallel=1)
    ctl.submit(GATE, name="first")
    sweep(ctl, 30)
    ctl("hold", 31)
    _, _, queued, held = ctl("status").out.splitlines()
    assert queued.split()[:5] == ["2-30", "grid", "(29", "jobs)", "queued"] and "waiting for a free slot" in queued
    assert held.split()[:4] == ["31", "grid", "n=29", "held"]
    ctl("hold", 10)
    assert ctl("status").out.splitlines()[2].split()[:3] == ["2+", "grid", "(28"]
    assert [len(ctl("status", word).out.splitlines()) for word in ("--all", "grid")] == [32, 31]


def test_a_small_sweep_shows_each_job(ctl):
    sweep(ctl, 4, "--hold")
    assert [line.split()[2] for line in status(ctl).splitlines()[1:]] == ["n=0", "n=1", "n=2", "n=3"]


def test_a_long_listing_as_json_has_every_job_once_and_in_order(ctl):
    ctl.write({"job.yaml": f"name: many\ncommand: echo {{n}}\nsweep: {{n: {list(range(350))}}}"})
    ctl("submit", "--hold", "job.yaml")
    for arguments in (["--all"], ["many"]):
        assert ctl.json("status", *arguments) == ctl.request("job.list", all=True)["result"]
    first = ctl.request("job.list", all=True, limit=2)["result"]
    assert ([job["id"] for job in first["jobs"]], first["rest"]) == ([1, 2], list(range(3, 351)))
