"""The answer to `costline/render`."""

from collections.abc import Callable

from costline.protocol.chat import Breakdown
from costline.protocol.frame import Frame
from costline.protocol.requests import RenderParams
from costline.render.terminal.cells import clip, tidy
from costline.render.terminal.cost import cost_frame
from costline.render.terminal.keys import CLOSE
from costline.render.terminal.series import Series
from costline.render.terminal.trends import trends_frame
from costline.render.terminal.widget import widget_line
from costline.render.text import clean


def render(params: RenderParams, series: Series, breakdown: Callable[[], Breakdown], title: str) -> Frame:
    width, height, key = params.width, params.height, params.key or ""
    if params.view == "cost":
        frame = cost_frame(breakdown(), title=clean(title), width=width, height=height, cursor=params.cursor, key=key)
    elif params.view == "trends":
        frame = trends_frame(series, clean(title), width, height, params.cursor, key)
    else:
        frame = Frame([widget_line(series, width)])
    frame.lines = [clip(tidy(line), width) for line in frame.lines[:height]]
    frame.close = key in CLOSE
    return frame
