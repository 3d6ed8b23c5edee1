"""The answer to `costline/render`."""

from collections.abc import Callable

from costline.model.errors import UserError
from costline.protocol.chat import Breakdown, Status
from costline.protocol.frame import Frame
from costline.protocol.overview import Overview
from costline.protocol.requests import RenderParams
from costline.render.terminal.cells import clip, tidy
from costline.render.terminal.keys import CLOSE
from costline.render.terminal.screen import Screen
from costline.render.terminal.series import Series
from costline.render.terminal.views import OVERVIEW_VIEWS, VIEW_NAMES, VIEWS, Subject
from costline.render.text import clean


def render(
    params: RenderParams, series: Series, breakdown: Callable[[], Breakdown], title: str, status: Callable[[], Status]
) -> Frame:
    """A view of one chat. Raises UserError for an unknown view."""
    if params.view not in VIEWS:
        raise UserError(f"there is no view {params.view[:40]!r}; expected one of {', '.join(VIEW_NAMES)}")
    subject = Subject(title=clean(title), series=series, breakdown=breakdown, status=status)
    return drawn(params, lambda screen: VIEWS[params.view](subject, screen))


def render_overview(params: RenderParams, overview: Overview) -> Frame:
    return drawn(params, lambda screen: OVERVIEW_VIEWS[params.view](overview, screen))


def drawn(params: RenderParams, draw: Callable[[Screen], Frame]) -> Frame:
    """A frame that never exceeds the size asked for, whatever the view drew."""
    screen = Screen(width=params.width, height=params.height, cursor=params.cursor, key=params.key or "")
    frame = draw(screen)
    frame.lines = [clip(tidy(line), screen.width) for line in frame.lines[: screen.height]]
    frame.close = screen.key in CLOSE
    return frame
