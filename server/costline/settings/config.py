"""The user's `config.toml` and a project's `.costline.toml`.

The Structs below are the only list of the keys. A field's type says how it is checked; see `checks.of_type`.
"""

import os
from collections.abc import Collection
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct, field

from costline.model.agent_name import AgentName
from costline.model.caps import parse_cap
from costline.model.errors import UserError
from costline.settings.paths import up_to_repository

PROJECT_FILE = ".costline.toml"

# A project's file comes with a cloned repository and is read by every hook, so it is held to much less than the
# user's own. The worst file of this size parses in about a tenth of a second.
_LARGEST_PROJECT_FILE = 64 * 1024
_LARGEST_CONFIG_FILE = 1024 * 1024

SegmentName = Literal[
    "direct", "inclusive", "subagents", "context", "effort", "model", "budget", "windows", "today", "burn", "cache"
]
Segments = tuple[SegmentName, ...]
Placement = Literal["belowEditor", "aboveEditor"]
CapSetting = float | str
Roots = dict[AgentName, list[str] | str]


class StatusSettings(Struct):
    segments: Segments = ("direct", "inclusive", "subagents", "context", "budget", "windows")

    def __post_init__(self) -> None:
        # A repeated name shows once, so no file can make the status line longer than all the segments together.
        self.segments = tuple(dict.fromkeys(self.segments))


class PiChoices(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """None leaves the choice to `pi-trends.json`, and then to the defaults in `protocol.requests.PiSettings`."""

    widget: bool | None = None
    shortcut: str | None = None
    placement: Placement | None = None


class BudgetSettings(Struct):
    chat: CapSetting = "off"
    day: CapSetting = "off"
    week: CapSetting = "off"
    month: CapSetting = "off"


class TeamSettings(Struct):
    database: str | None = None  # A libpq URL or connection string. It can hold a password.
    person: str | None = None
    machine: str | None = None


class Settings(Struct):
    """What a project may set too."""

    status: StatusSettings = field(default_factory=StatusSettings)
    pi: PiChoices = field(default_factory=PiChoices)
    budget: BudgetSettings = field(default_factory=BudgetSettings)


class Config(Settings):
    """What only the user may set."""

    roots: Roots = {}
    team: TeamSettings = field(default_factory=TeamSettings)


def load_config(path: str, agents: Collection[AgentName]) -> Config:
    """The defaults if there is no such file. Raises UserError for a bad one."""
    document = _read(path, Config, largest=_LARGEST_CONFIG_FILE, agents=agents)
    return msgspec.convert(document, Config) if document else Config()


def project_files(cwd: str) -> list[str]:
    """Where a project's file may lie, the nearest first."""
    return [os.path.join(folder, PROJECT_FILE) for folder in up_to_repository(cwd)]


def load_project(path: str, config: Config) -> Settings:
    """The user's display settings under the project's, and the project's own caps."""
    document = _read(path, Settings, largest=_LARGEST_PROJECT_FILE)
    for section in ("status", "pi"):
        document[section] = msgspec.to_builtins(getattr(config, section)) | document.get(section, {})
    settings = msgspec.convert(document, Settings)
    if "budget" in config.status.segments and "budget" not in settings.status.segments:
        settings.status.segments += ("budget",)  # Only the user may hide their caps.
    return settings


def _read(path: str, kind: type[Settings], *, largest: int, agents: Collection[AgentName] = ()) -> dict[str, Any]:
    """The file's keys, checked against `kind`."""
    if not os.path.exists(path):
        return {}
    # Most people have no settings file, and their status line should not pay for these imports.
    from costline.settings import checks, toml_file

    check_segment = checks.one_of(get_args(SegmentName))
    check_is_list = checks.list_of('a list of segments, such as ["inclusive", "budget"]', lambda item: True)
    check_is_cap = checks.value("a cap in dollars, such as 2.50, or 'off'", _is_number_or_text)
    check_folders = checks.value('a folder or a list of folders, such as ["~/work/.claude"]', _is_folders)

    def check_segments(names: Any, key: checks.KeyPath) -> None:
        check_is_list(names, key)
        for name in names:
            check_segment(name, key)

    def check_cap(cap: Any, key: checks.KeyPath) -> None:
        check_is_cap(cap, key)
        try:
            parse_cap(cap)
        except UserError as error:
            raise checks.Fault(key, str(error)) from None

    def check_team(team: Any, key: checks.KeyPath) -> None:
        # The usual messages quote what they found, which here can hold a password.
        if not (isinstance(team, dict) and all(isinstance(value, str) for value in team.values())):
            raise checks.Fault(key, 'expected a table of texts in quotes, such as database = "postgresql://host/name"')
        checks.of_type(TeamSettings, {})(team, key)

    special = {
        TeamSettings: check_team,
        Segments: check_segments,
        CapSetting: check_cap,
        Roots: checks.table(optional=dict.fromkeys(agents, check_folders)),
    }
    return toml_file.parse(path, toml_file.read_text(path, largest), checks.of_type(kind, special))


def _is_number_or_text(found: object) -> bool:
    if type(found) is int:
        return found.bit_length() <= 64
    return isinstance(found, float | str)


def _is_folders(found: object) -> bool:
    folders = found if isinstance(found, list) else [found]
    return all(isinstance(folder, str) and "\0" not in folder for folder in folders)
