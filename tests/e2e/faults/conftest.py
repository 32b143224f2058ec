import os

import pytest
from fault_tools import Machine


@pytest.fixture
def machine(linux, tmp_path):
    folder = tmp_path.resolve() / "work"
    folder.mkdir()
    private = Machine(tmp_path.resolve() / "home", folder)
    yield private
    try:
        private.shut_down()
    finally:
        private.cut_power()
    private.kills -= 1
    private.check_daemon_log()


@pytest.fixture
def seed():
    """It fixes what is sent and the pauses between kills, though not how the kernel schedules the processes."""
    value = int(os.environ.get("TRAINCTL_TEST_SEED", "1"))
    print(f"TRAINCTL_TEST_SEED={value}")
    return value
