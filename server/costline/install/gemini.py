"""The Gemini CLI extension. No settings change."""

from costline.install.extension import Extension

_EXTENSION = Extension("gemini")


def install(force: bool) -> list[str]:
    changes = _EXTENSION.install()
    return changes and [*changes, "Restart Gemini CLI. Then try /cost, /trends and /budget."]


def uninstall() -> list[str]:
    return _EXTENSION.uninstall()


def state() -> str:
    return _EXTENSION.state()
