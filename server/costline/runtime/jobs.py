"""Long jobs are generators that pause after each small step.

A command runs one straight through; the server answers other requests in the pauses and cancels
a job by dropping it. State is consistent at every pause, so nothing needs a thread or a lock.
"""

from collections.abc import Callable, Generator
from typing import TypeVar

T = TypeVar("T")

Progress = tuple[int, int] | None  # Bytes read and bytes to read, where known.
Job = Generator[Progress, None, T]


def finish(job: Job[T], report: Callable[[int, int], None] | None = None) -> T:
    try:
        while True:
            progress = next(job)
            if progress and report:
                report(*progress)
    except StopIteration as done:
        result: T = done.value
        return result
