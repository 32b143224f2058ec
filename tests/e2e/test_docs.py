"""The docs and the examples, held against the product."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BIN, EXAMPLES, PYTHON, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_of_causes_is_what_the_rules_generate():
    made = subprocess.run([BIN / "make-reference", ROOT / "config/rules"], capture_output=True, text=True, check=True)
    assert "`metal-assertion`" in made.stdout
    assert (ROOT / "docs/causes.md").read_text() == made.stdout, "run ./dev docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_page_of_commands_has_every_command(ctl):
    listed = re.findall(r"^  ([a-z]+)  ", ctl("--help").out, re.M)
    assert {"submit", "top", "completions"} <= set(listed)
    assert [name for name in listed if f"`{name}" not in (ROOT / "docs/commands.md").read_text()] == []


def test_the_readmes_first_job_is_rescued(ctl):
    shutil.copytree(EXAMPLES, ctl.folder / "examples")
    command = re.search(r"^trainctl (run .*?) *(#.*)?$", PAGES[0].read_text(), re.M)[1]
    done = ctl(*command.split(), env={"PATH": "/usr/bin:/bin"})
    assert "smaller_batch" in done.err and "succeeded" in done.err


def test_the_readmes_job_file_runs_as_it_stands(ctl):
    shutil.copytree(EXAMPLES, ctl.folder / "examples")
    ctl.write({"job.yaml": re.search(r"```yaml\n(.*?)```", PAGES[0].read_text(), re.S)[1]})
    done = ctl("run", "job.yaml", env={"PATH": "/usr/bin:/bin"})
    assert "smaller_batch" in done.err and "warning" not in done.err


def test_the_sweep_and_the_job_after_it(ctl):
    shutil.copytree(EXAMPLES, ctl.folder / "examples")
    ctl.env["PATH"] = f"{Path(PYTHON).parent}:{ctl.env['PATH']}"
    assert len(ctl("submit", "examples/first/sweep.yaml").out.split()) == 3
    assert "lr-0.1.json" in ctl("run", "examples/first/best.yaml").out


def test_the_resuming_example_goes_on_from_its_checkpoint(ctl):
    shutil.copytree(EXAMPLES, ctl.folder / "examples")
    done = ctl("run", "examples/first/resume.yaml")
    assert "it resumes from" in done.err and done.out.count("epoch 1/") == 1
