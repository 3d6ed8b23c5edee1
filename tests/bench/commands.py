"""One-shot commands, timed as whole processes."""

from dataclasses import replace
from functools import partial

from tests.bench import checks, peers
from tests.bench.table import line, megabytes, row
from tests.bench.timing import costline, medians
from tests.bench.workloads import claude_input, empty_ledger
from tests.support.homes import AGENTS

_CAPS = ("chat", "day", "month")
_CHAT_COMMANDS = {
    "status --json": checks.summary,
    "cost": checks.shows_cost,
    "cost --html": checks.shows_cost,
    "trends --json": checks.trends,
    "budget 100000": checks.shows_cost,
}
_HOME_COMMANDS = {
    **{f"report {by} --json": checks.report for by in ("daily", "weekly", "monthly", "project", "model", "agent")},
    "sessions --json": checks.sessions,
    "export": checks.export,
    "doctor --json": checks.doctor,
    "prices --json": checks.prices,
}


def daily_report(home, first=False):
    before = partial(empty_ledger, home.path) if first else None
    return costline(home.path, "report", "daily", "--json", check=partial(checks.report, home=home), before=before)


def statusline_after_append(chat):
    stdin, check = claude_input("statusline-api-key", chat), partial(checks.shows_cost, chat=chat)
    return costline(chat.home, "statusline", stdin=stdin, check=check, before=chat.add_call)


def _hook_under_cap(chat, scope):
    def allows(output):
        assert "costline" not in output, f"the hook had something to say: {output}"

    # Codex sends the same fields.
    stdin = claude_input("hook-UserPromptSubmit", chat)
    hook = costline(chat.home, "hook", chat.agent, stdin=stdin, before=chat.add_call)
    # Only a refusal shows the figure that the hook went by.
    replace(hook, env={"COSTLINE_BUDGET": "0.01"}, check=partial(checks.shows_cost, chat=chat))()
    # The cap is in a settings folder of its own, so that the status line beside it runs with none.
    settings = chat.home / f"{scope}-cap"
    (settings / "costline").mkdir(parents=True, exist_ok=True)
    (settings / "costline" / "config.toml").write_text(f"[budget]\n{scope} = 1000000\n")
    return replace(hook, env={"XDG_CONFIG_HOME": str(settings)}, check=allows)


def statusline(bench):
    """the status line and the hooks, beside ccusage"""
    sizes, hooked = bench.sizes, ("claude", "codex")
    home = bench.mixed(sizes.large_home)
    daily_report(home)()  # The ledger of a home in use holds all of it.
    for place, chats, lead in (
        (f"{megabytes(sizes.large_chat)} chat", [bench.chat(agent, sizes.large_chat) for agent in hooked], 4),
        (f"ordinary chat in the {megabytes(sizes.large_home)} home", [home.ordinary(agent) for agent in hooked], 10),
    ):
        command = statusline_after_append(chats[0])
        limits = (
            peers.ccusage_statusline(chats[0], command.stdin),
            peers.python_importing(home.path, "msgspec, sqlite3"),
        )
        capped = {(chat.agent, scope): _hook_under_cap(chat, scope) for chat in chats for scope in _CAPS}
        ccusage, python, ours, *hooks = medians(sizes.rounds, *limits, command, *capped.values())
        row(f"`statusline` after an append, {place}", ours, versus=("ccusage", ccusage), faster=lead)
        row("the same", ours, versus=("`import msgspec, sqlite3`", python), within=1.7 if lead == 4 else None)
        for (agent, scope), hook in zip(capped, hooks, strict=True):
            row(f"`hook {agent}` with a {scope} cap, the same", hook, versus=("`statusline`", ours), within=1.3)


def report(bench):
    """first and later daily reports, beside ccusage and tokscale"""
    sizes, smaller = bench.sizes, None
    for size in filter(None, (sizes.small_home, sizes.large_home, sizes.huge_home)):
        home = bench.mixed(size)
        scan, daily = daily_report(home, first=True), peers.ccusage_daily(home)
        monthlies = (peers.tokscale_monthly(home, first) for first in (True, False))
        rounds = sizes.slow_rounds if size == sizes.huge_home else sizes.slow_rounds + 2
        first, later, ccusage, *tokscale = medians(rounds, scan, daily_report(home), daily, *monthlies)
        work, has_targets = f"`report daily`, {megabytes(size)} home", size != sizes.small_home
        row(f"{work}, first run", first, versus=("ccusage", ccusage), faster=1.25 if has_targets else None)
        row("the same", first, versus=("tokscale, first run", tokscale[0]))
        if smaller:
            row("the same, by size", first / size / 1e6, "ms/MB", versus=smaller, within=1)
        smaller = f"{megabytes(size)} home", first / size / 1e6
        peak = scan.peak_memory()
        row("the same, peak memory", peak, "MiB", ("ccusage", daily.peak_memory()), within=0.5 if has_targets else None)
        row(f"{work}, later runs", later, versus=("ccusage", ccusage), faster=15 if has_targets else None)
        row("the same", later, versus=("tokscale, later runs", tokscale[1]))
        in_full = costline(home.path, "doctor", "--json", check=partial(checks.doctor, home=home))
        from_nothing, after_report = replace(in_full, before=scan.before), replace(in_full, before=scan)
        whole, filled_in = medians(sizes.slow_rounds, from_nothing, after_report)
        row("a first scan with all detail, by `doctor`", whole, versus=("ccusage", ccusage))
        row("filling in the detail after a first report", filled_in, versus=("ccusage", ccusage))
        with home.without_session_files():
            daily_report(home)()
        line("the total, before and after its session files are gone", "exact", target="exact", result="met")


def commands(bench):
    """the other commands, in the small and the large home"""
    sizes = bench.sizes
    homes = [bench.mixed(size) for size in (sizes.large_home, sizes.small_home)]
    large, small = (f"{megabytes(size)} home" for size in (sizes.large_home, sizes.small_home))
    for words, check in _HOME_COMMANDS.items():
        runs = [costline(home.path, *words.split(), check=partial(check, home=home)) for home in homes]
        ours, smaller = medians(sizes.slow_rounds, *runs)
        row(f"`{words}`, {large}", ours, versus=(small, smaller))
    chats = [home.ordinary(agent) for home in homes for agent in AGENTS]
    for words, check in _CHAT_COMMANDS.items():
        runs = [costline(chat.home, *words.split(), chat.path, check=partial(check, chat=chat)) for chat in chats]
        times = medians(sizes.slow_rounds, *runs)
        row(f"`{words}`, ordinary chat, {large}", times[:3], versus=(small, times[3:]))
