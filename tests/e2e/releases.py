"""Two releases of the working tree, made as a user would make them, for the tests of installing and upgrading."""

import atexit
import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT


@dataclass
class Release:
    version: str
    packages: Path  # What `./dev package` made.
    prefix: Path  # Where `cmake --install` put it.

    def file(self, pattern):
        (path,) = self.packages.glob(pattern)
        return path

    def unpack(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        run("tar", "-xzf", self.file("*.tar.gz"), "-C", folder, "--strip-components=1")
        return folder

    def install_deb(self, root):
        """By dpkg, into a root of its own. It has this machine's list of packages, so that dependencies are checked."""
        database = root / "var/lib/dpkg"
        if not database.exists():
            database.mkdir(parents=True)
            shutil.copy("/var/lib/dpkg/status", database)
        dpkg(root, "--install", self.file("*.deb"))
        return root / "usr"


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dpkg(root, *arguments):
    return run("dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root", "--force-bad-path", *arguments)


def clone_working_tree(folder):
    """Uncommitted changes included: they are what is under test, and what the compiler's cache has."""
    origin = folder / "origin"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, origin / name, follow_symlinks=False)
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for words in (["init"], ["add", "."], ["commit", "--message=Test"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *words, cwd=origin, env=env)
    run("git", "clone", origin.as_uri(), folder / "clone", env=env)
    return folder / "clone"


def count_up(path, pattern):
    """Adds one to the number that follows `pattern`."""
    text, count = re.subn(f"(?<={pattern})\\d+", lambda number: str(int(number[0]) + 1), path.read_text())
    assert count == 1
    path.write_text(text)


def release(clone, folder):
    run("cmake", "--install", "build", "--prefix", folder / "prefix", cwd=clone)
    shutil.move(clone / "build/packages", folder / "packages")
    version = run(folder / "prefix/bin/trainctl", "--version").split()[1]
    return Release(version, folder / "packages", folder / "prefix")


@functools.cache
def releases():
    """This one, and a next one with higher version numbers. The clone and its build folder are gone."""
    folder = Path(tempfile.mkdtemp(prefix="trainctl-releases-")).resolve()
    atexit.register(shutil.rmtree, folder)
    clone = clone_working_tree(folder)
    run("./dev", "package", cwd=clone)
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    current = release(clone, folder / "current")

    count_up(clone / "CMakeLists.txt", r"project\(trainctl VERSION ")
    versions = clone / "core/protocol/version.cpp"
    count_up(versions, "const int version = ")
    versions.write_text(re.sub(r"version_of_job_keys = \d+", "version_of_job_keys = version", versions.read_text()))
    run("./dev", "build", cwd=clone)
    run("cpack", "--config", "build/CPackConfig.cmake", "-B", "build/packages", cwd=clone)
    following = release(clone, folder / "next")
    shutil.rmtree(clone)
    shutil.rmtree(folder / "origin")
    return current, following
