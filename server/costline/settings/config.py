"""The user's `config.toml` and a project's `.costline.toml`."""

import os
from collections.abc import Collection
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct, field

from costline.model.agent_name import AgentName
from costline.model.caps import parse_cap
from costline.model.errors import UserError
from costline.settings.paths import up_to_repository

PROJECT_FILE = ".costline.toml"
_LARGEST_FILE = 1 << 20

SegmentName = Literal[
    "direct", "inclusive", "subagents", "context", "effort", "model", "budget", "windows", "today", "burn"
]
Placement = Literal["belowEditor", "aboveEditor"]


class Section(Struct, forbid_unknown_fields=True):
    """A misspelt key is refused: ignoring it could mean a cap that never applies."""


class StatusSettings(Section):
    segments: Annotated[tuple[SegmentName, ...], Meta(min_length=1)] = (
        "direct",
        "inclusive",
        "subagents",
        "context",
        "budget",
        "windows",
    )


class PiSettings(Section):
    widget: bool = False
    shortcut: str = "alt+g"
    placement: Placement = "belowEditor"


class BudgetSettings(Section):
    chat: float | str = "off"
    day: float | str = "off"


class Settings(Section):
    """What a project may set too."""

    status: StatusSettings = field(default_factory=StatusSettings)
    pi: PiSettings = field(default_factory=PiSettings)
    budget: BudgetSettings = field(default_factory=BudgetSettings)


class Config(Settings):
    roots: dict[AgentName, list[str] | str] = {}


S = TypeVar("S", bound=Settings)


def _read(path: str) -> dict[str, Any]:
    if not os.path.exists(path):
        return {}
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
        raise UserError(f"{path}: expected a regular file of at most 1 MiB")
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from None


def _explained(complaint: str, kind: type[Settings]) -> str:
    """msgspec's complaint, after the key and followed by what is allowed there."""
    what, _, place = complaint.partition(" - at ")
    key = place.rpartition("`$")[2].strip(".`")
    sections: dict[str, type[Section]] = {
        "": kind,
        "status": StatusSettings,
        "pi": PiSettings,
        "budget": BudgetSettings,
    }
    choices = {
        "status.segments": get_args(SegmentName),
        "pi.placement": get_args(Placement),
    }
    allowed: tuple[str, ...] = ()
    if "unknown field" in what and key in sections:
        what, allowed = what.replace("Object contains unknown field", "unknown key"), sections[key].__struct_fields__
    elif "enum value" in what:
        what, allowed = what.replace("Invalid enum value", "unknown name"), choices.get(key.partition("[")[0], ())
    return (f"{key}: " if key else "") + what + (f"; expected one of {', '.join(allowed)}" if allowed else "")


def _checked(path: str, data: dict[str, Any], kind: type[S]) -> S:
    try:
        settings = msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: {_explained(str(error), kind)}") from None
    for scope in ("chat", "day"):
        try:
            parse_cap(getattr(settings.budget, scope))
        except UserError as error:
            raise UserError(f"{path}: budget.{scope}: {error}") from None
    return settings


def load_config(path: str, agents: Collection[AgentName]) -> Config:
    data = _read(path)
    config = _checked(path, data, Config) if data else Config()
    for name in config.roots:
        if name not in agents:
            raise UserError(f"{path}: roots: unknown name {name!r}; expected one of {', '.join(agents)}")
    return config


def project_file(cwd: str) -> str | None:
    paths = (os.path.join(folder, PROJECT_FILE) for folder in up_to_repository(cwd))
    return next(filter(os.path.exists, paths), None)


def load_project(path: str, config: Config) -> Settings:
    """The user's display settings under the project's, and the project's own caps."""
    data = _read(path)
    _checked(path, data, Settings)
    for section in ("status", "pi"):
        data[section] = msgspec.to_builtins(getattr(config, section)) | data.get(section, {})
    return msgspec.convert(data, Settings)
