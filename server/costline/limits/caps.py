"""Which caps are in force. Every agent and editor gets its answer from here."""

import os
from typing import Literal

from msgspec import Struct

from costline.limits.stored_caps import OFF, read_cap, write_cap
from costline.model.caps import ADJECTIVES, LARGEST_CAP, SCOPES, Scope, parse_cap
from costline.model.errors import UserError
from costline.model.spend import Spend
from costline.runtime.services import Services
from costline.settings.config import PROJECT_FILE, BudgetSettings
from costline.settings.paths import up_to_repository

VARIABLE = "COSTLINE_BUDGET"
_WARNING_PERCENT = 80
_EVERY_CHAT = [""]  # What a period's cap is filed under.


class Cap(Struct, frozen=True, order=True):
    scope: Scope
    picodollars: int  # 0 if damage has left no amount. Such a cap counts as reached until it is set again.
    source: str
    is_damaged: bool = False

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


def caps(services: Services, chat_names: list[str], cwd: str | None) -> list[Cap]:
    """`chat_names` is empty if there is no chat."""
    found, project_budgets = [], _project_budgets(services, cwd)
    for scope in SCOPES:
        names = chat_names if scope == "chat" else _EVERY_CHAT
        if names and (cap := _cap(services, scope, names, project_budgets)):
            found.append(cap)
    return found


def _project_budgets(services: Services, cwd: str | None) -> list[BudgetSettings]:
    """For the folder and each one above it, since a file in a subfolder may not lift the cap of an outer one."""
    return [services.project_settings(folder).settings.budget for folder in up_to_repository(cwd)] if cwd else []


def _cap(services: Services, scope: Scope, names: list[str], project_budgets: list[BudgetSettings]) -> Cap | None:
    # What the user set by command beats the settings, so that raising a cap always works.
    for name in names:
        if stored := read_cap(services.shared_state, scope, name):
            if stored.picodollars == OFF:
                return None
            return Cap(scope, stored.picodollars or 0, source="a command", is_damaged=stored.is_damaged)
    # A project can lower the user's cap, and never raise it.
    candidates = [_users_setting(services, scope)]
    candidates += [(parse_cap(getattr(budget, scope)), PROJECT_FILE) for budget in project_budgets]
    return min((Cap(scope, amount, source) for amount, source in candidates if amount), default=None)


def _users_setting(services: Services, scope: Scope) -> tuple[int | None, str]:
    """The amount, and where it is set."""
    if scope == "chat" and (value := os.environ.get(VARIABLE, "").strip()):
        try:
            return parse_cap(value), VARIABLE
        except UserError as error:
            if services.is_strict:
                raise UserError(f"{VARIABLE}: {error}") from None
    return parse_cap(getattr(services.config.budget, scope)), "config.toml"


def set_cap(
    services: Services, scope: Scope, chat_names: list[str], change: str | float, cwd: str | None = None
) -> None:
    """`change` is an amount, "+" and an amount to add, "off", or "default" to go back to the settings."""
    names = chat_names if scope == "chat" else _EVERY_CHAT
    text = str(change).strip().lower()
    if text == "default":
        picodollars = None
    elif text.startswith("+"):
        in_force = _cap(services, scope, names, _project_budgets(services, cwd))
        picodollars = _raised(in_force, scope, by=text.removeprefix("+"))
    else:
        picodollars = parse_cap(change) or OFF
    if not names:
        raise UserError("there is no chat to cap here yet; for every chat, set chat under [budget] in config.toml")
    try:
        write_cap(services.shared_state, scope, names[0], picodollars)
        for other_name in names[1:]:
            write_cap(services.shared_state, scope, other_name, None)
    except OSError as error:
        raise UserError(f"the cap cannot be saved in {services.shared_state.folder}: {error.strerror}") from None


def _raised(cap: Cap | None, scope: Scope, by: str) -> int:
    more = parse_cap(by)
    if more is None:
        raise UserError("expected an amount to add to the cap, such as +2")
    if cap is None or not cap.picodollars:
        raise UserError(f"there is no {ADJECTIVES[scope]} cap to add to; give a whole amount, or name another cap")
    return min(cap.picodollars + more, LARGEST_CAP)
