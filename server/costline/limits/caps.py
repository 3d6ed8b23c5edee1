"""Which caps are in force. Every agent and editor gets its answer from here."""

import os
from typing import Literal, NamedTuple

from costline.model.caps import parse_cap
from costline.model.errors import UserError
from costline.model.spend import Spend
from costline.runtime.services import Services
from costline.settings.config import PROJECT_FILE

Scope = Literal["chat", "day"]

VARIABLE = "COSTLINE_BUDGET"
_WARNING_PERCENT = 80
_EVERY_CHAT = [""]


class Cap(NamedTuple):
    scope: Scope
    picodollars: int
    source: str

    def level(self, spent: Spend) -> Literal["ok", "warning", "error"]:
        if spent.picodollars >= self.picodollars:
            return "error"
        return "warning" if spent.picodollars * 100 >= self.picodollars * _WARNING_PERCENT else "ok"


def variable_problem() -> str | None:
    """What is wrong with the cap in the environment, if anything."""
    try:
        if value := os.environ.get(VARIABLE, "").strip():
            parse_cap(value)
    except UserError as error:
        return f"{VARIABLE}: {error}"
    return None


def _default(services: Services, scope: Scope) -> tuple[int | None, str]:
    if scope == "chat" and (value := os.environ.get(VARIABLE, "").strip()):
        try:
            return parse_cap(value), VARIABLE
        except UserError as error:
            if services.is_strict:
                raise UserError(f"{VARIABLE}: {error}") from None
    return parse_cap(getattr(services.config.budget, scope)), "config.toml"


def _cap(services: Services, scope: Scope, names: list[str], cwd: str | None) -> Cap | None:
    for name in names:
        # What the user set by command beats everything, so that raising a cap always works. 0 is "off".
        if (chosen := services.shared_state.read(f"cap-{scope}", name, int)) is not None:
            return Cap(scope, chosen, "a command") if chosen > 0 else None
    project = parse_cap(getattr(services.project_settings(cwd).settings.budget, scope)), PROJECT_FILE
    return min((Cap(scope, cap, source) for cap, source in (_default(services, scope), project) if cap), default=None)


def caps(services: Services, names: list[str], cwd: str | None) -> list[Cap]:
    """`names` are the chat's, and empty if there is none."""
    found = _cap(services, "chat", names, cwd) if names else None, _cap(services, "day", _EVERY_CHAT, cwd)
    return [cap for cap in found if cap]


def set_cap(services: Services, scope: Scope, names: list[str], value: str | float) -> None:
    """`value` is an amount, "off", or "default" to go back to the settings."""
    cap = None if str(value).strip().lower() == "default" else parse_cap(value) or 0
    if scope == "chat" and not names:
        raise UserError("there is no chat to cap here yet; for every chat, set chat under [budget] in config.toml")
    first, *others = names if scope == "chat" else _EVERY_CHAT
    try:
        services.shared_state.write(f"cap-{scope}", first, cap)
        for name in others:
            services.shared_state.write(f"cap-{scope}", name, None)
    except OSError as error:
        raise UserError(f"the cap cannot be saved in {services.shared_state.folder}: {error.strerror}") from None
