"""Runs clang-tidy on each unit of the build that has not passed before in its present form.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER CACHE_FOLDER
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """The project's files that went into each object file, as the last build recorded them."""
    listing = subprocess.run(["ninja", "-C", build, "-t", "deps"], capture_output=True, text=True, check=True).stdout
    inputs: dict[str, list[Path]] = {}
    for block in listing.strip().split("\n\n"):
        heading, *lines = block.splitlines()
        paths = (Path(os.path.normpath(build / line.strip())) for line in lines)
        inputs[heading.split(": #deps")[0]] = [path for path in paths if path.is_relative_to(ROOT)]
    return inputs


def fingerprint(version: str, command: str, files: list[Path]) -> str:
    """The same for a copy of the checkout in another folder."""
    digest = hashlib.sha256((version + command.replace(str(ROOT), "")).encode())
    for path in [*sorted(ROOT.glob("*/.clang-tidy")), ROOT / ".clang-tidy", *files]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def main(tidy: str, build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([tidy, "--version"], capture_output=True, text=True, check=True).stdout
    inputs = inputs_by_object(build)
    stale: dict[str, Path] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        files = inputs[entry["command"].split(" -o ")[1].split()[0]]
        stamp = cache / fingerprint(version, entry["command"], [Path(entry["file"]), *files])
        if not stamp.exists():
            stale[entry["file"]] = stamp

    def passes(source: str) -> bool:
        # Sources that are compiled together are included from a file in the build folder, away from their settings.
        is_test = any(Path(source).is_relative_to(top / "tests") for top in (ROOT, build))
        settings = ROOT / ("tests/.clang-tidy" if is_test else ".clang-tidy")
        command = [tidy, "--quiet", "-p", str(build), f"--config-file={settings}", source]
        # The build's own compiler judges warnings. Clang would fail on some of libstdc++'s headers.
        command += ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            stale[source].touch()
        else:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, stale)).count(False)
    print(f"clang-tidy: {len(stale)} units checked, {failures} with findings; the others had passed unchanged")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])))
