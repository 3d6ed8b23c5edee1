"""What is known about one source. These shapes are stored in the ledger, and outlive the source and its reader.

`Facts` is stored by field name, so a renamed field would lose its value. The rest are stored as arrays, so a new
field goes last and needs a default.
"""

from msgspec import Struct

from costline.model.repository import Repository
from costline.model.sums import Sums

MAIN = ""  # The stream of a file's own session. Other streams are sessions that it speaks for.


class SessionHeader(Struct, array_like=True, gc=False):
    """What a file's opening lines say: enough to decide whether to read the rest."""

    id: str
    parent: str | None
    cwd: str | None
    forked_from: str | None = None


class Link(Struct, array_like=True, gc=False):
    """A child that a file mentions."""

    run: str
    index: int
    name: str | None = None
    file: str | None = None  # The child's own session file.
    status: str | None = None  # A file that will say more about the run.
    artifacts: str | None = None  # The folder that holds copies of its replies.
    via: str | None = None  # For a grandchild, the key of the link to its parent.
    started: bool = True  # False if this may be no session at all, only a container of runs.
    tokens: int = 0  # About how many it used, where that is reported without their kinds.

    @property
    def key(self) -> str:
        return f"{self.run}:{self.index}"


class PlanReading(Struct, array_like=True, gc=False):
    """The level of one plan window, as reported."""

    limit: str | None  # None for the account's main limit.
    minutes: int
    percent: float
    resets_at: int | None
    observed_at: int
    trail: tuple[tuple[int, float], ...] = ()  # A few earlier times and levels of the same window, oldest first.


class Facts(Struct, omit_defaults=True, gc=False):
    """A reader's findings about a file's place among others. Only that agent's linker interprets them."""

    id: str | None = None
    parent: str | None = None
    cwd: str | None = None
    started: int = 0
    role: str | None = None  # The kind of subagent, as the agent names it.
    title: int | None = None  # The position of the record that holds it.
    source: str | None = None  # Names a session whose calls this file may repeat without marking them.
    base: tuple[str, int] | None = None  # The file whose history this one continues, and where that ends.
    marks: tuple[str, ...] = ()  # Ids by which other files refer to this one.
    links: dict[str, Link] | None = None
    readings: dict[str, list[PlanReading]] | None = None
    branch: str | None = None  # The git branch at the session's start, for calls that name none.
    remote: str | None = None  # The repository's remote as the session recorded it, through `public_remote`.
    forked_from: str | None = None  # The id of the session that this is a fork of, where that is not `parent`.
    origins: tuple[str, ...] = ()  # Name the start of its history. A fork has some in common with its source.
    lacks_header: bool = False  # The file's start is lost, and its id was taken from its name.
    shortfall: str | None = None  # Why its figures are too low at present, to follow "The chat".
    lacks_tool_results: bool = False  # Some of its rows were made in outline.

    def header(self) -> SessionHeader | None:
        return SessionHeader(self.id, self.parent, self.cwd, self.forked_from) if self.id else None


class SessionFile(Struct, array_like=True, gc=False):
    """All that a linker sees of one source."""

    facts: Facts
    sums: dict[str, Sums]  # By stream.
    skipped: int = 0  # Records that could not be read, or not in full.
    first_skipped: int = 0  # A line number.
    born: int = 0  # Nanoseconds; set only where it tells a copy from its original.
    repository: Repository | None = None  # From git's files, while the folder existed.
    lost_calls: int = 0  # Calls that damage to the ledger took, and that the source no longer holds.
    # The rest describe the present, and are blank in the ledger.
    path: str = ""  # The source's name: a file's path, or `<database>#<id>`.
    gone: bool = False
    problem: str | None = None  # Why it cannot be read now.

    def calls(self, stream: str = MAIN) -> int:
        return self.sums[stream].total.calls if stream in self.sums else 0
