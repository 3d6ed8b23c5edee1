"""Chats and homes of extreme shapes."""

from functools import partial

from tests.bench import checks
from tests.bench.client import Server
from tests.bench.table import megabytes, row
from tests.bench.timing import costline, medians, peak_resident
from tests.bench.workloads import empty_ledger, tree_bytes
from tests.support.homes import AGENTS


def _status(chat, first):
    before = partial(empty_ledger, chat.home) if first else chat.add_call
    return costline(chat.home, "status", "--json", chat.path, check=partial(checks.summary, chat=chat), before=before)


def _follow(chat, rounds):
    """The latency of an append to the last session in the tree, and the server's peak memory."""
    with Server(chat.home) as server:
        [latency] = medians(rounds, partial(server.append, server.subscribe(chat), chat.tree()[-1]))
        return latency, peak_resident(server.process.pid)


def _measure(bench, name, chats):
    """Returns the seconds that each first read took for a byte, and each server's memory for a call."""
    reads = [_status(chat, first=True) for chat in chats]
    first = medians(bench.sizes.slow_rounds, *reads)
    row(f"{name}: first `status`", first)
    row("its peak memory", [read.peak_memory() for read in reads], "MiB")
    row("`status` after an append", medians(bench.sizes.slow_rounds, *(_status(chat, first=False) for chat in chats)))
    latencies, peaks = zip(*(_follow(chat, bench.sizes.rounds) for chat in chats), strict=True)
    row("append to status, all topics", latencies)
    row("server's peak memory", peaks, "MiB")
    by_byte = [seconds / tree_bytes(chat) for seconds, chat in zip(first, chats, strict=True)]
    return by_byte, [peak / chat.truth()["inclusive"]["calls"] for peak, chat in zip(peaks, chats, strict=True)]


def _large_chats(bench):
    sizes = bench.sizes
    large, giant = (f"{megabytes(size)} chat" for size in (sizes.large_chat, sizes.giant_chat))
    speed, memory = _measure(bench, large, [bench.chat(agent, sizes.large_chat) for agent in AGENTS])
    giant_speed, giant_memory = _measure(bench, giant, [bench.chat(agent, sizes.giant_chat) for agent in AGENTS])
    row(f"{giant}: first `status`, by size", giant_speed, "ms/MB", versus=(large, speed), within=1)
    row(f"{giant}: server's memory for each call", giant_memory, "kB", versus=(large, memory), within=1)

    calls = int(sizes.large_chat * 10)
    thin, fat = (
        [_follow(bench.calls(agent, calls, prompt_size, calls_per_prompt=1), 1)[1] for agent in AGENTS]
        for prompt_size in (80, 100_000)
    )
    work = f"server's peak memory, {calls:,} calls among {megabytes(sizes.large_chat)} of prompts"
    row(work, fat, "MiB", versus=("short prompts", thin), within=1.25)


def shapes(bench):
    """a giant chat, and a wide and a deep tree"""
    sizes = bench.sizes
    _large_chats(bench)
    _measure(bench, f"{sizes.subagents:,} subagents", [bench.tree(agent, sizes.subagents, False) for agent in AGENTS])
    _measure(bench, f"a tree {sizes.depth} deep", [bench.tree(agent, sizes.depth, True) for agent in AGENTS])
