"""Replays the sample through a real server, into the app or as a list of pushes."""

import asyncio

from msgspec import Raw, json

from costline.protocol.chat import Breakdown, Status, Trends
from costline.protocol.requests import ChatParams, SubscribeParams
from costline.tui.client import Client
from costline.tui.sample import Sample


async def watch(sample: Sample) -> int:
    from costline.tui.app import Watch

    # Three quarters of the chat are written at once, so that the first screen has something to show.
    live_from = len(sample.appends) * 3 // 4
    sample.write(sample.appends[:live_from])
    app = Watch(sample.target, sample.environment, badge="made-up sample")
    replay = asyncio.create_task(sample.replay(sample.appends[live_from:], seconds=20, steps=40))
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


async def print_pushes(sample: Sample) -> int:
    pushes: list[tuple[str, Raw]] = []

    def show() -> None:
        for method, params in pushes:
            if text := _describe(method, params):
                print(f"{method:<19} {text}", flush=True)
        pushes.clear()

    print("A made-up sample chat is being written to a temporary folder. `costline serve` pushes:\n", flush=True)
    async with Client(lambda *push: pushes.append(push), sample.environment) as client:
        await client.request(
            "costline/subscribe", SubscribeParams(sample.target, ["status", "breakdown", "trends"]), Raw
        )
        replay = asyncio.create_task(sample.replay(sample.appends, seconds=1.5, steps=10))
        while not replay.done():
            await asyncio.sleep(0.05)
            show()
        await replay
        await asyncio.sleep(0.3)  # A breakdown comes at most four times a second.
        chat = ChatParams(target=sample.target)
        cost = await client.request("costline/cost", chat, Breakdown)
        trends = await client.request("costline/trends", chat, Trends)
        show()
    print(f"\n{cost.text}\n\n{trends.text}\n\nRun `costline demo` in a terminal for the live view.")
    return 0
