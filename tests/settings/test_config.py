import subprocess
import sys

import pytest

from costline.model.errors import UserError
from costline.settings.config import BudgetSettings, Config, load_config, load_project


def config(home, text):
    (home / "config.toml").write_bytes(text.encode())
    return load_config(str(home / "config.toml"), ["pi", "claude"])


def project(home, text):
    (home / ".costline.toml").write_bytes(text.encode())
    return load_project(str(home / ".costline.toml"), Config())


@pytest.mark.parametrize("load", [config, project])
def test_every_period_can_have_a_cap(home, load):
    settings = load(home, '\ufeff[budget]\r\nchat = 2.50\r\n\r\nday = 20\r\nweek = "$70"\r\nmonth = 2e2\r\n')
    assert settings.budget == BudgetSettings(chat=2.5, day=20, week="$70", month=200)


@pytest.mark.parametrize("load", [config, project])
def test_a_repeated_segment_shows_once(home, load):
    settings = load(home, '[status]\nsegments = ["budget", "model"' + ', "direct", "model"' * 500 + "]")
    assert settings.status.segments == ("budget", "model", "direct")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[budget]\n\nchta = 5", "line 3: budget.chta: unknown key; expected one of chat, day, week, month"),
        ('[budget]\nweek = "lots"', "line 2: budget.week: expected a cap in dollars above zero"),
        (
            "[budget]\nmonth = true",
            "line 2: budget.month: expected a cap in dollars, such as 2.50, or 'off', found true",
        ),
        (
            "[budget]\nday = 0x" + "f" * 5000,
            "line 2: budget.day: expected a cap in dollars, such as 2.50, or 'off', found a",
        ),
        ("budget.chat = nan", "line 1: budget.chat: expected a cap"),
        ("# Caps\nbudget = 5", "line 2: budget: expected a table, found 5"),
        ('[status]\nsegments = ["direct", "cost"]', "line 2: status.segments: expected one of direct, inclusive"),
        ("[status]\nsegments = []", "line 2: status.segments: expected a list of segments"),
        ('[pi]\nwidget = "yes"', "line 2: pi.widget: expected true or false, found the text 'yes'"),
        ('[pi]\n"placement" = "top"', "line 2: pi.placement: expected one of belowEditor, aboveEditor"),
        ('[pi]\nshortcut = """\n[budget]\nchat = 1\n"""\n[budget]\nchat = 0', "line 7: budget.chat: expected a cap"),
        ('[roots]\npi = "~/a"\ncursor = "~/b"', "line 3: roots.cursor: unknown key; expected one of pi, claude"),
        ('[roots]\npi = ["a\\u0000"]', "line 2: roots.pi: expected a folder or a list of folders"),
        ('"\\u001b[2J" = 1', "line 1: '\\x1b[2J': unknown key"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_setting_is_refused_with_its_file_line_and_key(home, text, message):
    with pytest.raises(UserError) as refusal:
        config(home, text)
    assert str(refusal.value).startswith(f"{home / 'config.toml'}, {message}")


def test_a_project_cannot_set_roots(home):
    with pytest.raises(UserError, match="line 1: roots: unknown key"):
        project(home, '[roots]\npi = "/"')


def test_a_projects_file_is_held_to_64_kib(home):
    assert project(home, "#" * 65_536).budget == BudgetSettings()
    with pytest.raises(UserError, match="at most 64 KiB"):
        project(home, "#" * 65_537)


def test_no_parser_is_imported_when_there_is_no_file(home):
    script = """
import sys
from costline.settings.config import load_config
load_config("missing.toml", [])
assert not {"tomllib", "costline.settings.checks"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=home, check=True)
