"""What every job in one process shares: settings, prices, the ledger and the agents."""

from costline.agents import NAMES, AgentName, agent_class
from costline.agents.agent import Agent
from costline.engine.settings import SettingsLoader
from costline.follow.lines import Stamp, stamp_if_any
from costline.ledger.board import Board
from costline.ledger.database import Database
from costline.ledger.store import Shelf
from costline.model.facts import Head
from costline.model.rows import Call
from costline.model.sums import QUARTER_HOUR
from costline.pricing.table import PriceTable, Tariff
from costline.settings import paths
from costline.settings.config import BudgetSettings, Config, Settings, load_config, load_project, project_file

_MOST_TARIFFS = 10_000


class Engine:
    def __init__(self, strict: bool = True, patience: float = 2.0) -> None:
        """With `strict`, a bad settings file raises UserError. Otherwise it is noted, and the last good one holds.

        `patience` is how many seconds to wait for a locked ledger.
        """
        self.ledger = Database(paths.state_dir(), patience)
        self.shelves = {name: Shelf(self.ledger, name) for name in NAMES}
        self.board = Board(paths.state_dir())
        self.heads: dict[AgentName, dict[str, Head]] = {name: {} for name in NAMES}
        self.is_strict = strict
        self._loader = SettingsLoader(self.board)
        self.faults = self._loader.faults  # What is wrong with each source of settings.
        self._config: Config | None = None
        self._agents: dict[AgentName, Agent] = {}
        self._projects: dict[str, tuple[Stamp | None, Settings | None]] = {}
        self._tariffs: dict[tuple[int, str, str | None, str | None, bool], Tariff | None] = {}
        self._table: PriceTable | None = None
        self.reload()

    def reload(self) -> None:
        self._config = self._loader.load(paths.config_file(), load_config, self.is_strict, self._config)
        self._table = self._loader.load(paths.prices_file(), PriceTable.load, self.is_strict, self._table)
        self.config, self.table = self._config or Config(), self._table or PriceTable.load("")
        for cache in (self._agents, self._projects, self._tariffs):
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

    def price(self, call: Call) -> int | None:
        if call.picodollars is not None:
            return call.picodollars
        key = (call.time // QUARTER_HOUR, call.model, call.provider, call.tier, call.regional)
        try:
            tariff = self._tariffs[key]
        except KeyError:
            if len(self._tariffs) > _MOST_TARIFFS:
                self._tariffs.clear()
            tariff = self._tariffs[key] = self.table.tariff(call)
        return tariff.cost(call) if tariff else None
