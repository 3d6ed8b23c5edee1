"""However a large first read is shared among processes, the figures are those of one process."""

import json
import signal
import sys
import time

import psutil
import pytest

from costline.ingest import parallel_read, session_set, worker_process
from costline.ingest.source_reading import SourceReading
from tests.queries.asking import output
from tests.support.homes import AGENTS, totals
from tests.support.looking import report
from tests.support.recordings import totals_faults


@pytest.fixture
def chats(home, monkeypatch):
    """Nine chats, each a portion of its own, for three processes."""
    monkeypatch.setattr(session_set, "_WORTH_SHARING", 0)
    monkeypatch.setattr(parallel_read, "_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(parallel_read, "_SMALLEST_PORTION", 1)
    monkeypatch.setattr(parallel_read, "_PART_IN_A_PORTION", 0)
    monkeypatch.setattr(parallel_read, "_processors", lambda: 3)
    return [kind(home).start().fill(200_000) for kind in AGENTS.values() for _ in range(3)]


@pytest.fixture
def read_here(monkeypatch):
    """The readings made by this process, which waits in each until the workers have taken every other portion."""
    readings, queues = [], []
    divide, read = parallel_read._divide, SourceReading.read

    def divide_and_note(*arguments):
        queues.append(divide(*arguments))
        return queues[-1]

    def read_slowly(reading, displace, **options):
        deadline = time.monotonic() + 60
        while any(queues) and time.monotonic() < deadline:
            time.sleep(0.005)
        readings.append(reading)
        return read(reading, displace, **options)

    monkeypatch.setattr(parallel_read, "_divide", divide_and_note)
    monkeypatch.setattr(SourceReading, "read", read_slowly)
    return readings


def test_workers_take_what_a_slow_caller_has_not_reached(chats, read_here):
    assert totals_faults(report()["total"], totals(chats)) == []
    assert len(read_here) <= 1


def test_workers_go_on_from_the_ledger_and_keep_calls_that_a_file_has_lost(chats, read_here):
    report()
    read_here.clear()
    for chat in chats[::2]:
        chat.add_call()
    for chat in chats[1::2]:
        chat.path.write_bytes(chat.path.read_bytes()[:100_000].rpartition(b"\n")[0] + b"\n")

    assert totals_faults(report()["total"], totals(chats)) == []
    assert len(read_here) <= len(AGENTS)


def test_the_caller_reads_the_portion_of_a_worker_that_fails(chats, read_here, monkeypatch):
    # The caller and a worker get one portion each.
    monkeypatch.setattr(parallel_read, "_SMALLEST_PORTION", sum(chat.path.stat().st_size for chat in chats))
    monkeypatch.setattr(parallel_read.worker, "encode_assignment", lambda sessions: b"no assignment\n")

    assert totals_faults(report()["total"], totals(chats)) == []
    assert len(read_here) == len(chats)


def test_no_worker_outlives_the_read(chats):
    before = set(psutil.Process().children())

    assert totals_faults(report()["total"], totals(chats)) == []
    assert set(psutil.Process().children()) <= before


def test_a_command_shares_a_large_scan_and_leaves_its_own_output_alone(home):
    chats = [kind(home).start() for kind in AGENTS.values() for _ in range(2)]
    for chat in chats:
        for _ in range(12):
            chat.add_prompt("x" * 1_000_000).add_call()

    assert totals_faults(json.loads(output(home, "report", "--json"))["total"], totals(chats)) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Workers are forked only on Linux.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_can_be_stopped_under_a_launcher_that_ignores_the_end_of_children(home):
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # A program inherits this from whatever started it.
    try:
        children = set(psutil.Process().children())
        process = worker_process._forked_if_on_linux()
        with process.requests, process.assignments:
            assert process.requests.read(1) == b"?"
            process.kill()
        assert set(psutil.Process().children()) <= children
    finally:
        signal.signal(signal.SIGCHLD, before)
