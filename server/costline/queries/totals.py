"""A sum as it is sent, and the notes that any total can have."""

from costline.model.spend import Spend
from costline.protocol.totals import Totals
from costline.render.text import counted, money

LEDGER_REPAIRED = "The ledger was once damaged, and calls from before then may be lost; see `costline doctor`."


def totals(spend: Spend) -> Totals:
    usd, label = spend.usd, spend.label
    return Totals(
        calls=spend.calls,
        input=spend.input,
        output=spend.output,
        cache_read=spend.cache_read,
        cache_write=spend.cache_write,
        unpriced_calls=spend.unpriced,
        usd=usd,
        text=money(usd, label),
        label=label,
        doubtful_calls=spend.doubtful,
    )


def doubtful_calls(spend: Spend) -> list[str]:
    """How much of a total is in doubt because of calls that were priced, though perhaps too low."""
    of_all = f"of {counted(spend.calls, 'call')}"
    found = []
    if spend.unfinished:
        found.append(f"The final output count of {spend.unfinished:,} {of_all} was never recorded.")
    if spend.underpriced:
        found.append(
            f"For {spend.underpriced:,} {of_all}, a fee, tier or regional premium has no known rate and is left out;"
            " prices.toml can name it."
        )
    return found
