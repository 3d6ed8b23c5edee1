"""How one task is told that there is work for it."""

import math

import anyio


class Wakeup:
    """No call of `wake` is lost, and any number of them between two waits count as one. Only one task may wait."""

    def __init__(self) -> None:
        self._event = anyio.Event()

    def wake(self) -> None:
        self._event.set()

    async def wait(self, until: float = math.inf) -> bool:
        """Returns False if the time `until`, by anyio's clock, came first."""
        if until == math.inf:
            await self._event.wait()  # A cancel scope would add to the time that every append takes.
        else:
            with anyio.move_on_at(until):
                await self._event.wait()
        if not self._event.is_set():
            return False
        self._event = anyio.Event()
        return True
