"""The bundled table with the user's file laid over it.

Claude Code's status line imports this module in a new process on every refresh, so it must import little.
"""

import os
import time
from binascii import crc32

from costline.model.rows import Call
from costline.model.sums import QUARTER_HOUR
from costline.pricing.bundled import Bundled
from costline.pricing.entries import Entry
from costline.pricing.tariff import Tariff, tariff

__all__ = ["PriceTable", "Tariff", "utc_day"]

_MOST_TARIFFS = 10_000
_DAY = 86_400_000
_YEAR_3000 = 32_503_680_000_000  # Windows cannot convert later times.


def utc_day(time_ms: int) -> str:
    """The ISO day, or for a missing or absurd time a day before every entry."""
    return time.strftime("%Y-%m-%d", time.gmtime(time_ms // 1000)) if 0 < time_ms < _YEAR_3000 else ""


class PriceTable:
    def __init__(self, user_file: str, user_text: str, overrides: dict[tuple[str, str], Entry]) -> None:
        self.user_file = user_file
        self._bundled = Bundled()
        self._overrides = overrides
        self.fingerprint = f"{crc32(self._bundled.content):08x}{crc32(user_text.encode()):08x}"
        self._entries: dict[tuple[str, str], Entry | None] = {}
        self._tariffs: dict[tuple[str, str, str | None, bool, bool], Tariff | None] = {}
        self._recent_tariffs: dict[tuple[int, str, str | None, str | None, bool], Tariff | None] = {}
        self._windows: dict[tuple[str, int, str | None], int | None] = {}

    @classmethod
    def load(cls, user_file: str) -> "PriceTable":
        """Raises UserError if the user's file exists and is not a valid table."""
        if not os.path.lexists(user_file):
            return cls(user_file, "", {})
        from costline.pricing import overrides

        return cls(user_file, *overrides.read(user_file))

    @property
    def date(self) -> str:
        return self._bundled.date

    def price(self, call: Call) -> int | None:
        """Picodollars, or None for an unpriced call."""
        if call.picodollars is not None:
            return call.picodollars
        key = (call.time // QUARTER_HOUR, call.model, call.provider, call.tier, call.regional)
        try:
            tariff = self._recent_tariffs[key]
        except KeyError:
            if len(self._recent_tariffs) > _MOST_TARIFFS:
                self._recent_tariffs.clear()
            tariff = self._recent_tariffs[key] = self.tariff(call)
        return tariff.cost(call) if tariff else None

    def tariff(self, call: Call) -> Tariff | None:
        """Depends only on the call's hour, model, provider, tier and regional flag."""
        entry = self.entry("model", call.model)
        day = utc_day(call.time)
        price = entry.price_on(day) if entry and entry.serves(call.provider) else None
        if price is None:
            return None
        peak = price.peak is not None and price.peak.covers(day, time.gmtime(call.time // 1000))
        key = (call.model, price.start, call.tier, call.regional, peak)
        if key not in self._tariffs:
            self._tariffs[key] = tariff(price, call.tier, call.regional, peak)
        return self._tariffs[key]

    def window(self, model: str, time_ms: int, provider: str | None = None) -> int | None:
        key = (model, time_ms // _DAY, provider)
        if key not in self._windows:
            entry = self.entry("context", model)
            self._windows[key] = entry.window_on(utc_day(time_ms)) if entry and entry.serves(provider) else None
        return self._windows[key]

    def entry(self, section: str, model: str) -> Entry | None:
        """What holds for an id in `section`, which is "model" or "context"."""
        key = (section, model)
        if key not in self._entries:
            bundled, own = self._bundled.find(section, model), self._overrides.get(key)
            if own and bundled and own.providers is None:
                # Correcting a vendor's price must not start billing local copies of its model.
                own = Entry(own.ids, bundled.providers, own.prices, own.windows)
            self._entries[key] = own or bundled
        return self._entries[key]

    def is_overridden(self, model: str) -> bool:
        return ("model", model) in self._overrides

    def models(self) -> list[str]:
        """Every id with a price, the user's first."""
        own = [model for section, model in self._overrides if section == "model"]
        bundled = self._bundled.ids("model")
        return list(dict.fromkeys(own + bundled))
