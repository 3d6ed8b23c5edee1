"""Help, and mistyped commands."""

import re
import shlex

import pytest

from costline.cli import COMMANDS
from tests.support.sidecar import run_costline


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_ends_with_examples_whose_options_exist(home, command):
    done = run_costline(home, command, "--help")
    usage, _, examples = done.stdout.partition("\nExample")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"\n  costline {command} " in examples
    for line in examples.splitlines()[1:]:
        options = [word for word in shlex.split(line, comments=True) if word.startswith("--")]
        assert all(re.search(rf"{option}\b", usage) for option in options), line


@pytest.mark.parametrize(("typed", "meant"), [("reprot", "report"), ("Status", "status"), ("se", "serve|sessions")])
def test_a_mistyped_command_gets_a_suggestion(home, typed, meant):
    done = run_costline(home, typed)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(rf"Did you mean `costline ({meant})`\?", done.stderr)


def test_a_word_like_no_command_gets_no_suggestion(home):
    done = run_costline(home, "xyzzy")
    assert done.stderr == "costline: there is no command 'xyzzy'. `costline --help` lists them all.\n"
