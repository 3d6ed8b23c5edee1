"""Counts a process whose calls have no record of their own, as in releases before the usage table.

Each reply gives its output. The input is known only from the total that the process writes when it exits.
"""

from msgspec.structs import replace

from costline.agents.copilot.shapes import Data, ModelTotal, Usage, picodollars
from costline.agents.reader import State
from costline.model.rows import Call


class ProcessTotals(State):
    """One record for each model. It grows with each reply, and the total at exit completes it."""

    running: dict[str, Call] = {}
    # For each model, the last total. Later releases go on from it after a resume.
    last_totals: dict[str, Call] = {}

    def add_reply(self, key: str, time: int, reply: Data) -> Call:
        before = self.running.get(reply.model) or Call(key, time, reply.model, 0, 0, 0, 0, partial=True, count=0)
        call = self.running[reply.model] = replace(before, output=before.output + reply.output_tokens)
        call.count += 1
        return call

    def own_share(self, key: str, time: int, model: str, total: ModelTotal, is_cumulative: bool) -> Call | None:
        """What this process spent of a total. None if it spent nothing, or that cannot be told."""
        usage = total.usage or Usage()
        whole = Call(
            key=key,
            time=self.running[model].time if model in self.running else time,
            model=model,
            input=usage.uncached_tokens,
            output=usage.output_tokens,
            cache_read=usage.cache_read_tokens,
            cache_write=usage.cache_write_tokens,
            picodollars=picodollars(total.total_nano_aiu),
            count=total.requests.count if total.requests else 1,
        )
        share = replace(whole)
        if is_cumulative and (before := self.last_totals.get(model)):
            share.input -= before.input
            share.output -= before.output
            share.cache_read -= before.cache_read
            share.cache_write -= before.cache_write
            share.count -= before.count
            share.picodollars = max((whole.picodollars or 0) - (before.picodollars or 0), 0) or None
        self.last_totals[model] = whole
        is_sound = min(share.input, share.output, share.cache_read, share.cache_write, share.count) >= 0
        return share if is_sound and share.tokens else None
