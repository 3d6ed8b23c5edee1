"""Whether Codex would run costline's hooks, as far as its settings files tell. As of 0.177.4."""

import os
import re
from typing import Any, NamedTuple

from costline.agents.client_settings import read_json_object
from costline.model.errors import UserError
from costline.settings import toml_file

_OUR_COMMAND = re.compile(r"""costline(\.exe)?['"]? hook codex$""")


class InstalledHook(NamedTuple):
    event: str
    place: str  # How Codex names it within the file, such as "user_prompt_submit:0:0".


def installed_hooks(home: str) -> list[InstalledHook]:
    found = []
    events = read_json_object(os.path.join(home, "hooks.json")).get("hooks")
    for event, groups in events.items() if isinstance(events, dict) else ():
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        for group_number, group in _objects(groups):
            for number, hook in _objects(group.get("hooks")):
                if _OUR_COMMAND.search(str(hook.get("command"))):
                    found.append(InstalledHook(event, f"{name}:{group_number}:{number}"))
    return found


def why_hooks_are_off(home: str, hooks: list[InstalledHook]) -> str | None:
    path = os.path.join(home, "config.toml")
    try:
        states = toml_file.parse(path, toml_file.read_text(path))["hooks"]["state"]
        trusted = {key for key, state in states.items() if state.get("trusted_hash")}
    except (UserError, LookupError, TypeError, AttributeError):
        trusted = set()
    file = os.path.join(home, "hooks.json")
    if any(f"{file}:{hook.place}" not in trusted for hook in hooks):
        return "its hooks are not yet trusted; start `codex`, and trust them when asked or under /hooks"
    return None


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    """With their positions."""
    numbered = enumerate(items) if isinstance(items, list) else ()
    return [(number, item) for number, item in numbered if isinstance(item, dict)]
