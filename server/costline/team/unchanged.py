"""The whole of a sync that has nothing to send."""

from costline.team.database import Connection, transaction
from costline.team.glance import Glance


def note_sync_if_unchanged(connection: Connection, glance: Glance) -> bool:
    """False, and nothing has changed, unless the database has the ledger just as it is."""
    query = """
        UPDATE costline.ledgers SET synced = now()
        WHERE role = current_user AND mark = ANY(%s::bigint[]) AND state = md5(%s || mark)::uuid AND NOT EXISTS (
            SELECT FROM costline.chat_groups WHERE ledger = ledgers.id AND starts_with(version, 'outdated')
        )"""
    with transaction(connection):
        return connection.execute(query, [glance.marks, glance.state]).rowcount > 0
