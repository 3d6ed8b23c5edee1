"""How figures and untrusted text are written, in every view."""

import time
from itertools import pairwise

from costline.model.spend import Label

DASH = "—"
SEPARATOR = " · "
SHORT_ID_LENGTH = 8  # The end of a chat's id is enough to name it in a command.

_MARKS: dict[Label, str] = {"reported": "", "estimate": "~", "floor": "≥", "estimatedFloor": "≥~"}

# Control characters start escape sequences, and direction overrides reorder the text around them.
_CONTROLS_AND_LINE_BREAKS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029]
_DIRECTION_MARKS = [0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_SAFE_REPLACEMENTS = dict.fromkeys(_CONTROLS_AND_LINE_BREAKS, " ") | dict.fromkeys(_DIRECTION_MARKS, "")

# Added before rounding, so that an exact half always rounds up, wherever its binary form happens to fall.
_ROUND_HALF_UP = 1e-13

_TIME_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def clean(text: str) -> str:
    """Text from a session file as one line that a terminal can only print."""
    if text.isprintable():
        return text
    without_lone_surrogates = text.encode(errors="replace").decode()
    return " ".join(without_lone_surrogates.translate(_SAFE_REPLACEMENTS).split())


def dollars(usd: float, label: Label, decimals: int) -> str:
    """An amount after the mark of its label, such as ~$1.50."""
    return f"{_MARKS[label]}${usd + _ROUND_HALF_UP:,.{decimals}f}"


def money(usd: float | None, label: Label = "reported") -> str:
    """To the cent. A missing amount is never shown as zero, and neither is a very small one."""
    if usd is None:
        return "unpriced" if label == "unpriced" else DASH
    if 0 < usd < 0.005:
        is_floor = label in ("floor", "estimatedFloor")
        return ">$0.00" if is_floor else f"<{_MARKS[label]}$0.01"
    return dollars(usd, label, decimals=2)


def tokens(count: float | None) -> str:
    """812, 4.2k, 61k, 1.3M."""
    if count is None:
        return DASH
    for unit_size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        # A count that would round to 1000k is written 1M.
        if count >= unit_size * 0.9995:
            scaled = count / unit_size
            digits = f"{scaled:.1f}".removesuffix(".0") if scaled < 9.95 else f"{scaled:.0f}"
            return digits + unit
    return f"{count:.0f}"


def token_counts(*counts: int) -> list[str]:
    """Of each kind of token in one total. Every call uses some, so if all are zero, none was recorded."""
    return [tokens(count if any(counts) else None) for count in counts]


def size(count: int | None) -> str:
    """Bytes: 812 B, 4.2 kB, 1.3 GB."""
    if count is None:
        return DASH
    short = tokens(count).replace("B", "G")
    if short.isdigit():
        return f"{short} B"
    digits, prefix = short[:-1], short[-1]
    return f"{digits} {prefix}B"


def percent(value: float | None) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if value is None:
        return DASH
    if 0 < value < 1:
        return "<1%"
    return ">99%" if 99 < value < 100 else f"{value:.0f}%"


def duration(milliseconds: float | None) -> str:
    """340ms, 4.2s, 3m 5s, 2h 10m, 3d 4h."""
    if milliseconds is None:
        return DASH
    if milliseconds < 999.5:
        return f"{milliseconds:.0f}ms"
    if milliseconds < 9950:
        return f"{milliseconds / 1000:.1f}s"
    seconds = round(milliseconds / 1000)
    for (unit, unit_seconds), (smaller_unit, smaller_unit_seconds) in pairwise(_TIME_UNITS):
        if seconds >= unit_seconds:
            whole, rest = divmod(seconds, unit_seconds)
            smaller = rest // smaller_unit_seconds
            return f"{whole}{unit} {smaller}{smaller_unit}" if smaller else f"{whole}{unit}"
    return f"{seconds}s"


def time_ahead(moment: int, now: int) -> str:
    """16:40, Tue 16:40 or Jan 20 16:40, in the local time zone. Both are in Unix milliseconds."""
    hours = (moment - now) / 3_600_000
    pattern = "%H:%M" if hours < 12 else "%a %H:%M" if hours < 6 * 24 else "%b %d %H:%M"
    try:
        return time.strftime(pattern, time.localtime(moment // 1000))
    except (OverflowError, OSError, ValueError):
        return DASH


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """1 call, 1,200 calls."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"
