"""Replaces a damaged ledger by a new one that holds all that could be saved. The damaged file is kept beside it."""

import hashlib
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from costline.ledger import backup
from costline.ledger.checksums import is_sign_of_damage
from costline.ledger.format_1 import salvage_format_1
from costline.ledger.restore import restore
from costline.ledger.salvage import UNREADABLE, Salvage, salvage
from costline.ledger.schema import FORMAT, Repair, connect, create_tables, format_of, read_books, write_books
from costline.ledger.verify import verify
from costline.settings.atomic_write import replace_file

SET_ASIDE = ".corrupt-"  # After the ledger's name.

_PATIENCE = 20.0  # Seconds to wait for another process's repair.
_SIDE_FILES = ("-journal", "-wal", "-shm")


def repair(path: str) -> str | None:
    """Says what was done. None if the ledger proves sound, as it does after another process has repaired it."""
    with exclusively(path):
        with closing(connect(path, _PATIENCE)) as damaged:
            cause = _diagnose(damaged)
            if cause is None:
                return None
            # Before the lock is taken, since closing any descriptor of a file drops the process's locks on it.
            kept = _keep_copy(path)
            with suppress(*UNREADABLE):
                damaged.execute("BEGIN IMMEDIATE")  # No commit may slip in after the salvage and be left behind.
            done = _rebuild(path, _salvage(damaged), cause, kept)
            if os.name == "nt":
                damaged.close()  # Windows cannot replace an open file.
            _replace(path, kept)
        with closing(connect(path, _PATIENCE)) as repaired:
            backup.back_up(repaired, path)
    return describe(done, os.path.dirname(path))


def describe(done: Repair, folder: str) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(done.time / 1000))
    sentences = [
        f"The ledger was found damaged on {when} ({done.cause}).",
        f"It was rebuilt with {done.sources:,} sessions' files, {done.from_backup:,} of them from its backup.",
    ]
    if done.incomplete:
        sentences.append(f"{done.incomplete:,} lacked calls, which come back only if the files still exist.")
    if not done.all_accounted_for:
        sentences.append("Others may be lost, so totals that reach back before then are floors.")
    elif not done.incomplete:
        sentences.append("Nothing was lost.")
    if done.set_aside and os.path.exists(kept := os.path.join(folder, done.set_aside)):
        sentences.append(f"The damaged file is kept as {kept}.")
    return " ".join(sentences)


@contextmanager
def exclusively(path: str) -> Iterator[None]:
    """One process at a time. The lock is on a file of its own, as the ledger may be too damaged to hold one."""
    lock_file = path + ".lock"
    with suppress(FileNotFoundError):
        if os.path.getsize(lock_file):
            os.truncate(lock_file, 0)  # Nothing is ever written to it, so this is damage too.
    with closing(connect(lock_file, _PATIENCE)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _diagnose(connection: sqlite3.Connection) -> str | None:
    try:
        if format_of(connection) > FORMAT:
            return None
        connection.execute("BEGIN")
        with connection:
            verify(connection)
    except UNREADABLE as error:
        if not is_sign_of_damage(error):
            raise
        return str(error) if str(error).isascii() and str(error).isprintable() else "its schema cannot be read"
    return None


def _salvage(connection: sqlite3.Connection) -> Salvage:
    with suppress(*UNREADABLE):
        connection.execute("PRAGMA writable_schema = ON")  # With it, a bad table does not hide the others.
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'files'").fetchone():
            return salvage_format_1(connection)
        return salvage(connection)
    return Salvage()


def _draft_of(path: str) -> str:
    return path + ".rebuilt.tmp"


def _rebuild(path: str, found: Salvage, cause: str, kept: str | None) -> Repair:
    copy = Salvage()
    if os.path.exists(backup.path_of(path)):
        with closing(connect(backup.path_of(path), _PATIENCE)) as connection:
            copy = _salvage(connection)
    is_backup_complete = copy.knows_every_source and not backup.is_behind(path)
    with suppress(FileNotFoundError):
        os.remove(_draft_of(path))
    with closing(connect(_draft_of(path), patience=0)) as rebuilt:
        rebuilt.execute("PRAGMA journal_mode = OFF")  # A draft that is cut short is never used.
        rebuilt.execute("BEGIN")
        with rebuilt:
            create_tables(rebuilt)
            books = read_books(rebuilt)
            restored = restore(rebuilt, books, found, copy)
            done = Repair(
                time=int(time.time() * 1000),
                cause=cause,
                set_aside=kept and os.path.basename(kept),
                sources=restored.sources,
                from_backup=restored.from_backup,
                incomplete=restored.incomplete,
                all_accounted_for=found.knows_every_source or is_backup_complete,
            )
            earlier = found.books or copy.books
            books.repairs = [*(earlier.repairs if earlier else []), done]
            write_books(rebuilt, books)
    return done


def _keep_copy(path: str) -> str | None:
    """None for an empty file. It is named by its content, so a repair that fails again and again makes one copy."""
    if not os.path.getsize(path):
        return None
    with open(path, "rb") as file:
        kept = path + SET_ASIDE + hashlib.file_digest(file, "sha256").hexdigest()[:12]
    shutil.copy(path, kept)
    return kept


def _replace(path: str, kept: str | None) -> None:
    """The ledger's name always stands for a whole file, so a kill here loses nothing."""
    for ending in _SIDE_FILES:
        with suppress(FileNotFoundError):
            if kept:
                os.rename(path + ending, kept + ending)
            else:
                os.remove(path + ending)
    replace_file(_draft_of(path), path)
