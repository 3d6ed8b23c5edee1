"""The totals that Qwen Code writes when it exits. They show how many requests a chat's own file lacks."""

from codecs import BOM_UTF8

from msgspec.json import Decoder

from costline.agents.decoding import DECODE_ERRORS, LATEST, Shape, Time, milliseconds, parse
from costline.sources.files import read_start, stamp_if_any
from costline.sources.source import LARGEST_RECORD, Stamp
from costline.sources.supplemented import Extra, SupplementState


class _Heading(Shape, rename="camel"):
    session_id: str
    timestamp: int


class _TimedLine(Shape):
    timestamp: Time | None = None


def time_of_line(line: bytes) -> int:
    """Of a chat's line. Only the place of a request among the totals matters."""
    timed = parse(line, _TimedLine) if b"qwen-code.api_" in line else None
    return milliseconds(timed.timestamp) if timed else 0


class TotalsFile:
    """One file for all chats, with a line for each exit."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._stamp: Stamp | None = None
        self._by_chat: dict[str, list[Extra]] = {}

    def of_chat(self, chat_id: str) -> list[Extra]:
        stamp = stamp_if_any(self._path)
        if stamp != self._stamp:
            self._stamp, self._by_chat = stamp, _by_chat(read_start(self._path, LARGEST_RECORD))
        return self._by_chat.get(chat_id, [])


def _by_chat(content: bytes) -> dict[str, list[Extra]]:
    decode = Decoder(_Heading).decode
    found: dict[str, list[Extra]] = {}
    for line in content.removeprefix(BOM_UTF8).splitlines():
        try:
            total = decode(line)
        except DECODE_ERRORS:
            continue  # It is only a cross-check, and may be half written.
        if 0 < total.timestamp < LATEST:
            extra = Extra(number=total.timestamp, time=total.timestamp, record=b'{"exitTotal":%b}' % line)
            found.setdefault(total.session_id, []).append(extra)
    return {chat_id: sorted(extras) for chat_id, extras in found.items()}


class ChatTotals:
    """Those of one chat, as a supplement to its file."""

    def __init__(self, file: TotalsFile, chat_id: str) -> None:
        self._file, self._chat_id = file, chat_id

    def state(self) -> SupplementState:
        return self.read(after=0)[0]

    def read(self, after: int) -> tuple[SupplementState, list[Extra]]:
        totals = self._file.of_chat(self._chat_id)
        state = SupplementState(last_number=totals[-1].number if totals else 0)
        return state, [total for total in totals if total.number > after]

    def time_alone(self) -> int:
        return 0
