"""Whether Codex would run costline's hooks, as far as its settings files tell. As of 0.177.4."""

import os
import re
from typing import Any, NamedTuple

import msgspec

from costline.agents.client_settings import read_json_object
from costline.model.errors import UserError
from costline.settings import toml_file

_OUR_COMMAND = re.compile(r"""costline(\.exe)?['"]? hook codex$""")
_HOLDING_EVENT = "pre_model_request"
_DEFAULT_TIMEOUT = 600
_A_YEAR = 365 * 86_400


class InstalledHook(NamedTuple):
    event: str  # As Codex spells it in config.toml, such as "user_prompt_submit".
    position: str  # Of its group in the event, and of itself in the group, such as "0:0".
    entry: dict[str, Any]


def installed_hooks(home: str) -> list[InstalledHook]:
    found = []
    events = read_json_object(os.path.join(home, "hooks.json")).get("hooks")
    for event, groups in events.items() if isinstance(events, dict) else ():
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        for group_number, group in _objects(groups):
            for number, entry in _objects(group.get("hooks")):
                if _OUR_COMMAND.search(str(entry.get("command"))):
                    found.append(InstalledHook(name, f"{group_number}:{number}", entry))
    return found


def why_hooks_are_off(home: str, hooks: list[InstalledHook]) -> str | None:
    path = os.path.join(home, "config.toml")
    try:
        config = toml_file.parse(path, toml_file.read_text(path)) if os.path.exists(path) else {}
    except UserError:
        return f"{path} cannot be read"
    features = _table(config, "features")
    if features.get("hooks", features.get("codex_hooks")) is False:
        return f"hooks are switched off under [features] in {path}"
    # Codex files trust under the path as it was given, which may lead through a link.
    states = {}
    for key, state in _table(_table(config, "hooks"), "state").items():
        file, *place = key.rsplit(":", 3)
        if isinstance(state, dict) and "\0" not in file and os.path.realpath(os.path.dirname(file)) == home:
            states[os.path.basename(file), ":".join(place)] = state
    for hook in hooks:
        state = states.get(("hooks.json", f"{hook.event}:{hook.position}"), {})
        if state.get("trusted_hash") != _hash(hook):
            return "its hooks are not yet trusted; start `codex`, and trust them when asked or under /hooks"
        if state.get("enabled") is False:
            return "one of its hooks is switched off; switch it on under /hooks in Codex"
    if not any(map(_holds, hooks)):
        return "its hooks are out of date, and cannot stop a running turn; run `costline install codex`"
    return None


def _holds(hook: InstalledHook) -> bool:
    """At a hook's timeout, Codex sends the request after all."""
    timeout = hook.entry.get("timeout")
    return hook.event == _HOLDING_EVENT and isinstance(timeout, int) and timeout >= _A_YEAR


def _hash(hook: InstalledHook) -> str:
    """What Codex records when the user trusts a hook. An edit changes it, and the hook then no longer runs."""
    from hashlib import sha256

    entry = {"timeout": _DEFAULT_TIMEOUT, "async": False} | hook.entry
    identity = msgspec.json.encode({"event_name": hook.event, "hooks": [entry]}, order="sorted")
    return f"sha256:{sha256(identity).hexdigest()}"


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    found = parent.get(key)
    return found if isinstance(found, dict) else {}


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    """With their positions."""
    numbered = enumerate(items) if isinstance(items, list) else ()
    return [(number, item) for number, item in numbered if isinstance(item, dict)]
