"""Replays the sample through a real server, into the app or as a list of pushes."""

import asyncio
from pathlib import Path

from msgspec import Raw, json

from costline.protocol.chat import Breakdown, Status, Trends
from costline.protocol.overview import Overview
from costline.protocol.requests import ChatParams, SubscribeParams
from costline.render.terminal.overview import overview_report
from costline.render.terminal.printing import as_text
from costline.tui.client import Client
from costline.tui.sample import Sample


async def watch(home: Path) -> int:
    from costline.tui.app import Watch

    sample = Sample(home, share_done=0.75)
    sample.write_the_past()
    app = Watch(None, sample.environment, badge="made-up sample")
    replay = asyncio.create_task(sample.replay_the_future())
    try:
        await app.run_async()
    finally:
        replay.cancel()
    return app.return_code or 0


def _describe(method: str, params: Raw) -> str | None:
    if method == "costline/status":
        return json.decode(params, type=Status).text
    if method == "costline/trends":
        trends = json.decode(params, type=Trends)
        return f"keep {trends.start} calls, append {len(trends.calls)}"
    if method == "costline/breakdown":
        breakdown = json.decode(params, type=Breakdown)
        shares = [f"{node.name.partition(':')[0]} {node.inclusive.text}" for node in breakdown.tree]
        return " · ".join([f"inclusive {breakdown.inclusive.text}", *shares])
    return None


async def print_pushes(home: Path) -> int:
    sample = Sample(home)
    pushes: list[tuple[str, Raw]] = []

    def show() -> None:
        for method, params in pushes:
            if text := _describe(method, params):
                print(f"{method:<19} {text}", flush=True)
        pushes.clear()

    print("A made-up sample is being written to a temporary folder. For one chat, the server pushes:\n", flush=True)
    async with Client(lambda *push: pushes.append(push), sample.environment) as client:
        await client.request(
            "costline/subscribe", SubscribeParams(target=sample.target, topics=["status", "breakdown", "trends"]), Raw
        )
        replay = asyncio.create_task(sample.replay_the_past(seconds=1.5, steps=10))
        while not replay.done():
            await asyncio.sleep(0.05)
            show()
        await replay
        await asyncio.sleep(0.3)  # A breakdown comes at most four times a second.
        chat = ChatParams(target=sample.target)
        cost = await client.request("costline/cost", chat, Breakdown)
        overview = await client.request("costline/overview", {}, Overview)
        trends = await client.request("costline/trends", chat, Trends)
        show()
    reports = as_text(overview_report(overview, 100)), cost.text, trends.text
    print("", *reports, "Run `costline demo` in a terminal for the live view.", sep="\n\n")
    return 0
