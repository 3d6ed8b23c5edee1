import argparse
import compileall
import gc
import random
import sys
import tempfile
import time
import traceback
from dataclasses import replace
from pathlib import Path

import costline
from tests.bench import (
    commands,
    endurance,
    first_scan,
    live,
    many_chats,
    opencode,
    other_agents,
    overview,
    page,
    requests,
    shapes,
    table,
    team,
)
from tests.bench.workloads import FULL, QUICK, Bench

SUITES = {
    suite.__name__: suite
    for suite in (
        live.live,
        live.reads,
        live.startup,
        commands.statusline,
        many_chats.small,
        many_chats.folder,
        commands.report,
        first_scan.real,
        commands.commands,
        requests.requests,
        requests.render,
        page.page,
        shapes.shapes,
        live.many,
        opencode.opencode,
        overview.overview,
        other_agents.other_agents,
        team.team,
        endurance.soak,
        endurance.kill,
        endurance.damage,
    )
}


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m tests.bench",
        description="Time costline beside its peers, check each result, and print a Markdown table.\n"
        "A missed target is marked MISS. Only a wrong result or a crash makes the exit status 1.",
        epilog="suites:\n" + "\n".join(f"  {name:<11} {suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="(default: all)")
    parser.add_argument("--seed", type=int, help="(default: a fresh one, or the one last used with --keep DIR)")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--quick", action="store_true", help="small sizes, to see that everything runs")
    size.add_argument("--huge", action="store_true", help="add a 10 GB home to the report suite")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the homes here, and reuse them")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)!r}; choose from {', '.join(SUITES)}")
    return options


def choose_seed(given, folder):
    saved = folder / "seed"
    if given is None:
        given = int(saved.read_text()) if saved.exists() else random.randrange(10**6)
    saved.write_text(str(given))
    return given


def succeeds(name, bench):
    began = time.monotonic()
    bench.rng.seed(f"{bench.seed} {name}")
    table.line(f"**{name}**")
    try:
        SUITES[name](bench)
    except Exception:
        traceback.print_exc()
        table.line("the rest of this suite", result="**FAILED**")
        return False
    finally:
        gc.collect()
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return True


def main():
    options = parse_arguments()
    sizes = QUICK if options.quick else replace(FULL, huge_home=10_000 if options.huge else None)
    compileall.compile_dir(Path(costline.__file__).parent, quiet=1)
    gc.disable()  # A collection in this process would be timed as costline's.
    with tempfile.TemporaryDirectory(prefix="costline-bench-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(folder, choose_seed(options.seed, folder), sizes)
        table.heading(bench.seed, options.quick)
        outcomes = [succeeds(name, bench) for name in options.suites or SUITES]
    return 0 if all(outcomes) else 1


sys.exit(main())
