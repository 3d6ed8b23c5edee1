"""The answer to `costline/render`."""

from collections.abc import Callable

from costline.views.draw.cells import clip, tidy
from costline.views.draw.cost import cost_frame
from costline.views.draw.frame import Frame
from costline.views.draw.keys import CLOSE
from costline.views.draw.series import Series
from costline.views.draw.trends import trends_frame
from costline.views.draw.widget import widget_line
from costline.views.format import clean
from costline.views.requests import RenderParams
from costline.views.wire import Breakdown


def render(params: RenderParams, series: Series, breakdown: Callable[[], Breakdown], title: str) -> Frame:
    width, height, key = params.width, params.height, params.key or ""
    if params.view == "cost":
        frame = cost_frame(breakdown(), clean(title), width, height, params.cursor, key)
    elif params.view == "trends":
        frame = trends_frame(series, clean(title), width, height, params.cursor, key)
    else:
        frame = Frame([widget_line(series, width)])
    frame.lines = [clip(tidy(line), width) for line in frame.lines[:height]]
    frame.close = key in CLOSE
    return frame
