"""What some calls cost, which nearly every answer has."""

from costline.model.spend import Label
from costline.protocol.wire import Wire


class Totals(Wire):
    """If all four token counts are 0, none was recorded: a Pi subagent with no file can have only a cost."""

    calls: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    unpriced_calls: int
    usd: float | None
    text: str
    label: Label
    doubtful_calls: int = 0  # Calls that are unpriced, or whose usage or price is only a floor.
