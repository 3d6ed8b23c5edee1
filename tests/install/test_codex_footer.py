import tomllib

import pytest

from tests.support.sidecar import run_costline


@pytest.mark.parametrize(
    "text",
    [
        'model = "gpt-6.2-sol"  # mine\n',
        '[features]\r\nhooks = true\r\n\r\n[tui.nux]\r\n"gpt" = 1\r\n[mcp_servers.docs]\r\nurl = "u"\r\n',
        '\ufeff[ tui ] # looks\ntheme = "dark"',
    ],
)
def test_the_footer_is_added_once_and_removed_with_every_other_byte_kept(home, text):
    path = home / ".codex/config.toml"
    path.parent.mkdir()
    path.write_bytes(text.encode())
    assert "Set the footer" in run_costline(home, "install", "codex", "--statusline").stdout
    assert "footer" not in run_costline(home, "install", "codex", "--statusline").stdout

    config = tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    assert config["features"]["tui_extensions_statusline"] is True
    assert config["tui"]["status_line_provider"] == {"server": "costline", "tool": "statusline"}
    assert config["mcp_servers"]["costline"]["args"][-2:] == ["statusline", "codex"]
    run_costline(home, "uninstall", "codex")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    "text", ['tui.status_line_provider = { server = "mine", tool = "line" }\n', "tui = { theme = 1 }\n", "not toml"]
)
def test_settings_that_leave_no_room_for_it_are_left_alone(home, text):
    path = home / ".codex/config.toml"
    path.parent.mkdir()
    path.write_text(text)
    done = run_costline(home, "install", "codex", "--statusline")
    assert (path.read_text(), str(path) in done.stdout + done.stderr) == (text, True)
