"""Requests to a running server."""

from contextlib import ExitStack
from functools import partial

from tests.bench import checks
from tests.bench.client import Server
from tests.bench.table import megabytes, row
from tests.bench.timing import medians
from tests.support.homes import AGENTS

_BREAKDOWN_PAUSE = 0.3  # Seconds. The server sends at most four breakdowns a second.
_FEW_CALLS, _A_SCREENFUL = 100, 250


def _allows(gate, chat):
    assert gate["allow"], gate


def _acknowledges(result, chat):
    assert result is None, result


_CHAT_REQUESTS = {
    "status": ({}, checks.summary),
    "cost": ({}, checks.summary),
    "trends": ({}, checks.trends),
    "page": ({}, checks.shows_cost),
    "hint": ({"contextWindow": 200_000}, _acknowledges),
    "budget": ({"cap": "100000"}, checks.shows_cost),
    "gate": ({}, _allows),
}
_HOME_REQUESTS = {
    "report": ({"by": "daily"}, checks.report),
    "sessions": ({}, checks.sessions),
    "export": ({}, checks.export),
    "doctor": ({}, checks.doctor),
    "prices": ({}, checks.prices),
    "settings": ({}, lambda result, _: result["pi"]),
    "windows": ({"agent": "claude", "windows": [{"minutes": 300, "percent": 40}]}, _acknowledges),
}


def _ask(server, name, params, check, subject):
    result, seconds = server.request(f"costline/{name}", params)
    check(result, subject)
    return seconds


def _resubscribe(server, chat):
    params = {"target": {"file": str(chat.path)}, "topics": ["status"]}
    result, seconds = server.request("costline/subscribe", params)
    server.wait(lambda: (result["subscription"], "status") in server.latest)
    server.catch_up(result["subscription"], chat)
    return seconds + server.unsubscribe(result["subscription"])


def requests(bench):
    """each request and notification, in the small and the large home"""
    sizes = bench.sizes
    homes = [bench.mixed(size) for size in (sizes.large_home, sizes.small_home)]
    large, small = (f"{megabytes(size)} home" for size in (sizes.large_home, sizes.small_home))

    def compare(work, rounds, contenders):
        times, half = medians(rounds, *contenders), len(contenders) // 2
        row(f"{work}, {large}", times[:half], versus=(small, times[half:]))

    with ExitStack() as stack:
        servers = [(stack.enter_context(Server(home.path)), home) for home in homes]
        chats = [(server, home.ordinary(agent)) for server, home in servers for agent in AGENTS]
        compare("`subscribe` and `unsubscribe`", sizes.rounds, [partial(_resubscribe, *each) for each in chats])
        followed = [(server, server.subscribe(chat), chat) for server, chat in chats]
        for topic, pause in (("status", 0.01), ("trends", 0.01), ("breakdown", _BREAKDOWN_PAUSE)):
            appends = [partial(server.append, number, chat, topic, pause) for server, number, chat in followed]
            compare(f"append to {topic}", sizes.slow_rounds if topic == "breakdown" else sizes.rounds, appends)
        for name, (params, check) in _CHAT_REQUESTS.items():
            asks = [
                partial(_ask, server, name, {"subscription": number, **params}, check, chat)
                for server, number, chat in followed
            ]
            compare(f"`{name}`, ordinary chat", sizes.rounds, asks)
        for name, (params, check) in _HOME_REQUESTS.items():
            asks = [partial(_ask, server, name, params, check, home) for server, home in servers]
            compare(f"`{name}`", sizes.slow_rounds, asks)


def _move_cursor(server, subscription, chat, params, rng):
    cursor, step = rng.randrange(2, chat.spent["calls"] - 2), rng.choice((-1, 1))
    is_charts = params["view"] == "trends"
    move = {"cursor": cursor, "key": "left" if step < 0 else "right"} if is_charts else {"cursor": 0, "key": "down"}
    frame, seconds = server.request("costline/render", {"subscription": subscription, **params, **move})
    if is_charts:
        assert frame["cursor"] == cursor + step, frame["cursor"]
    elif params["view"] == "cost":
        checks.shows_cost(frame["lines"], chat)
    assert any(frame["lines"])
    return seconds


def render(bench):
    """a cursor move in a short and a long chat"""
    many = bench.sizes.drawn_calls
    chats = [bench.calls(agent, count) for count in (many, _A_SCREENFUL) for agent in AGENTS]
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(chat.home)) for chat in chats]
        followed = [(server, server.subscribe(chat), chat) for server, chat in zip(servers, chats, strict=True)]
        for view, width, height in (("trends", 100, 30), ("trends", 200, 60), ("cost", 100, 30), ("widget", 100, 1)):
            params = {"view": view, "width": width, "height": height}
            times = medians(
                bench.sizes.appends, *(partial(_move_cursor, *each, params, bench.rng) for each in followed)
            )
            row(f"`render` {view} at {width}x{height} after a key, {many:,} calls", times[:3], under=10)
            if view == "trends":
                row("the same", times[:3], versus=(f"{_A_SCREENFUL} calls, which fill the width", times[3:]))
