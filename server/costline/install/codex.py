"""The Codex hooks, in `hooks.json`. Trusting them is left to the user, as Codex intends."""

import json
from typing import Any

from costline.agents import agent_class
from costline.install import codex_footer
from costline.install.agent import agent_home, runs_costline, shell_line
from costline.install.files import client_dir, out_of_date
from costline.install.settings_file import SettingsFile

Group = dict[str, Any]
Hook = dict[str, Any]

_ARGUMENTS = ("hook", "codex")
_HOLDING_EVENT = "PreModelRequest"
_TRUST = "Codex runs no hook until you trust it: start `codex`, and trust them when asked or under /hooks."


def _settings() -> SettingsFile:
    return SettingsFile(agent_home("codex") / "hooks.json")


def _wanted() -> dict[str, Hook]:
    """By event."""
    events = json.loads((client_dir("codex") / "hooks.json").read_bytes())["hooks"]
    return {event: groups[0]["hooks"][0] | {"command": shell_line(*_ARGUMENTS)} for event, groups in events.items()}


def _groups(settings: SettingsFile, event: str) -> list[Group]:
    events = settings.data.get("hooks", {})
    groups = events.get(event, []) if isinstance(events, dict) else None
    if not isinstance(groups, list) or not all(
        isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups
    ):
        raise settings.refusal(f'hooks.{event} is not a list of objects like {{"hooks": [...]}}')
    return groups


def _ours(groups: list[Group]) -> list[Hook]:
    return [hook for group in groups for hook in group.get("hooks", []) if runs_costline(hook, *_ARGUMENTS)]


def _has_any(settings: SettingsFile) -> bool:
    return any(_ours(_groups(settings, event)) for event in _wanted())


def _bring_up_to_date(settings: SettingsFile) -> bool:
    """In memory. Returns whether anything changed."""
    before = json.dumps(settings.data)
    for event, wanted in _wanted().items():
        groups = _groups(settings, event)
        if not _ours(groups):
            settings.data.setdefault("hooks", {})[event] = [*groups, {"hooks": [wanted]}]
        for hook in _ours(groups):
            # The user's own timeouts stay, except where a short one would let a request past the cap.
            hook.update(wanted if event == _HOLDING_EVENT else {"command": wanted["command"]})
    return json.dumps(settings.data) != before


def _why_caps_fail() -> str | None:
    return agent_class("codex")([]).why_caps_fail(cwd=None)


def install(force: bool) -> list[str]:
    settings = _settings()
    had_any = _has_any(settings)
    footer_changes = codex_footer.install() if codex_footer.is_installed() else []
    if _bring_up_to_date(settings):
        settings.save()
        return [f"{'Updated' if had_any else 'Added'} the hooks in {settings.path}", *footer_changes, _TRUST]
    if cause := _why_caps_fail():
        return [f"The hooks are already in {settings.path}", *footer_changes, f"No cap holds while {cause}."]
    return footer_changes


def uninstall() -> list[str]:
    settings = _settings()
    if not _has_any(settings):
        return codex_footer.uninstall()
    for event in _wanted():
        groups = _groups(settings, event)
        if not (ours := _ours(groups)):
            continue
        for group in groups:
            if "hooks" in group:
                group["hooks"] = [hook for hook in group["hooks"] if hook not in ours]
        # Codex files trust by position, so an emptied group stays if others follow it.
        while groups and groups[-1] == {"hooks": []}:
            groups.pop()
        if not groups:
            del settings.data["hooks"][event]
    if not settings.data["hooks"]:
        del settings.data["hooks"]
    settings.save()
    return [f"Removed the hooks from {settings.path}", *codex_footer.uninstall()]


def state() -> str:
    settings = _settings()
    if not _has_any(settings):
        return "not installed"
    if _bring_up_to_date(settings):
        return out_of_date("codex")
    cause = _why_caps_fail()
    return f"installed, but no cap holds: {cause}" if cause else "installed"
