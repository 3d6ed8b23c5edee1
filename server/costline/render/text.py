"""How figures and untrusted text are written, in every view."""

from costline.model.spend import Label

DASH = "—"
SEPARATOR = " · "

_MARKS: dict[Label, str] = {"reported": "", "estimate": "~", "floor": "≥", "estimatedFloor": "≥~"}

# Control characters start escape sequences, and direction overrides reorder the text around them.
_UNSAFE = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029], " ") | dict.fromkeys(
    [0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)], ""
)


def clean(text: str) -> str:
    """Text from a session file as one line that a terminal can only print."""
    if text.isprintable():
        return text
    return " ".join(text.encode(errors="replace").decode().translate(_UNSAFE).split())


def money(usd: float | None, label: Label = "reported") -> str:
    if usd is None:
        return "unpriced" if label == "unpriced" else DASH
    mark = _MARKS[label]
    if 0 < usd < 0.005:
        return ">$0.00" if mark.startswith("≥") else f"<{mark}$0.01"
    # The nudge rounds an exact half cent up, wherever its binary form happens to fall.
    return f"{mark}${usd + 1e-13:,.2f}"


def tokens(count: float | None) -> str:
    """812, 4.2k, 61k, 1.3M."""
    if count is None:
        return DASH
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            scaled = count / size
            return (f"{scaled:.1f}".removesuffix(".0") if scaled < 9.95 else f"{scaled:.0f}") + unit
    return f"{count:.0f}"


def size(count: int | None) -> str:
    if count is None:
        return DASH
    short = tokens(count).replace("B", "G")
    return f"{short} B" if short.isdigit() else f"{short[:-1]} {short[-1]}B"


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
    for large, unit, small, small_unit in ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")):
        if seconds >= large:
            rest = seconds % large // small
            return f"{seconds // large}{unit}" + (f" {rest}{small_unit}" if rest else "")
    return f"{seconds}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
