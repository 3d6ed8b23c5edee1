"""Why a session's figures may be too low."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from costline.ledger.schema import Books
from costline.model.facts import Facts, SessionFile
from costline.model.tree import Node
from costline.sources.files import NOT_A_FILE

if TYPE_CHECKING:
    from costline.ingest.session_set import SessionSet

FloorKind = Literal[
    "linker",  # The node's own `floor_reason`.
    "damaged file",
    "unrecorded",  # Requests that left no usage.
    "unattributed",  # The excess of the agent's own total, in picodollars.
    "ledger unreadable",
    "ledger repaired",
]

FOR_EVER = 2**62


class FloorReason(Struct, frozen=True):
    kind: FloorKind
    node: Node
    amount: int = 0
    what: str = ""  # For "unrecorded", the kind of request.
    file: SessionFile | None = None


def is_damaged(file: SessionFile) -> bool:
    return bool(file.skipped or file.lost_calls or (file.problem and file.problem != NOT_A_FILE))


def unplaced_files(sessions: "SessionSet", nodes: list[Node]) -> list[SessionFile]:
    """Session files that are too damaged to say whose they are."""
    damaged = [session.file for session in sessions.tracked.values() if is_damaged(session.file)]
    placed = {stream.file.path for node in nodes for stream in node.streams} if damaged else set()
    return [file for file in damaged if file.path not in placed and not sessions.agent.is_description(file.path)]


def undated_files(roots: list[Node]) -> list[SessionFile]:
    """The files of chats that are known by name alone. Nothing says in which period their calls are missing."""
    files = [root.main.file for root in roots if root.main and not root.started]
    return [file for file in files if is_damaged(file) and not any(sums.buckets for sums in file.sums.values())]


def unlisted_folders(sessions: "SessionSet") -> list[SessionFile]:
    """Each as a file that cannot be read."""
    unlisted = sessions.discovery.unlisted
    return [SessionFile(Facts(), {}, path=path, problem=reason) for path, reason in unlisted.items()]


def history_incomplete_before(books: Books | None) -> int:
    """The ledger may lack whole sources from before this time. 0 if it lacks none, and FOR_EVER if it is unreadable."""
    if books is None:
        return FOR_EVER
    return max((repair.time for repair in books.repairs if not repair.all_accounted_for), default=0)
