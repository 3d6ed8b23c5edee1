"""One stream in full: its calls on their branches, the spend of each prompt, and its tool results."""

from collections.abc import Iterable
from sys import intern
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from costline.model.mutable_struct import MutableStruct
from costline.model.rows import Call, Compaction, Effort, EndOfKept, Jump, PossibleRepeat, Prompt, Row, Tool
from costline.model.spend import Spend, spend_of, total
from costline.model.sums import LastReply, Price, last_reply_of, supersedes

# Which of a source's rows were made in outline. "kept" means those that remain from its earlier content.
OutlinedRows = Literal["none", "kept", "all"]


class Place(Struct, frozen=True, gc=False):
    """What holds at one entry, along the branch that leads to it."""

    step: int = -1
    prompt: int = 0
    effort: str | None = None
    compacted: bool = False


class Step(MutableStruct):
    """One call, and the place on its branch from which it was made."""

    call: Call
    cost: int | None
    after: Place
    ended: int  # Its last tool result, if it has any.
    parts: tuple[int, ...] = ()  # Steps billed as part of this one.
    is_outline: bool = False  # Its tools' results were passed over, so its start and end are not known.

    @property
    def duration_ms(self) -> int | None:
        return self.ended - self.call.began if 0 < self.call.began <= self.ended and not self.is_outline else None

    @property
    def spend(self) -> Spend:
        return spend_of((self.call,), (self.cost,))


class Turn(Struct, gc=False):
    """A prompt and what the stream itself spent on it."""

    prompt: Prompt | None
    spend: Spend


class ToolCount(MutableStruct):
    finished: int = 0
    failed: int = 0
    denied: int = 0
    doubtful: int = 0  # Failures that may have been denials.
    size: int = 0
    sized: int = 0

    def add(self, other: "ToolCount") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))


class History:
    """Every call of a stream once, as last revised, with the branches that rewinds and forks made among them.

    It only grows. Steps keep their indexes, and `tip` is the end of the branch that was written last.
    """

    def __init__(self, price: Price, outlined: OutlinedRows = "none") -> None:
        self.steps: list[Step] = []
        self.turns = [Turn(None, Spend())]  # Turn 0 holds calls before the first prompt.
        self.tools: dict[str, ToolCount] = {}
        self.places: dict[str, Place] = {}
        self.tip = Place()
        self.version = 0
        self.revised: list[int] = []  # Steps that changed when they were no longer the last.
        self._by_key: dict[str, int] = {}
        self._price = price
        self._is_in_repeat = False
        self._outlined = outlined

    def add(self, rows: Iterable[Row]) -> None:
        self.version += 1
        for row in rows:
            if self._is_in_repeat:
                self._add_repeated(row)
            elif type(row) is str:
                self.places[row] = self.tip
            elif type(row) is Call:
                self._add_call(row)
            elif type(row) is Tool:
                self._add_tool(row)
            elif type(row) is Prompt:
                self.tip = replace(self.tip, prompt=len(self.turns))
                self.turns.append(Turn(row, Spend()))
            elif type(row) is Jump:
                # An unknown entry was most likely on a skipped line, just before this one.
                self.tip = Place() if row.to is None else self.places.get(row.to, self.tip)
            elif type(row) is Compaction:
                self.tip = replace(self.tip, compacted=True)
            elif type(row) is Effort:
                self.tip = replace(self.tip, effort=row.level)
            elif type(row) is PossibleRepeat:
                self._is_in_repeat = row.entry in self.places
            elif type(row) is EndOfKept and self._outlined == "kept":
                for step in self.steps:
                    step.is_outline = True

    def _add_repeated(self, row: Row) -> None:
        """An entry that is written again adds nothing but better counts, and what follows goes on from its place."""
        if type(row) is Call:
            index = self._by_key.get(row.key)
            if index is None or row.tokens > self.steps[index].call.tokens:
                self._add_call(row)
        elif type(row) is str:
            self.tip, self._is_in_repeat = self.places.get(row, self.tip), False

    def _add_call(self, call: Call) -> None:
        # Decoding gives every row its own copy of these few strings.
        call.model = intern(call.model)
        call.effort = call.effort and intern(call.effort)
        call.provider = call.provider and intern(call.provider)
        index = self._by_key.setdefault(call.key, len(self.steps))
        if index < len(self.steps):
            step = self.steps[index]
            is_copy_of_own_call = call.inherited and not step.call.inherited
            if is_copy_of_own_call or not supersedes(call, step.call):
                return
            self._add_to_turn(step, Spend().minus(step.spend))
            step.call, step.cost, step.ended = call, self._price(call), max(step.ended, call.time)
            self._note_revised(step.after.step if call.kind == "part" else index)
        else:
            tip = self.tip
            step = Step(call, self._price(call), after=tip, ended=call.time, is_outline=self._outlined == "all")
            self.steps.append(step)
            if call.kind == "reply":
                self.tip = Place(index, tip.prompt, tip.effort)
            elif call.kind == "part" and tip.step >= 0:
                self.steps[tip.step].parts += (index,)
                self._note_revised(tip.step)
        self._add_to_turn(step, step.spend)

    def _add_to_turn(self, step: Step, spend: Spend) -> None:
        if not step.call.inherited:
            self.turns[step.after.prompt].spend.add(spend)

    def _note_revised(self, index: int) -> None:
        if index < len(self.steps) - 1:
            self.revised.append(max(index, 0))

    def _add_tool(self, tool: Tool) -> None:
        inherited = tool.inherited
        if self.tip.step >= 0:
            step = self.steps[self.tip.step]
            inherited = inherited or step.call.inherited
            if step.call.tools and step.after.prompt == self.tip.prompt and tool.time > step.ended:
                step.ended = tool.time
                self._note_revised(self.tip.step)
        # An outline has only the results of a few tools, whose counts would mislead.
        if inherited or self._outlined == "all":
            return
        count = self.tools.get(tool.name)
        if count is None:
            count = self.tools[tool.name] = ToolCount()
        count.finished += 1
        if tool.outcome != "ok":
            count.failed += tool.outcome in ("failed", "failedOrDenied")
            count.denied += tool.outcome == "denied"
            count.doubtful += tool.outcome == "failedOrDenied"
        if tool.size is not None:
            count.size += tool.size
            count.sized += 1

    def place_of(self, entry: str) -> Place:
        """Readers may keep only the end of a long id. An empty one is the place before any entry."""
        if not entry:
            return Place()
        for start in range(len(entry)):
            if entry[start:] in self.places:
                return self.places[entry[start:]]
        return self.tip

    def last_reply(self, place: Place) -> LastReply | None:
        compacted = place.compacted
        while place.step >= 0:
            step = self.steps[place.step]
            if step.call.kind == "reply":
                last_reply = last_reply_of(step.call)
                last_reply.effort = last_reply.effort or step.after.effort
                last_reply.tokens = None if compacted else last_reply.tokens
                return last_reply
            place = step.after
        return None

    def place_before(self, end: int) -> Place:
        """For entries whose ids are their positions: the last place before position `end`."""
        earlier = [position for position in map(int, self.places) if position < end]
        return self.places[str(max(earlier))] if earlier else Place()

    def spend_of(self, step: Step) -> Spend:
        """With its parts."""
        if not step.parts:
            return step.spend
        return total([step.spend, *(self.steps[index].spend for index in step.parts)])
