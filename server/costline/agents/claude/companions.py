"""Reads the files beside Claude Code's transcripts: a subagent's description, and the record of compactions."""

from typing import Any

from msgspec import field
from msgspec.json import Decoder

from costline.agents.claude import names
from costline.agents.claude.usage import Usage, empty_call, set_usage
from costline.agents.decoding import Name, Shape, Time, milliseconds, words_in
from costline.agents.reader import Batch, Reader, remember
from costline.model.facts import MAIN, Facts


class Meta(Shape, rename="camel"):
    agent_type: Name | None = None
    parent_agent_id: Name | None = None
    tool_use_id: Name | None = None


class MetaReader(Reader[Meta]):
    decoder = Decoder(Meta)

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        return words_in(entry.get("description"))

    def take(self, entry: Meta, line: bytes, position: int, out: Batch) -> None:
        facts = out.facts
        facts.role, facts.title = entry.agent_type, position
        facts.parent = entry.parent_agent_id or entry.tool_use_id


class Run(Shape, rename="camel"):
    agent_id: Name | None = None


class Origin(Shape):
    runs: list[Run] = []


class Sent(Shape):
    model: Name = "unknown"
    origin: Origin = field(default_factory=Origin, name="from")


class Came(Shape, rename="camel"):
    request_id: Name | None = None
    usage: Usage | None = None


class Attachment(Shape):
    type: str = ""
    source: str = "compact"
    sent: Sent | None = None
    came: Came | None = None


class RecordLine(Shape, rename="camel"):
    parent_uuid: Name | None = None
    uuid: Name = ""
    timestamp: Time | None = None
    session_id: Name | None = None
    git_branch: Name | None = None
    attachment: Attachment | None = None


class RecordReader(Reader[RecordLine]):
    """Each call goes to the stream of the subagent that made it, or to the main one if the chat did."""

    decoder = Decoder(RecordLine)

    session: str | None = None
    # The model and the stream, by recent uuid.
    requests: dict[str, tuple[str, str]] = {}

    @classmethod
    def start(cls, path: str, facts: Facts) -> "RecordReader":
        return cls(names.session_id(path))

    def bills(self, entry: RecordLine) -> bool:
        return True

    def take(self, entry: RecordLine, line: bytes, position: int, out: Batch) -> None:
        out.facts.id = self.session = self.session or entry.session_id
        model, stream = self.requests.get(entry.parent_uuid or "", ("unknown", MAIN))
        attachment = entry.attachment if entry.attachment and entry.attachment.type == "model_call" else Attachment()
        if sent := attachment.sent:
            agents = (run.agent_id for run in sent.origin.runs if run.agent_id and run.agent_id != "model-calls")
            model, stream = sent.model, next(agents, MAIN)
        remember(self.requests, entry.uuid, (model, stream))
        came = attachment.came
        if came and came.usage and came.usage.tokens and entry.session_id in (None, self.session):
            call = empty_call(came.request_id or entry.uuid, milliseconds(entry.timestamp), model, entry.git_branch)
            call.kind = "compaction" if "compact" in attachment.source else "side"
            set_usage(call, came.usage)
            out.stream(stream).append(call)
