import pytest

from tests.team.members import Member
from tests.team.postgres import running_server


@pytest.fixture(scope="session")
def server():
    with running_server("fsync=off") as server:
        yield server


@pytest.fixture
def database(server):
    """The name of an empty one. Making a new one for each test would be slow."""
    with server.connect() as connection:
        connection.execute("DROP SCHEMA IF EXISTS costline CASCADE")
    return "postgres"


@pytest.fixture
def sql(server, database):
    with server.connect(database) as connection:
        yield connection


@pytest.fixture
def dollars_by_person(sql):
    """From the documented view."""
    return lambda: dict(sql.execute("SELECT person, sum(usd) FROM costline.calls GROUP BY 1"))


@pytest.fixture
def member(server, database, tmp_path):
    def make(person, machine="laptop", role="postgres"):
        return Member(tmp_path.resolve() / f"{person}-{machine}", server.url(database, role), person, machine)

    return make
