"""Works out what differs between this machine's ledger and the database's copy of it. It changes neither."""

from collections import deque
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct, field, json

from costline.model.mutable_struct import MutableStruct
from costline.runtime.jobs import Job
from costline.team.local import LocalLedger
from costline.team.names import chat_name, project_name


class SentGroup(NamedTuple):
    agent: str
    chats: list[str]


class Sent(Struct):
    """What the database holds of this ledger. A new one is what it holds before the first sync."""

    ledger: int | None = None
    mark: int | None = None
    place: str | None = None
    groups: dict[str, SentGroup] = {}  # By version.
    # Of the calls in the groups whose version the ledger no longer has, by id.
    digests: dict[str, int] = {}


class Changes(MutableStruct):
    calls: deque[bytes] = field(default_factory=deque)  # Still to be sent. Each is a `CallRow` as a JSON array.
    new_calls: int = 0
    revised_calls: int = 0
    removed_ids: list[str] = []
    new_groups: dict[str, SentGroup] = {}
    old_versions: list[str] = []
    removed_chats: list[str] = []

    @property
    def counts(self) -> tuple[int, int, int]:
        """Of the calls that are new, revised and removed."""
        return self.new_calls, self.revised_calls, len(self.removed_ids)


def find_changes(local: LocalLedger, sent: Sent, changes: Changes) -> Job[None]:
    """It fills in `changes`, whose calls can be sent as they come."""
    changes.old_versions = sorted(sent.groups.keys() - local.groups.keys())
    for version in local.groups.keys() - sent.groups.keys():
        changes.new_groups[version] = SentGroup(local.groups[version].agent, chats=[])
    seen: set[str] = set()
    if changes.new_groups:
        yield from _add_calls(changes, local, sent, seen)
    changes.removed_ids = sorted(sent.digests.keys() - seen)
    earlier = {chat for version in changes.old_versions for chat in sent.groups[version].chats}
    gone = earlier.difference(*(group.chats for group in changes.new_groups.values()))
    changes.removed_chats = sorted(gone.union(local.forgotten))


def _add_calls(changes: Changes, local: LocalLedger, sent: Sent, seen: set[str]) -> Job[None]:
    # A sync with nothing new does without this import and all that it brings.
    from costline.team.rows import rows_of_chat

    encode = json.Encoder().encode
    for version, tree in (yield from local.trees(changes.new_groups)):
        changes.new_groups[version].chats.append(chat_name(tree.root.id))
        for row in (yield from rows_of_chat(tree, project_name(local.projects, tree.cwd, tree.repository))):
            if row.id in seen:
                continue
            seen.add(row.id)
            call, sent_digest = encode(row), sent.digests.get(row.id)
            if sent_digest is None:
                changes.calls.append(call)
                changes.new_calls += 1
            elif sent_digest != crc32(call):
                changes.calls.append(call)
                changes.revised_calls += 1
