"""What keeps the parts of the source apart."""

import re
import subprocess

from harness import BIN, ROOT


def sources(*patterns):
    listing = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard", *patterns], cwd=ROOT, text=True)
    return [name for name in listing.splitlines() if (ROOT / name).exists()]


def test_the_client_cannot_include_a_header_of_the_daemon(tmp_path):
    commands = subprocess.check_output(["ninja", "-C", BIN.parent, "-t", "commands", "client"], text=True)
    folders = set(re.findall(r"-I(\S+)", next(line for line in commands.splitlines() if "client.dir" in line)))

    def finds(header):
        (tmp_path / "probe.cpp").write_text(f'#if !__has_include("{header}")\n#error\n#endif\n')
        command = ["c++", "-std=c++20", "-E", *(f"-I{folder}" for folder in folders), tmp_path / "probe.cpp"]
        return subprocess.run(command, cwd=BIN.parent, capture_output=True).returncode == 0

    assert finds("job/job.hpp")
    one_of_each = {name.split("/")[1]: name for name in sources("daemon/*.hpp")}
    assert len(one_of_each) > 5
    for name in one_of_each.values():
        assert not finds(name) and not finds(name.removeprefix("daemon/"))


def test_few_files_outside_its_folders_name_slurm():
    outside = [name for name in sources("*.cpp", "*.hpp") if "/slurm/" not in name]
    naming = [name for name in outside if "slurm" in (ROOT / name).read_text().lower()]
    assert 0 < len(naming) <= 12, naming


def test_a_remedy_is_named_only_in_its_list_its_file_and_the_registry():
    naming = {
        name
        for name in sources("core", "daemon", "client")
        if "op_fallback" in re.sub(r"//.*", "", (ROOT / name).read_text())
    }
    assert naming == {"core/job/remedy.hpp", "core/remedies/registry.cpp", "core/remedies/units/op_fallback.cpp"}


def test_config_holds_only_data():
    assert {name.rpartition(".")[2] for name in sources("config")} == {"yaml", "json"}
