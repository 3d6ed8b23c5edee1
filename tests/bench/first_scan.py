"""Reports on a home with the proportions of real files, which have fewer calls and longer lines than the others."""

from tests.bench import peers
from tests.bench.commands import daily_report
from tests.bench.table import megabytes, row
from tests.bench.timing import medians


def real(bench):
    """first and later daily reports on files shaped like real ones, beside ccusage"""
    size = bench.sizes.real_shaped_home
    home = bench.real_shaped(size)
    scan, daily = daily_report(home, first=True), peers.ccusage_daily(home)
    first, later, ccusage = medians(bench.sizes.slow_rounds + 2, scan, daily_report(home), daily)
    work = f"`report daily`, {megabytes(size)} shaped like real Claude Code files"
    row(f"{work}, first run", first, versus=("ccusage", ccusage), faster=1.25)
    row("the same, peak memory", scan.peak_memory(), "MiB", versus=("ccusage", daily.peak_memory()))
    row(f"{work}, later runs", later, versus=("ccusage", ccusage), faster=8)
