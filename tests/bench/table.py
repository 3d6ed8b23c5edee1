"""The Markdown table, printed a row at a time."""

import os
import platform
import re
from datetime import date
from pathlib import Path

import psutil

from costline import VERSION
from tests.bench.peers import VERSIONS

# What a measurement in seconds, bytes or cores is multiplied by.
_SCALES = {"ms": 1e3, "ms/MB": 1e9, "MiB": 2**-20, "MB": 1e-6, "kB": 1e-3, "%": 100, "": 1}


def heading(seed, quick):
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = " and ".join(f"{name} {version}" for name, version in VERSIONS.items())
    print(
        f"costline {VERSION} beside {peers}, {date.today()}, seed {seed}.\n"
        f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start.\n"
        "Times are medians with a warm page cache. A plain ratio is costline's figure over the other.\n"
        "Three figures are Pi / Claude Code / Codex, or in other_agents Gemini CLI / Copilot CLI / Qwen Code; each "
        "must meet the target.\n"
        + ("These are quick sizes, and the targets are meant for the full ones.\n" if quick else "")
    )
    line("Work", "costline", "Peer or limit", "Ratio", "Target", "Result")
    line(*["---"] * 6)


def line(work, ours="", other="", ratio="", target="", result=""):
    print("|", " | ".join((work, ours, other, ratio, target, result)), "|", flush=True)


def row(work, ours, unit="ms", versus=None, under=None, within=None, faster=None):
    """`ours` is one measurement or a list, and `versus` a name with the same.

    The target, if any, is `under` a figure in the row's unit, `within` a multiple of `versus`, or so many times
    `faster` than it.
    """
    ours, ratios, other, ratio = _scaled(ours, unit), [], "", ""
    if versus:
        theirs = _scaled(versus[1], unit)
        other = f"{versus[0]}: {_figures(theirs)} {unit}".rstrip()
        ratios = [a / b for a, b in zip(ours, theirs * (len(ours) // len(theirs)), strict=True)]
        ratio = f"{_figures(ratios)}x"
        if faster:
            ratio = f"{_figures(1 / each for each in ratios)}x faster" if min(ratios) <= 1 else f"{ratio} slower"
    target, met = "", None
    if under:
        target, met = f"≤ {under:g} {unit}", max(ours) <= under
    elif within:
        target, met = f"≤ {within:g}x", max(ratios) <= within
    elif faster:
        target, met = f"≥ {faster:g}x faster", 1 / max(ratios) >= faster
    result = {None: "", True: "met", False: "**MISS**"}[met]
    line(work, f"{_figures(ours)} {unit}".rstrip(), other, ratio, target, result)


def megabytes(size):
    return f"{size / 1000:g} GB" if size >= 1000 else f"{size:g} MB"


def _scaled(values, unit):
    return [value * _SCALES[unit] for value in (values if isinstance(values, list | tuple) else [values])]


def _figures(values):
    return " / ".join(f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values)
