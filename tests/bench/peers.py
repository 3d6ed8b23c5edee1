"""The programs that costline is measured against. Nothing here uses the network but their installation."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.bench.timing import Command

VERSIONS = {"ccusage": "20.0.24", "tokscale": "4.17.0"}
_PACKAGES = {"ccusage": "@ccusage/ccusage-linux-x64", "tokscale": "@tokscale/cli-linux-x64-gnu"}
_TOOLS = Path(__file__).parents[2] / ".tools"


def _program(name):
    prefix = _TOOLS / f"{name}-{VERSIONS[name]}"
    program = prefix / "node_modules" / _PACKAGES[name] / "bin" / name
    if not program.exists():
        quietly = "--no-save", "--no-audit", "--no-fund", "--ignore-scripts"
        install = ["npm", "install", "--prefix", prefix, *quietly, f"{_PACKAGES[name]}@{VERSIONS[name]}"]
        subprocess.run(install, stdout=sys.stderr, check=True, timeout=300)
    program.chmod(0o755)
    return program


def _did_the_work(tokens, home, tolerance=0.01):
    # Exactness is not asked of a peer, but one that skipped files would be no yardstick.
    true = home.truth()["cache_read"]
    assert abs(tokens - true) <= true * tolerance, f"a peer counted {tokens} cached tokens of {true}"


def ccusage_daily(home, tolerance=0.01):
    def check(output):
        _did_the_work(json.loads(output)["totals"]["cacheReadTokens"], home, tolerance)

    return Command(home.path, [_program("ccusage"), "daily", "--offline", "--json"], check)


def ccusage_statusline(chat, stdin):
    def check(output):
        assert "session" in output and "$0.00 session" not in output, f"ccusage printed {output!r}"

    arguments = [_program("ccusage"), "statusline", "--offline", "--no-cache", "--cost-source", "ccusage"]
    return Command(chat.home, arguments, check, stdin, env={"TMPDIR": str(chat.home)})


def tokscale_monthly(home, first):
    def check(output):
        _did_the_work(sum(month["cacheRead"] for month in json.loads(output)["entries"]), home)

    def forget():
        shutil.rmtree(home.path / ".config/tokscale", ignore_errors=True)

    arguments, offline = [_program("tokscale"), "monthly", "--json"], {"TOKSCALE_PRICING_CACHE_ONLY": "1"}
    return Command(home.path, arguments, check, before=forget if first else None, env=offline)


def python_importing(folder, modules):
    return Command(folder, [sys.executable, "-c", f"import {modules}"])
