"""The Qwen Code extension, and the status line in `settings.json`."""

from costline.install.agent import state_with_caps, warnings_about_caps
from costline.install.extension import Extension
from costline.install.status_line import StatusLineSetting

_EXTENSION = Extension("qwen")


def _status_line() -> StatusLineSetting:
    colours: dict[str, object] = {"respectUserColors": True}
    return StatusLineSetting("qwen", ("statusline", "qwen"), section="ui", options=colours, allows_comments=True)


def install(force: bool) -> list[str]:
    status_line = _status_line()
    changes = _EXTENSION.install()
    advice = ["Restart Qwen Code. Then try /cost, /trends and /budget."] if changes else []
    return [*changes, *status_line.install(force), *advice, *warnings_about_caps("qwen")]


def uninstall() -> list[str]:
    status_line = _status_line()
    return [*_EXTENSION.uninstall(), *status_line.uninstall()]


def state() -> str:
    return state_with_caps("qwen", _status_line().state(_EXTENSION.state()))
