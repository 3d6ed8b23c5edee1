import re
from pathlib import Path

import psycopg
import pytest

from tests.team.postgres import PASSWORD

DOCUMENT = (Path(__file__).parents[2] / "docs/team.md").read_text()


def documented_sql(containing):
    [block] = [block for block in re.findall(r"```sql\n(.*?)```", DOCUMENT, re.DOTALL) if containing in block]
    return block


def test_under_the_documented_grants_a_member_changes_only_their_own_rows(
    member, server, database, sql, dollars_by_person
):
    sql.execute(f"CREATE ROLE lead LOGIN CREATEROLE PASSWORD '{PASSWORD}'; ALTER DATABASE {database} OWNER TO lead")
    with server.connect(database, "lead") as owner:
        member("lead", role="lead").run("sync", "--setup")
        owner.execute(documented_sql("GRANT"))
    for role, group in (("ana", "member"), ("bo", "member"), ("grafana", "reader")):
        sql.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}' IN ROLE costline_{group}")
    ana, bo, grafana = (member(name, role=name) for name in ("ana", "bo", "grafana"))
    shared = ana.chat(3)
    bo.copy(shared), bo.chat(30)
    ana.sync(), bo.sync()
    assert grafana.team_dollars("person") == {"ana": 3, "bo": 30}
    assert "grants in docs/team.md" in grafana.failure("sync")

    [(bos,)] = sql.execute("SELECT id FROM costline.ledgers WHERE role = 'bo'")
    with server.connect(database, "ana") as connection:
        connection.execute(documented_sql("date_trunc"))
        for statement in (
            f"DELETE FROM costline.held_calls WHERE ledger = {bos}",
            f"DELETE FROM costline.chat_groups WHERE ledger = {bos}",
            f"DELETE FROM costline.ledgers WHERE id = {bos}",
            f"UPDATE costline.ledgers SET role = 'ana' WHERE id = {bos}",
        ):
            assert connection.execute(statement).rowcount == 0, statement
        for statement in (
            f"INSERT INTO costline.held_calls SELECT * FROM costline.held_calls WHERE ledger = {bos}",
            "UPDATE costline.held_calls SET picodollars = 0",
            "UPDATE costline.ledgers SET role = 'bo'",
            "DELETE FROM costline.unmatched",
            "DELETE FROM costline.duplicates",
            "TRUNCATE costline.held_calls",
            "UPDATE costline.version SET number = 9",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)
        assert dollars_by_person() == {"ana": 3, "bo": 30}
        connection.execute(documented_sql("DELETE FROM").replace("old-laptop", "laptop"))
    assert dollars_by_person() == {"bo": 33}
