"""The door to the queries: one session of a chat, with everything that is needed to answer questions about it."""

from typing import TYPE_CHECKING

from costline.chats.chat import Chat
from costline.chats.tree import Tree
from costline.limits import agent_reports
from costline.limits.caps import Cap, caps, variable_problem
from costline.model.caps import ADJECTIVES, Scope
from costline.model.facts import PlanReading
from costline.model.spend import Spend
from costline.model.sums import LastReply
from costline.model.tree import Node, SessionStream
from costline.queries.hints import ClientHints
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.config import Settings

if TYPE_CHECKING:
    from costline.limits.period_spend import PeriodName, PeriodSpend
    from costline.model.history import History


class SessionContext:
    """`update` is the only method that reads the disk. A query that is given a context reads only memory.

    Before the first update it is a valid context of no session.
    """

    def __init__(
        self,
        services: Services,
        chat: Chat | None,
        path: str | None = None,
        subagent: str | None = None,
        cwd: str | None = None,
        chat_id: str | None = None,
        has_period_caps: bool = True,
    ) -> None:
        """It is about the session with the id `subagent`, or else the one whose source is `path` or the chat's seed.

        `cwd` is where to look for project settings until the chat says where it runs. `chat_id` is for a chat
        that its agent has named and not yet stored, so that it can have a cap. Without `has_period_caps`, it
        has only the chat's own cap and never looks at other chats.
        """
        self.services, self.chat = services, chat
        self.hints = ClientHints()
        self.tree: Tree | None = None  # None unless it has the session.
        self.node: Node | None = None
        self.settings = Settings()
        self.caps: list[Cap] = []
        self.unenforced: list[str] = []  # Why nothing would stop the chat at those caps; with no chat, any agent.
        self.unseen: list[str] = []  # What the chat has spent that is in no record, as its hooks found.
        self._chat_id = chat_id
        self._has_period_caps = has_period_caps
        self.updates = 0  # It rises with each update, for whoever keeps results.
        self._path, self._subagent, self._cwd = path or (chat.seed if chat else ""), subagent, cwd
        self._own_problems: list[str] = []
        self._agent_report = agent_reports.AgentReport()
        self._plan_readings: list[PlanReading] = []
        self._agent_windows_version: object = None
        self._period_spend: PeriodSpend | None = None
        self._words_version: int | None = None

    def update(self, seconds: float | None = None) -> Job[None]:
        """Catch up with whatever the chat has been told of. `seconds` limits the search for other chats' spend.

        Raises UserError if the target proves to be no session file.
        """
        if self.chat:
            if self.hints.enforces_caps:
                self.chat.include_in_reports()
            yield from self.chat.update()
            self._find_session(self.chat)
            yield from self._load_words(self.chat)
            self._load_agent_report(self.chat)
        project = self.services.project_settings(self.cwd)
        self.settings = project.settings
        self._own_problems = [problem for problem in (project.problem, variable_problem()) if problem]
        caps_in_force = caps(self.services, self.chat_names, self.cwd)
        if self._has_period_caps:
            yield from self._load_period_spend(caps_in_force, seconds)
        else:
            caps_in_force = [cap for cap in caps_in_force if cap.scope == "chat"]
        self.caps = caps_in_force
        self._own_problems += [
            f"The file of the {ADJECTIVES[cap.scope]} cap is damaged; set the cap again."
            for cap in self.caps
            if cap.is_damaged
        ]
        self.unenforced = self._find_unenforced()
        self.updates += 1

    def for_subagent(self, node: Node) -> Job["SessionContext"]:
        """A context of another session of the same tree, as it is now. Use it before the next update, and only once."""
        from copy import copy

        other = copy(self)
        other.node, other.hints = node, ClientHints()
        other.hints.context_windows = self.hints.context_windows
        if self.chat and self.tree:
            yield from self.chat.previews.load_prompts(self.tree, node)
        return other

    def save(self) -> Job[None]:
        if self.chat:
            yield from save_chat(self.chat)

    def _find_session(self, chat: Chat) -> None:
        if chat.tree is self.tree and self.node:
            return
        if chat.tree and self._subagent:
            self.node = next((node for node in chat.tree.nodes if node.id == self._subagent), None)
        else:
            self.node = chat.node_at(self._path)
        self.tree = chat.tree if self.node else None

    def _load_words(self, chat: Chat) -> Job[None]:
        if self.tree and self.node:
            # An agent can keep a title outside the session, where it changes with no change to the chat.
            chat.previews.load_title(self.tree, self.node)
            if self._words_version != chat.version:
                yield from chat.previews.load_prompts(self.tree, self.node)
                self._words_version = chat.version

    def _load_agent_report(self, chat: Chat) -> None:
        self._agent_report = agent_reports.last_report(self.services, chat.names[0])
        self.unseen = self._agent_report.unseen
        if self.tree and self.node is not self.tree.root:
            self._agent_report.window = None  # It is the chat's, and a subagent can run another model.
        self._plan_readings = agent_reports.plan_readings(chat, self._agent_report.metered)
        self._agent_windows_version = self.tree.agent.load_context_windows() if self.tree else None

    def _load_period_spend(self, caps_in_force: list[Cap], seconds: float | None) -> Job[None]:
        periods: list[PeriodName] = [cap.scope for cap in caps_in_force if cap.scope != "chat"]
        shows_today = self.hints.shows_today or "today" in self.settings.status.segments
        if shows_today and "day" not in periods:
            periods.append("day")
        if periods:
            from costline.limits.period_spend import PeriodSpend

            self._period_spend = self._period_spend or PeriodSpend(self.services)
            yield from self._period_spend.update(periods, self.chat.tree if self.chat else None, seconds)

    def _find_unenforced(self) -> list[str]:
        if not self.caps or self.hints.enforces_caps:
            return []
        from costline.limits.enforcement import agents_in_use, why_unchecked, why_unenforced

        sessions = self.chat.sessions if self.chat else None
        causes = why_unenforced([sessions.agent] if sessions else agents_in_use(self.services), self.cwd)
        if causes or self.tree is None or self._agent_report.is_checked:
            return causes
        return why_unchecked(self.services, self.tree)

    @property
    def chat_names(self) -> list[str]:
        """What the chat's cap is filed under, best first. Empty if there is no chat."""
        if self.chat:
            return self.chat.names
        return [self._chat_id] if self._chat_id else []

    @property
    def cwd(self) -> str | None:
        return (self.tree.cwd if self.tree else None) or self._cwd

    @property
    def problems(self) -> list[str]:
        """What is wrong with the ledger, or with any settings that apply here."""
        return [*self._own_problems, *self.services.problems]

    @property
    def plan_readings(self) -> list[PlanReading]:
        return self._plan_readings or self.hints.plan_readings

    def title(self, node: Node) -> str | None:
        """Of the session itself, or with a detailed chat of any session in the tree."""
        return self.chat.previews.title(node) if self.chat else None

    def spent(self, scope: Scope) -> Spend:
        """What a cap is held against: the spend of the whole chat, whichever session this is, or of a period."""
        if scope != "chat":
            return self._period_spend.spent(scope) if self._period_spend else Spend()
        tree = self.chat.tree if self.chat else None
        return tree.figures()[tree.root.id].inclusive if tree else Spend()

    def history(self, stream: SessionStream | None) -> "History | None":
        """None unless the chat is detailed."""
        histories = self.tree.tracked(stream).histories if self.tree and stream else None
        return histories.get(stream.name) if histories and stream else None

    def last_reply(self) -> LastReply | None:
        """The latest reply on the current branch."""
        if not (self.tree and self.node and self.node.main):
            return None
        if history := self.history(self.node.main):
            return history.last_reply(self.hints.tip(history))
        return self.tree.sums(self.node.main).last_reply

    @property
    def context_windows_version(self) -> object:
        """It differs whenever `context_window` may give another answer."""
        hinted = dict(self.hints.context_windows)
        return hinted, self._agent_report.windows, self._agent_windows_version, self.services.table

    def next_context_window(self, reply: LastReply) -> int | None:
        """The window that the next call will have to fit, which differs just after a change of model."""
        return self.hints.context_windows.get(reply.model) or self._agent_report.window or self.context_window(reply)

    def context_window(self, reply: LastReply) -> int | None:
        """From the client, the session's record, the status line, or else the agent's models."""
        hinted = self.hints.context_windows
        found = hinted.get(reply.model) or reply.window or self._agent_report.windows.get(reply.model)
        if found or not self.tree:
            return found
        return hinted.get(None) or self.tree.agent.context_window(reply, self.services.table.window)


def save_chat(chat: Chat) -> Job[None]:
    """Put what was read in the ledger, and the chat's plan windows where other chats find them."""
    yield from chat.save()
    agent_reports.share_plan_readings(chat.services, [chat.tree] if chat.tree else [])
