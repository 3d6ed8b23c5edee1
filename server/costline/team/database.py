"""Connects to the team's database, keeps its schema current, and puts its faults into words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from costline.model.errors import UserError
from costline.settings.config import TeamSettings
from costline.settings.paths import config_file

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise UserError(
        "a team's database needs psycopg: install costline again with its `team` extra, as 'costline[team]'"
    ) from None

Connection = psycopg.Connection[tuple[Any, ...]]

SCHEMA_VERSION = 2  # `migrations/N.sql` leads from version N - 1 to N.

_MIGRATIONS = Path(__file__).with_name("migrations")
_SCHEMA_LOCK = int.from_bytes(b"costline")  # An advisory lock. A migration holds it alone, and syncs share it.

# Unless told otherwise, libpq waits for minutes on a network that has gone silent.
_CONNECTION_DEFAULTS = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "4"),
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
    "fallback_application_name": "costline",
    "client_encoding": "UTF8",
}

_TRANSACTION_SETTINGS = """
    SET LOCAL lock_timeout = '2min';
    SET LOCAL jit = off;
    SET LOCAL work_mem = '64MB'
"""


@contextmanager
def connected(settings: TeamSettings) -> Iterator[Connection]:
    """Any fault of the database, within the block too, becomes a UserError that holds no password."""
    parameters = _CONNECTION_DEFAULTS | _parsed(settings)
    try:
        # Prepared statements would gain nothing, and some connection pools refuse them.
        connection = psycopg.connect(psycopg.conninfo.make_conninfo(**parameters), prepare_threshold=None)
    except (psycopg.Error, UnicodeError) as error:
        raise UserError(f"cannot connect to the team's database: {_first_line(error)}") from None
    try:
        connection.autocommit = True
        yield connection
    except psycopg.errors.InsufficientPrivilege as error:
        raise UserError(
            f"the team's database refused: {_first_line(error)}. Its owner must run `costline sync --setup` with this "
            "release, and give your role the grants in docs/team.md"
        ) from None
    except psycopg.Error as error:
        what = "the connection to the team's database was lost" if connection.broken else "the team's database failed"
        raise UserError(f"{what}: {_first_line(error)}. It is safe to run the command again") from None
    finally:
        connection.close()


def _parsed(settings: TeamSettings) -> dict[str, str]:
    if not settings.database:
        raise UserError(f'no team is set up: add database = "postgresql://HOST/NAME" under [team] in {config_file()}')
    # libpq's own complaint would quote the text, and so the password.
    malformed = UserError(
        f"{config_file()}: team.database: expected a URL such as postgresql://USER@HOST/NAME. "
        "In a password, write @ as %40, / as %2F and % as %25, or keep the password in ~/.pgpass"
    )
    try:
        parameters = {name: str(value) for name, value in conninfo_to_dict(settings.database.strip()).items()}
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    # After a bare @ or / in a password, the rest of it is taken for one of these, which messages do name.
    if any("@" in parameters.get(name, "") for name in ("host", "port", "dbname")):
        raise malformed
    if not parameters.get("port", "").replace(",", "").isdecimal() and "port" in parameters:
        raise malformed
    return parameters


def _first_line(error: Exception) -> str:
    return " ".join(str(error).partition("\n")[0].removeprefix("connection failed: ").split()).rstrip(".")


def schema_version(connection: Connection) -> int:
    """0 if there is no schema yet. Raises UserError for one that this release is too old to use."""
    # Unlike `to_regclass`, this sees a table that was made while the transaction waited for its lock.
    exists = "SELECT FROM pg_tables WHERE schemaname = 'costline' AND tablename = 'version'"
    if not connection.execute(exists).rowcount:
        return 0
    # Schema 1 has only the first column.
    [(needed, *later)] = connection.execute("TABLE costline.version")
    version = later[0] if later else needed
    if needed > SCHEMA_VERSION:
        raise UserError(
            f"the team's database has schema {version}, and this costline knows only up to {SCHEMA_VERSION}: "
            "upgrade costline"
        )
    return int(version)


def migrate(connection: Connection) -> None:
    """Create the schema or bring it up to date, in one transaction. Any number of machines can try at once."""
    if schema_version(connection) >= SCHEMA_VERSION:
        return
    with _locked(connection, "pg_advisory_xact_lock"):
        for version in range(schema_version(connection) + 1, SCHEMA_VERSION + 1):
            connection.execute((_MIGRATIONS / f"{version}.sql").read_bytes())
        connection.execute("UPDATE costline.version SET latest = greatest(latest, %s)", [SCHEMA_VERSION])


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """Within it the schema is one that this release can use, and stays so."""
    with _locked(connection, "pg_advisory_xact_lock_shared"):
        _require_current_schema(connection)
        yield


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    """For reading. All queries within it see the database as of one moment, whoever syncs meanwhile."""
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    with connection.transaction():
        # With parallel hashing, PostgreSQL 18 hashes a period's calls and not its few duplicates, at twice the time.
        connection.execute(f"{_TRANSACTION_SETTINGS}; SET LOCAL enable_parallel_hash = off")
        _require_current_schema(connection)
        yield


def _require_current_schema(connection: Connection) -> None:
    version = schema_version(connection)
    if version < SCHEMA_VERSION:
        state = "has an older schema" if version else "is empty"
        raise UserError(f"the team's database {state}: run `costline sync` first")


@contextmanager
def _locked(connection: Connection, lock_function: str) -> Iterator[None]:
    # Whatever the server's default, each statement must see what others committed while this one waited for a lock.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    with connection.transaction():
        # A laptop that is closed in mid-sync must not keep its locks from the others for long.
        idle_limit = "SET LOCAL idle_in_transaction_session_timeout = '30s'"
        connection.execute(f"{_TRANSACTION_SETTINGS}; {idle_limit}; SELECT {lock_function}({_SCHEMA_LOCK})")
        yield
