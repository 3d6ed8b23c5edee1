"""The Codex hook, in `hooks.json`. Trusting it is left to the user, as Codex intends."""

import json
from typing import Any

from costline.install.agent import agent_home, runs_costline, shell_line
from costline.install.files import client_dir, out_of_date
from costline.install.settings_file import SettingsFile
from costline.model.errors import UserError
from costline.settings import toml_file

_EVENT = "UserPromptSubmit"
_ARGUMENTS = ("hook", "codex")
_TRUST = "Codex runs no hook until you trust it: start `codex`, and trust it when asked or under /hooks."


def _settings() -> SettingsFile:
    return SettingsFile(agent_home("codex") / "hooks.json")


def _groups(settings: SettingsFile) -> list[dict[str, Any]]:
    events = settings.data.get("hooks", {})
    groups = events.get(_EVENT, []) if isinstance(events, dict) else None
    if not isinstance(groups, list) or not all(
        isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups
    ):
        raise settings.refusal(f'hooks.{_EVENT} is not a list of objects like {{"hooks": [...]}}')
    return groups


def _ours(groups: list[dict[str, Any]]) -> dict[tuple[int, int], dict[str, Any]]:
    """By position, which is what Codex files its trust under."""
    return {
        (outer, inner): hook
        for outer, group in enumerate(groups)
        for inner, hook in enumerate(group.get("hooks", []))
        if runs_costline(hook, *_ARGUMENTS)
    }


def _is_trusted(settings: SettingsFile) -> bool:
    """Whether Codex has recorded trust for that position. Only Codex can tell if it still holds."""
    config_path = str(settings.path.with_name("config.toml"))
    try:
        config = toml_file.parse(config_path, toml_file.read_text(config_path))
        trusted = [key for key, entry in config["hooks"]["state"].items() if entry.get("trusted_hash")]
    except (UserError, LookupError, TypeError, AttributeError):
        return False
    files = (settings.path, settings.path.parent.resolve() / settings.path.name)
    places = _ours(_groups(settings))
    return any(f"{file}:user_prompt_submit:{outer}:{inner}" in trusted for file in files for outer, inner in places)


def install(force: bool) -> list[str]:
    settings = _settings()
    groups = _groups(settings)
    if not (had_one := bool(_ours(groups))):
        groups += json.loads((client_dir("codex") / "hooks.json").read_bytes())["hooks"][_EVENT]
        settings.data.setdefault("hooks", {})[_EVENT] = groups
    for hook in _ours(groups).values():
        hook["command"] = shell_line(*_ARGUMENTS)
    if settings.save():
        return [f"{'Updated' if had_one else 'Added'} the budget hook in {settings.path}", _TRUST]
    return [] if _is_trusted(settings) else [f"The budget hook is already in {settings.path}", _TRUST]


def uninstall() -> list[str]:
    settings = _settings()
    groups = _groups(settings)
    if not (ours := _ours(groups)):
        return []
    for outer, inner in reversed(ours):
        del groups[outer]["hooks"][inner]
    # An emptied group before others stays, since a hook that moves up loses the user's trust.
    while groups and groups[-1] == {"hooks": []}:
        groups.pop()
    if not groups:
        del settings.data["hooks"][_EVENT]
    if not settings.data["hooks"]:
        del settings.data["hooks"]
    settings.save()
    return [f"Removed the budget hook from {settings.path}"]


def state() -> str:
    settings = _settings()
    commands = {hook["command"] for hook in _ours(_groups(settings)).values()}
    if commands != {shell_line(*_ARGUMENTS)}:
        return out_of_date("codex") if commands else "not installed"
    return "installed" if _is_trusted(settings) else "installed, but not yet trusted; see /hooks in Codex"
