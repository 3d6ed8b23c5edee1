"""What every job in one process shares: settings, prices, the ledger and the agents."""

from costline.agents import AGENT_NAMES, agent_class
from costline.agents.agent import Agent
from costline.ledger.database import Database
from costline.ledger.shared_state import SharedState
from costline.ledger.store import AgentLedger
from costline.model.agent_name import AgentName
from costline.model.facts import SessionHeader
from costline.pricing.table import PriceTable
from costline.runtime.settings_loader import SettingsLoader
from costline.settings import paths
from costline.settings.config import BudgetSettings, Config, Settings, load_config, load_project, project_file
from costline.sources.lines import Stamp, stamp_if_any


class Services:
    def __init__(self, strict: bool = True, patience: float = 2.0) -> None:
        """With `strict`, a bad settings file raises UserError. Otherwise it is noted, and the last good one holds.

        `patience` is how many seconds to wait for a locked ledger.
        """
        self.ledger = Database(paths.state_dir(), patience)
        self.shelves = {name: AgentLedger(self.ledger, name) for name in AGENT_NAMES}
        self.shared_state = SharedState(paths.state_dir())
        self.heads: dict[AgentName, dict[str, SessionHeader]] = {name: {} for name in AGENT_NAMES}
        self.is_strict = strict
        self._loader = SettingsLoader(self.shared_state)
        self.faults = self._loader.faults  # What is wrong with each source of settings.
        self._config: Config | None = None
        self._agents: dict[AgentName, Agent] = {}
        self._projects: dict[str, tuple[Stamp | None, Settings | None]] = {}
        self._table: PriceTable | None = None
        self.reload()

    def reload(self) -> None:
        self._config = self._loader.load(
            paths.config_file(), lambda path: load_config(path, AGENT_NAMES), self.is_strict, self._config
        )
        self._table = self._loader.load(paths.prices_file(), PriceTable.load, self.is_strict, self._table)
        self.config, self.table = self._config or Config(), self._table or PriceTable.load("")
        for cache in (self._agents, self._projects):
            cache.clear()

    @property
    def problems(self) -> list[str]:
        return [*self.faults.values(), *filter(None, (self.ledger.set_aside, self.ledger.problem))]

    def agent(self, name: AgentName) -> Agent:
        if name not in self._agents:
            roots = self.config.roots.get(name, [])
            self._agents[name] = agent_class(name)([roots] if isinstance(roots, str) else roots)
        return self._agents[name]

    def settings(self, cwd: str | None) -> Settings:
        """Display settings for a folder, with the caps of its project alone."""
        unchanged = Settings(self.config.status, self.config.pi, BudgetSettings())
        path = project_file(cwd) if cwd else None
        if path is None:
            return unchanged
        stamp, known = stamp_if_any(path), self._projects.get(path)
        if known is None or known[0] != stamp:
            # A project's file is somebody else's: it may not stop a command, nor lift a cap by being broken.
            settings = self._loader.load(path, lambda path: load_project(path, self.config), False, known and known[1])
            known = self._projects[path] = stamp, settings
        return known[1] or unchanged
