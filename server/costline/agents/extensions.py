"""Extensions as Gemini CLI keeps them. Qwen Code, which began as a fork of it, does the same."""

import os

from costline.agents.client_settings import first_setting, read_settings


def is_installed(home: str) -> bool:
    return os.path.isfile(os.path.join(home, "extensions", "costline", "hooks", "hooks.json"))


def why_extension_is_off(program: str, home: str, cwd: str | None) -> str | None:
    """The last rule that fits the folder decides. A rule is a folder, with `*` for all below it and `!` for off."""
    files = read_settings([os.path.join(home, "extensions", "extension-enablement.json")])
    _, rules = first_setting(files, "costline", "overrides")
    folder = _with_slashes(cwd or os.path.expanduser("~"))
    is_off = False
    for rule in map(str, rules) if isinstance(rules, list) else ():
        named = _with_slashes(rule.removeprefix("!").removesuffix("*"))
        if folder == named or (rule.endswith("*") and folder.startswith(named)):
            is_off = rule.startswith("!")
    return f"the extension is disabled; run `{program} extensions enable costline`" if is_off else None


def _with_slashes(folder: str) -> str:
    return "/".join(["", *filter(None, folder.replace("\\", "/").split("/")), ""])
