"""Releases up to 0.38 keep a chat as one JSON document, which they write anew at every change."""

from collections.abc import Sequence

from msgspec import Raw

from costline.agents.decoding import Shape, parse
from costline.agents.gemini.chat import ChatReader, Message, note_summary
from costline.agents.reader import Batch
from costline.model.facts import Facts
from costline.sources.document import JsonDocument
from costline.sources.source import Block


class Document(Shape):
    messages: list[Raw] = []
    summary: str | None = None


def _document(data: bytes) -> Document:
    return parse(data, Document) or Document()


class ChatDocument(JsonDocument):
    """A message's position is its number in the document, from 1."""

    def records_at(self, positions: Sequence[int]) -> list[bytes]:
        messages = dict(enumerate(_document(super().records_at([0])[0]).messages, start=1))
        return [bytes(messages.get(position, b"")) for position in positions]


class DocumentReader(ChatReader):
    def feed(self, block: Block, facts: Facts, in_outline: bool = False) -> Batch:
        """As if the document were a header line and then a line for each message."""
        records, positions = list(block.records), list(block.positions)
        document = _document(records[0]) if positions == [0] else Document()
        if document.messages:
            records += map(bytes, document.messages)
            positions = list(range(len(records)))
        out = super().feed(Block(records, positions, block.size, block.checkpoint), facts, in_outline)
        self.confirm_prompt(out)
        if document.summary:
            note_summary(out)
        if out.damaged:
            out.damaged = {0}
        return out

    def take_message(self, message: Message, position: int, out: Batch) -> None:
        super().take_message(message, position, out)
        # The summary is not written. Only the empty notice that the screen showed for it is.
        if message.type == "info" and bytes(message.content) == b'""':
            self.add_compression(out)
