import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.rpc.checks")

# Examples share their test's `home`, so a property test that writes files makes a folder for each example.
settings.register_profile(
    "costline",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("costline")

# Any of these can lead costline or an agent out of the home folder. Unset, each defaults to a place inside it.
_PREFIXES = ("XDG_", "CLAUDE_", "CODEX_", "PI_", "OPENCODE_", "KILO_", "COSTLINE_")
_NAMES = ("APPDATA", "LOCALAPPDATA", "HOMEDRIVE", "HOMEPATH")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests mostly wait for a server or the disk, so one worker for each processor would leave them idle."""
    return 2 * (os.cpu_count() or 1)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home folder, which is also the test process's own, so that no test can see the real one."""
    folder = tmp_path_factory.mktemp("home").resolve()
    for name in [name for name in os.environ if name.startswith(_PREFIXES) or name in _NAMES]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    return folder
