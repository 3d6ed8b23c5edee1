"""Reads the files that pi-subagents keeps about a run, beside the child's own session."""

from msgspec.json import Decoder

from costline.agents.decoding import LATEST, Name, Shape, Time, milliseconds
from costline.agents.pi.children import Result, link_to, summary_of
from costline.agents.pi.names import artifact_link
from costline.agents.pi.shapes import Message, reply_of, tool_of
from costline.agents.reader import Batch, Reader
from costline.model.facts import Facts


class Record(Shape, rename="camel"):
    record_type: str = ""
    timestamp: Time | None = None
    message: Message | None = None


class TranscriptReader(Reader[Record]):
    decoder = Decoder(Record)

    last_message: int = 0
    replies: int = 0

    @classmethod
    def start(cls, path: str, facts: Facts) -> "TranscriptReader":
        facts.id = artifact_link(path).key
        return cls()

    def bills(self, entry: Record) -> bool:
        return entry.record_type == "message"

    def take(self, entry: Record, line: bytes, position: int, out: Batch) -> None:
        if entry.record_type != "message" or entry.message is None:
            return
        time = milliseconds(entry.timestamp)
        out.facts.started = out.facts.started or time
        if entry.message.role == "assistant":
            self.replies += 1
            if call := reply_of(entry.message, f"{out.facts.id}:{self.replies}", time, self.last_message):
                out.rows.append(call)
                if self.replies == 1 or not call.tools:
                    out.relink = True  # At the end of a run, the linker compares its total with the summaries.
        elif entry.message.role == "toolResult":
            out.rows.append(tool_of(entry.message, time))
        self.last_message = time


class Meta(Result):
    parent_session_id: Name | None = None
    model_attempts: list[Result] = []
    timestamp: int = 0


class MetaReader(Reader[Meta]):
    decoder = Decoder(Meta)

    key: str = ""

    @classmethod
    def start(cls, path: str, facts: Facts) -> "MetaReader":
        return cls(artifact_link(path).key)

    def take(self, entry: Meta, line: bytes, position: int, out: Batch) -> None:
        time = entry.timestamp if 0 < entry.timestamp < LATEST else 0
        facts = out.facts
        facts.id, facts.parent = self.key, entry.parent_session_id
        facts.role, facts.started = entry.agent, time
        # Old background runs have usage only for each model that they tried.
        attempts: list[Result] = [entry] if entry.usage else entry.model_attempts
        for number, attempt in enumerate(attempts):
            if call := summary_of(attempt.usage, f"{self.key}:total{number}", time, attempt.model):
                out.rows.append(call)


class Status(Shape, rename="camel"):
    run_id: Name = ""
    mode: str = ""
    steps: list[Result] = []


class StatusReader(Reader[Status]):
    decoder = Decoder(Status)

    def take(self, entry: Status, line: bytes, position: int, out: Batch) -> None:
        out.facts.id = entry.run_id
        for index, step in enumerate(entry.steps):
            if step.run_id or entry.mode != "workflow":
                link = link_to(step, entry.run_id, index)
                link.started = False  # A planned step has its file name before it runs.
                out.link(link)
