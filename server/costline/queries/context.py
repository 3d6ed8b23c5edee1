"""One session of a chat as somebody is looking at it: what all views are made from."""

from typing import TYPE_CHECKING

from costline.chats.chat import Chat
from costline.chats.tree import Tree
from costline.limits import agent_reports
from costline.limits.caps import Scope, caps
from costline.model.facts import PlanReading
from costline.model.spend import Spend
from costline.model.sums import LastReply
from costline.model.tree import Node, SessionStream
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.config import Settings

if TYPE_CHECKING:
    from costline.limits.period_spend import PeriodSpend
    from costline.model.history import History, Place


class SessionContext:
    def __init__(
        self,
        services: Services,
        chat: Chat | None,
        path: str | None = None,
        subagent: str | None = None,
        cwd: str | None = None,
    ) -> None:
        """It looks at the session with the id `subagent`, or else the one whose file is `path`.

        `cwd` is where to look for project settings until the chat says where it runs.
        """
        self.services, self.chat = services, chat
        self._path, self._subagent, self._cwd = path or (chat.seed if chat else ""), subagent, cwd
        self._found: tuple[Tree | None, Node | None] = None, None
        self._shares: PeriodSpend | None = None
        self._tip: tuple[str, int] | None = None
        self.sighting = agent_reports.AgentReport()
        self.windows: dict[str | None, int] = {}  # Hinted, by model. None stands for a chat with no call yet.
        self.effort: str | None = None  # Hinted.
        self.told: list[PlanReading] = []  # Plan windows to show if they could not be saved.

    @property
    def tree(self) -> Tree | None:
        return self.chat.tree if self.chat and self.node else None

    @property
    def node(self) -> Node | None:
        tree = self.chat.tree if self.chat else None
        if self.chat and tree and self._found[0] is not tree:
            if self._subagent:
                self._found = tree, next((node for node in tree.nodes if node.id == self._subagent), None)
            else:
                self._found = tree, self.chat.node_at(self._path)
        return self._found[1] if tree else None

    @property
    def cwd(self) -> str | None:
        return (self.tree.cwd if self.tree else None) or self._cwd

    def prepare(self, seconds: float | None = None) -> Job[None]:
        """Gather what a status needs beyond the chat's own files. `seconds` limits the search for today's total."""
        self.settings: Settings = self.services.settings(self.cwd)
        names = self.chat.names if self.chat else []
        self.caps = caps(self.services, names, self.cwd)
        is_chat = names and (self.tree is None or self.node is self.tree.root)
        self.sighting = agent_reports.sighting(self.services, names[0]) if names else agent_reports.AgentReport()
        self.sighting.window = self.sighting.window if is_chat else None
        agent_windows = self.tree.files.agent.refresh_windows() if self.tree else None
        self.window_sources = self.sighting.windows, agent_windows, self.services.table
        if "today" in self.settings.status.segments or any(cap.scope == "day" for cap in self.caps):
            from costline.limits.period_spend import shares

            self._shares = yield from shares(self.services, self._shares, seconds)

    def spent(self, scope: Scope) -> Spend:
        """What a cap is held against: the whole chat's spend, whichever session is in focus, or the day's."""
        tree = self.chat.tree if self.chat else None
        if scope == "chat":
            return tree.figures()[tree.root.id].inclusive if tree else Spend()
        from costline.limits.period_spend import spent_today

        return spent_today(self._shares, tree) if self._shares else Spend()

    def readings(self) -> list[PlanReading]:
        return (agent_reports.plan_readings(self.chat, self.sighting.metered) if self.chat else []) or self.told

    def history(self, part: SessionStream | None) -> "History | None":
        histories = self.tree.log(part).histories if self.tree and part else None
        return histories.get(part.stream) if histories and part else None

    def hint_tip(self, entry: str | None) -> None:
        history = self.history(self.node.main if self.node else None)
        self._tip = (entry, len(history.places)) if entry is not None and history else None

    def tip(self, history: "History") -> "Place":
        if self._tip and self._tip[1] == len(history.places):
            return history.place_of(self._tip[0])
        return history.tip

    def last_reply(self) -> LastReply | None:
        """The latest reply on the current branch."""
        if not (self.tree and self.node and self.node.main):
            return None
        history = self.history(self.node.main)
        return history.last_reply(self.tip(history)) if history else self.tree.sums(self.node.main).last_reply

    def current_window(self, last_reply: LastReply) -> int | None:
        """The window that the next call will have to fit, which differs just after a change of model."""
        return self.windows.get(last_reply.model) or self.sighting.window or self.window(last_reply)

    def window(self, last_reply: LastReply) -> int | None:
        """The context window of a reply: from the client, the file, the status line, or else the agent's models."""
        found = self.windows.get(last_reply.model) or last_reply.window or self.sighting.windows.get(last_reply.model)
        if found or not self.tree:
            return found
        return self.windows.get(None) or self.tree.files.agent.window(last_reply, self.services.table.window)
