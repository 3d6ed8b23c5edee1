"""What all work in one process shares: settings, prices, the ledger and the agents."""

import os

from msgspec import Struct

from costline.agents import AGENT_NAMES, agent_class
from costline.agents.agent import Agent
from costline.ledger.agent_ledger import AgentLedger
from costline.ledger.database import Database
from costline.ledger.shared_state import SharedState
from costline.model.agent_name import AgentName
from costline.model.facts import SessionHeader
from costline.pricing.table import PriceTable
from costline.runtime.settings_loader import Loaded, SettingsLoader
from costline.settings import paths
from costline.settings.config import BudgetSettings, Config, Settings, load_config, load_project, project_files
from costline.sources.files import stamp_if_any
from costline.sources.source import Stamp


class ProjectSettings(Struct, frozen=True):
    settings: Settings  # The display settings in force, with the caps of the project alone.
    problem: str | None = None  # What is wrong with the project's file.


class Services:
    """A process makes one, and hands it to everything else. It holds nothing about any one chat."""

    def __init__(self, strict: bool = True, patience: float = 2.0, is_brief: bool = False) -> None:
        """With `strict`, a bad settings file raises UserError. Otherwise it is noted, and the last good one holds.

        `patience` is how many seconds a write waits for a locked ledger. A process that `is_brief` gives one answer
        and watches no folder.
        """
        self.is_strict, self.is_brief = strict, is_brief
        self.ledger = Database(paths.state_dir(), patience)
        self.shared_state = SharedState(paths.state_dir())
        self._loader = SettingsLoader(self.shared_state)
        self._config = Loaded[Config](None, None)
        self._table = Loaded[PriceTable](None, None)
        self._agents: dict[AgentName, Agent] = {}
        self._headers: dict[AgentName, dict[str, SessionHeader]] = {}
        self._projects: dict[str, tuple[Stamp | None, Loaded[Settings]]] = {}
        self.reload()

    def reload(self) -> None:
        """Read the user's settings and prices again."""
        self._config = self._loader.load(paths.config_file(), _load_config, self.is_strict, self._config.value)
        self._table = self._loader.load(paths.prices_file(), PriceTable.load, self.is_strict, self._table.value)
        self.config = self._config.value or Config()
        self.table = self._table.value or PriceTable.load("")
        self._agents.clear()
        self._projects.clear()

    @property
    def problems(self) -> list[str]:
        """Those that concern every chat."""
        found = self._config.problem, self._table.problem, self.ledger.repair_notice, self.ledger.problem
        return [problem for problem in found if problem]

    @property
    def project_problems(self) -> list[str]:
        """Those of every project whose settings were asked for."""
        return [loaded.problem for _, loaded in self._projects.values() if loaded.problem]

    def agent(self, name: AgentName) -> Agent:
        """Raises UserError if there is no such agent."""
        if name not in self._agents:
            roots = self.config.roots.get(name, [])
            self._agents[name] = agent_class(name)([roots] if isinstance(roots, str) else roots)
        return self._agents[name]

    def ledger_of(self, name: AgentName) -> AgentLedger:
        return AgentLedger(self.ledger, name)

    def known_headers(self, name: AgentName) -> dict[str, SessionHeader]:
        """A cache by source, so that a process reads each header once."""
        return self._headers.setdefault(name, {})

    def project_settings(self, cwd: str | None) -> ProjectSettings:
        without_project = Settings(self.config.status, self.config.pi, BudgetSettings())
        for path in project_files(cwd) if cwd else ():
            loaded = self._load_project(path)
            if loaded is not None:
                return ProjectSettings(loaded.value or without_project, loaded.problem)
        return ProjectSettings(without_project)

    def _load_project(self, path: str) -> Loaded[Settings] | None:
        """None if there is no such file."""
        if not os.path.exists(path):
            # Its last good version must not come back with a later, broken file.
            self._projects.pop(path, None)
            self._loader.forget(path)
            return None
        stamp, known = stamp_if_any(path), self._projects.get(path)
        if known is None or known[0] != stamp:
            # A project's file is somebody else's: it may not stop a command, nor lift a cap by being broken.
            in_use = known[1].value if known else None
            loaded = self._loader.load(path, lambda path: load_project(path, self.config), False, in_use)
            self._projects[path] = stamp, loaded
        return self._projects[path][1]

    def maintain(self) -> None:
        """Call it after a run of writes. It seldom has anything to do."""
        if self.ledger.back_up_if_due():
            self.shared_state.prune()

    def close(self) -> None:
        self.maintain()
        self.ledger.close()


def _load_config(path: str) -> Config:
    return load_config(path, AGENT_NAMES)
