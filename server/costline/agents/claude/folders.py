"""Where programs other than the `claude` command keep Claude Code's chats."""

import os

from costline.settings.paths import from_environment, home

_DESKTOP_SESSIONS = "local-agent-mode-sessions"
_DESKTOP_PACKAGE = "Claude_pzs8sxrjxfjjc"  # Windows gives an app from its Store a private copy of APPDATA.
_PROJECTS = f"{os.sep}projects{os.sep}"


def other_roots() -> list[str]:
    """Those that exist. Every system's places are tried, since a home folder can be shared or copied."""
    config = from_environment("XDG_CONFIG_HOME") or home(".config")
    local_app_data = from_environment("LOCALAPPDATA") or home("AppData", "Local")
    app_data_folders = (
        home("Library", "Application Support"),
        from_environment("APPDATA") or home("AppData", "Roaming"),
        os.path.join(local_app_data, "Packages", _DESKTOP_PACKAGE, "LocalCache", "Roaming"),
        config,
    )
    roots = [
        os.path.join(config, "claude", "projects"),
        home(".config", "claude", "projects"),
        home("Library", "Developer", "Xcode", "CodingAssistant", "ClaudeAgentConfig", "projects"),
        *(os.path.join(folder, "Claude", _DESKTOP_SESSIONS) for folder in app_data_folders),
    ]
    return [root for root in roots if os.path.isdir(root)]


def is_desktops_other_file(path: str) -> bool:
    """Claude Desktop gives each chat a `.claude` folder of its own, beside the chat's uploads and outputs."""
    _, is_desktops, below = path.rpartition(_DESKTOP_SESSIONS + os.sep)
    return bool(is_desktops) and f".claude{_PROJECTS}" not in below
