"""Whether Claude Code would run the plugin's hooks, as far as its settings files tell. As of 2.1.358."""

import os
import sys
from contextlib import suppress
from itertools import pairwise

from costline.agents.client_settings import first_setting, read_settings

_PLUGIN = "costline@skills-dir"
_NO_RECORDS = "--no-session-persistence"
_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
MANAGED_FOLDER = _MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code")


def is_installed(home: str) -> bool:
    return os.path.isfile(os.path.join(home, "skills", "costline", "hooks", "hooks.json"))


def why_hooks_are_off(home: str, cwd: str | None) -> str | None:
    managed = read_settings(_managed_files())
    project_files = [os.path.join(cwd, ".claude", name) for name in ("settings.local.json", "settings.json") if cwd]
    everywhere = managed | read_settings([*project_files, os.path.join(home, "settings.json")])

    path, marketplaces = first_setting(managed, "strictKnownMarketplaces")
    if isinstance(marketplaces, list) and {"source": "skills-dir"} not in marketplaces:
        return f'strictKnownMarketplaces in {path} does not list {{"source": "skills-dir"}}'
    path, only_managed = first_setting(managed, "allowManagedHooksOnly")
    if only_managed is True:
        return f"allowManagedHooksOnly is set in {path}"
    path, disabled = first_setting(everywhere, "disableAllHooks")
    if disabled is True:
        return f"disableAllHooks is set in {path}"
    path, enabled = first_setting(everywhere, "enabledPlugins", _PLUGIN)
    if enabled is False:
        return f"enabledPlugins in {path} switches {_PLUGIN} off"
    return None


def why_a_running_copy_has_no_hooks(cwd: str | None) -> str | None:
    """Some options switch the plugin off for one run, and only the list of processes shows that."""
    import psutil

    for process in psutil.process_iter(["cmdline"]):
        program, *arguments = process.info["cmdline"] or [""]
        if os.path.basename(program) in ("claude", "claude.exe") and (option := _option_without_caps(arguments)):
            with suppress(psutil.Error):
                if cwd and process.cwd() == os.path.realpath(cwd):
                    return f"process {process.pid} runs in this folder with {option}"
    return None


def is_run_without_records() -> bool:
    """Whether the Claude Code that started this hook was told to store no transcript."""
    import psutil

    with suppress(psutil.Error):
        return any(_NO_RECORDS in process.cmdline() for process in psutil.Process().parents()[:2])
    return False


def _option_without_caps(arguments: list[str]) -> str | None:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    if "--bare" in words:
        return "--bare, which loads no plugin"
    if _NO_RECORDS in words:
        return f"{_NO_RECORDS}, which leaves nothing to count"
    for option, value in pairwise(words):
        if option == "--setting-sources" and "user" not in value.split(","):
            return "--setting-sources that leave out user, which loads no plugin"
    return None


def _managed_files() -> list[str]:
    """The one that wins comes first."""
    folder = os.path.join(MANAGED_FOLDER, "managed-settings.d")
    try:
        names = sorted((name for name in os.listdir(folder) if name.endswith(".json")), reverse=True)
    except OSError:
        names = []
    return [*(os.path.join(folder, name) for name in names), os.path.join(MANAGED_FOLDER, "managed-settings.json")]
