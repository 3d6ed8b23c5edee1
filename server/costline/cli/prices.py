"""`costline prices [MODEL]` and `costline prices --update FILE|URL`."""

from costline.cli.options import parser, print_json
from costline.cli.running import columns
from costline.pricing.table import PriceTable
from costline.queries.prices import prices_view
from costline.settings.paths import prices_file


def run(arguments: list[str]) -> int:
    command = parser("prices")
    action = command.add_mutually_exclusive_group()
    action.add_argument("model", nargs="?", metavar="MODEL", help="show this model's history; part of an id will do")
    action.add_argument("--update", metavar="FILE|URL", help="take a newer generated table, a prices.json")
    command.add_argument("--json", action="store_true", help="print the result of costline/prices")
    options = command.parse_args(arguments)
    if options.update is not None:
        outcome = _update(options.update)
        if not options.json:
            print(outcome)
            return 0
    prices = prices_view(PriceTable.load(prices_file()), options.model, columns(120))
    if options.json:
        print_json(prices)
    else:
        print(prices.text)
    return 0


def _update(source: str) -> str:
    # Only this option needs the network's libraries.
    from costline.pricing.update import update

    outcome = update(source)
    if outcome.has_changed:
        return f"The prices of {outcome.date} are now in use, beneath your own in prices.toml."
    return f"Nothing changed: the prices in use are already of {outcome.date}."
