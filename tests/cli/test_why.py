"""What `costline why` leaves in view on a terminal."""

import os

import pytest

from costline.cli.why import run
from tests.support.homes import Claude, Usage


def printed(rows, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setenv("NO_COLOR", "1")
        patch.setattr("sys.stdout.isatty", lambda: True)
        patch.setattr(os, "get_terminal_size", lambda: os.terminal_size((80, rows)))
        assert run([]) == 0
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize("rows", [10, 24])
def test_on_a_short_terminal_the_total_and_its_causes_come_last_and_nothing_is_left_out(
    rows, home, monkeypatch, capsys
):
    for _ in range(6):
        Claude(home).start().add_call(Usage(input=100_000, output=10_000)).spawn().add_call(Usage(input=50_000))
    tall, short = printed(60, monkeypatch, capsys), printed(rows, monkeypatch, capsys)

    assert tall[0] == "In all · ~$3.60 · 12 calls · 6 chats"
    assert short[-5:] == tall[:5]
    assert [line[0] for line in short[-3:]] == ["•", "•", "•"]
    assert sorted(short) == sorted(tall)
