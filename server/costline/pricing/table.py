"""The door to pricing: the generated tables with the user's file laid over them.

Claude Code's status line imports this module in a new process on every refresh, so it must import little.
"""

import os
import time
from binascii import crc32

from costline.model.rows import Call
from costline.pricing import clouds
from costline.pricing.catalogue import Catalogue, Match
from costline.pricing.entries import Entry, Section
from costline.pricing.generated import GeneratedTable, tables_in_use
from costline.pricing.spellings import LONG_WINDOW
from costline.pricing.tariff import Tariff, tariff_of

__all__ = ["PriceTable", "Tariff", "utc_day"]

# The ledger keeps sums under the table's fingerprint. Raise this when the same table starts to give other prices.
_RULES_VERSION = 3

_MOST_RECENT_TARIFFS = 10_000
_YEAR_3000 = 32_503_680_000_000  # Windows cannot convert later times.
_MILLION = 1_000_000
_HOUR = 3_600_000


def utc_day(time_ms: int) -> str:
    """The ISO day, or for a missing or absurd time a day before every entry."""
    return time.strftime("%Y-%m-%d", time.gmtime(time_ms // 1000)) if 0 < time_ms < _YEAR_3000 else ""


class PriceTable:
    """Prices calls and gives context windows. It never changes: two tables with one fingerprint agree on every call."""

    def __init__(
        self,
        tables: list[GeneratedTable],
        *,
        user_file: str,
        user_text: str = "",
        own_entries: dict[Section, list[Entry]] | None = None,
        premiums: dict[str, int] | None = None,
    ) -> None:
        self.user_file = user_file
        self.date = tables[0].date
        self.is_updated = len(tables) > 1
        self.catalogue = Catalogue(tables, own_entries or {})
        self.premiums = premiums or {}  # The user's multiplier for each cloud, for calls whose region is not known.
        checksums = "".join(table.checksum for table in tables)
        self.fingerprint = f"{_RULES_VERSION}-{checksums}{crc32(user_text.encode()):08x}"
        self._matches: dict[tuple[Section, str, str | None], Match | None] = {}
        self._model_fingerprints: dict[str, str] = {}
        self._tariffs: dict[tuple[object, ...], Tariff | None] = {}
        self._recent_tariffs: dict[tuple[object, ...], Tariff | None] = {}

    @classmethod
    def load(cls, user_file: str) -> "PriceTable":
        """Raises UserError if the user's file exists and is not a valid table."""
        tables = tables_in_use()
        if not os.path.lexists(user_file):
            return cls(tables, user_file=user_file)
        from costline.pricing.user_file import read_user_file

        found = read_user_file(user_file, tables)
        return cls(
            tables, user_file=user_file, user_text=found.text, own_entries=found.entries, premiums=found.premiums
        )

    def price(self, call: Call) -> int | None:
        """Picodollars, as an `AtLeast` if that is only a floor, or None for an unpriced call."""
        if call.picodollars is not None:
            return call.picodollars
        tariff = self.tariff(call)
        return tariff.cost(call) if tariff else None

    def tariff(self, call: Call) -> Tariff | None:
        """Depends on the call's hour, model, tier and place, and not on its counts."""
        # This runs for every call of a scan, and calls that are close in time nearly always share a tariff.
        key = (
            call.time // _HOUR,
            call.model,
            call.provider,
            call.tier,
            call.regional,
            call.platform,
            call.region,
        )
        try:
            return self._recent_tariffs[key]
        except KeyError:
            if len(self._recent_tariffs) > _MOST_RECENT_TARIFFS:
                self._recent_tariffs.clear()
            tariff = self._recent_tariffs[key] = self._find_tariff(call)
            return tariff

    def fingerprint_of(self, model: str) -> str:
        """Two tables that give the same for a model agree on every call to it, whatever else differs between them."""
        if model not in self._model_fingerprints:
            sellers = None, *sorted(set(clouds.CLOUD_NAMES.values()))
            prices = repr(([self._match("model", model, seller) for seller in sellers], self.premiums))
            self._model_fingerprints[model] = f"{_RULES_VERSION}-{crc32(prices.encode(errors='replace')):08x}"
        return self._model_fingerprints[model]

    def _find_tariff(self, call: Call) -> Tariff | None:
        recorded_cloud = clouds.CLOUD_NAMES.get(call.platform or call.provider or "")
        match = self._match("model", call.model, recorded_cloud)
        if match is None or not match.serves(call.provider):
            return None
        day = utc_day(call.time)
        price = match.entry.price_on(day)
        if price is None:
            return None
        surcharges = []
        if cloud := match.cloud or recorded_cloud:
            regions = match.entry.clouds.get(cloud, {})
            surcharges.append(clouds.premium(regions, call.region or match.region, self.premiums.get(cloud)))
        # On Bedrock and Vertex, staying in the US is what the regional endpoint's premium already pays for.
        if call.regional and not (cloud and match.entry.clouds.get(cloud)):
            surcharges.append(price.regional)
        if price.peak and price.peak.covers(day, time.gmtime(call.time // 1000)):
            surcharges.append(price.peak.times)
        key = (call.model, recorded_cloud, price.start, call.tier, *surcharges)
        if key not in self._tariffs:
            self._tariffs[key] = tariff_of(price, call.tier or match.tier, surcharges)
        return self._tariffs[key]

    def window(self, model: str, time_ms: int, provider: str | None = None) -> int | None:
        """A model's context window, in tokens."""
        match = self._match("context", model, provider)
        if match is None or not match.serves(provider):
            return None
        tokens = match.entry.window_on(utc_day(time_ms))
        is_standard_window = model.endswith(LONG_WINDOW) and not match.model.endswith(LONG_WINDOW)
        if is_standard_window and (tokens or 0) < _MILLION:
            return None  # The id asks for a long window, and the table knows only a shorter one.
        return tokens

    def _match(self, section: Section, model: str, seller: str | None) -> Match | None:
        key = (section, model, seller)
        if key not in self._matches:
            self._matches[key] = self.catalogue.find(section, model, seller)
        return self._matches[key]
