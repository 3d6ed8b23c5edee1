"""A chart as SVG. Call n spans x from n to n + 1, so the script scrolls by changing the view box alone."""

from collections import defaultdict

from costline.protocol.chat import Point
from costline.render.terminal.charts import CAP, LEVELS, Chart, Effort, rank

HEIGHT = 200
_LEAST = 3  # Anything above zero shows.


def plot(chart: Chart, calls: list[Point]) -> str:
    shapes = _steps(chart, calls) if isinstance(chart, Effort) else _bars(chart, calls)
    if chart.area:
        dashes = "".join(f"M{index} 0V{HEIGHT}" for index, call in enumerate(calls) if call.compaction)
        shapes += dashes and f'<path class="cut" d="{dashes}"/>'
    box = f"0 0 {len(calls)} {HEIGHT}"
    return f'<svg viewBox="{box}" preserveAspectRatio="none" role="img" aria-label="{chart.title}">{shapes}</svg>'


def _paths(kind: str, paths: dict[str, list[str]]) -> str:
    return "".join(f'<path class="{kind} {style}" d="{"".join(parts)}"/>' for style, parts in paths.items())


def _bars(chart: Chart, calls: list[Point]) -> str:
    """One path for each colour. A bar is a thick stroke, which takes the fewest bytes."""
    paths: dict[str, list[str]] = defaultdict(list)
    for index, call in enumerate(calls):
        if height := chart.height(call):
            top = HEIGHT - max(round(height * HEIGHT), _LEAST)
            if cap := round(chart.cap(call) * HEIGHT):
                paths[CAP].append(f"M{index}.5 {top}v{cap}")
            paths[chart.paint(call)].append(f"M{index}.5 {top + cap}V{HEIGHT}")
    return _paths("area" if chart.area else "bars", paths)


def _steps(chart: Effort, calls: list[Point]) -> str:
    paths: dict[str, list[str]] = defaultdict(list)
    before = None
    for index, call in enumerate(calls):
        level = rank(call.effort)
        now = None if level is None else (chart.paint(call), round(HEIGHT * (1 - (level + 0.5) / len(LEVELS))))
        if now and now == before:
            paths[now[0]][-1] = f"H{index + 1}"
        elif now:
            paths[now[0]] += [f"M{index} {(before or now)[1]}V{now[1]}", f"H{index + 1}"]
        before = now
    return _paths("steps", paths)
