"""Codex's experimental footer: three keys in its `config.toml`, added and removed with no other line changed."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from costline.agents.codex.footer import TOOL
from costline.install.agent import agent_home
from costline.install.files import server_command, write_file
from costline.model.errors import UserError

_MARK = "  # costline"
_PROVIDER = {"server": "costline", "tool": TOOL}
# Codex passes an MCP server only the variables that are named.
_VARIABLES = ["CODEX_HOME", "COSTLINE_BUDGET", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TZ"]


class Setting(NamedTuple):
    table: str
    key: str
    value: Any


def _path() -> Path:
    return agent_home("codex") / "config.toml"


def _settings() -> list[Setting]:
    program, *arguments = *server_command(), "statusline", "codex"
    return [
        Setting("features", "tui_extensions_statusline", True),
        Setting("tui", "status_line_provider", _PROVIDER),
        Setting("mcp_servers", "costline", {"command": program, "args": arguments, "env_vars": _VARIABLES}),
    ]


def _read() -> str:
    return _path().read_bytes().decode(errors="surrogateescape") if _path().exists() else ""


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{_path()} was left untouched because the footer does not fit into it ({error})") from None


def _value(config: dict[str, Any], setting: Setting) -> Any:
    table = config.get(setting.table)
    return table.get(setting.key) if isinstance(table, dict) else None


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def _with(text: str, setting: Setting) -> str:
    line = f"{setting.key} = {_toml(setting.value)}{_MARK}" + ("\r\n" if "\r\n" in text else "\n")
    if header := re.search(rf"^\ufeff?[ \t]*\[ *{setting.table} *\].*\n?", text, re.MULTILINE):
        return text[: header.end()] + ("" if header[0].endswith("\n") else "\n") + line + text[header.end() :]
    start = 1 if text.startswith("\ufeff") else 0
    return f"{text[:start]}{setting.table}.{line}{text[start:]}"


def _without_ours(text: str) -> str:
    return re.sub(rf"[^\n\ufeff]*{_MARK}\r?\n", "", text)


def is_installed() -> bool:
    return _without_ours(_read()) != _read()


def install() -> list[str]:
    old = _read()
    text = _without_ours(old)
    theirs = _parsed(text)
    if all(_value(_parsed(old), setting) == setting.value for setting in _settings()):
        return []
    for setting in _settings():
        present = _value(theirs, setting)
        if present is None:
            text = _with(text, setting)
        elif present != setting.value:
            return [f"Kept your own {setting.table}.{setting.key} in {_path()}; remove it to get costline's footer."]
    _parsed(text)
    write_file(_path(), text.encode(errors="surrogateescape"))
    return [f"Set the footer in {_path()}; restart Codex to see it."]


def uninstall() -> list[str]:
    if not is_installed():
        return []
    if text := _without_ours(_read()):
        write_file(_path(), text.encode(errors="surrogateescape"))
    else:
        _path().unlink()
    return [f"Removed the footer from {_path()}"]
