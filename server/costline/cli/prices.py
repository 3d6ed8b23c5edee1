"""`costline prices [MODEL]`."""

from costline.cli.options import parser, print_json
from costline.cli.running import columns
from costline.pricing.table import PriceTable
from costline.queries.prices import prices_view
from costline.settings.paths import prices_file


def run(arguments: list[str]) -> int:
    command = parser("prices")
    command.add_argument("model", nargs="?", metavar="MODEL", help="show this model's history; part of an id will do")
    command.add_argument("--json", action="store_true", help="print the result of costline/prices")
    options = command.parse_args(arguments)
    prices = prices_view(PriceTable.load(prices_file()), options.model, columns(120))
    if options.json:
        print_json(prices)
    else:
        print(prices.text)
    return 0
