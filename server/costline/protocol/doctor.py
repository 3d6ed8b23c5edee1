"""The result of costline/doctor."""

from costline.model.agent_name import AgentName
from costline.protocol.wire import Wire


class Root(Wire):
    agent: AgentName
    path: str
    exists: bool
    files: int


class LedgerState(Wire):
    path: str
    format: int
    bytes: int | None
    files: int
    gone: int  # Files that only the ledger still holds.
    backed_up: int | None  # When its backup was made.
    repairs: list[str]  # What happened each time that it was found damaged.


class Doctor(Wire):
    version: str
    roots: list[Root]
    chats: int
    skipped: list[str]
    unpriced: dict[str, int]  # Calls, by model.
    prices_date: str
    settings: list[str]  # The user's files that are in use.
    ledger: LedgerState
    clients: dict[str, str]  # The state of each client, in words.
    problems: list[str]
    text: str
