"""The Gemini CLI extension. No settings change."""

from costline.install.agent import state_with_caps, warnings_about_caps
from costline.install.extension import Extension

_EXTENSION = Extension("gemini")


def install(force: bool) -> list[str]:
    changes = _EXTENSION.install()
    advice = ["Restart Gemini CLI. Then try /cost, /trends and /budget."] if changes else []
    return [*changes, *advice, *warnings_about_caps("gemini")]


def uninstall() -> list[str]:
    return _EXTENSION.uninstall()


def state() -> str:
    return state_with_caps("gemini", _EXTENSION.state())
