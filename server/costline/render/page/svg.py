"""A chart as SVG. Call n spans x from n to n + 1, so the script scrolls and zooms by changing the view box alone."""

from collections import defaultdict

from costline.protocol.chat import Point
from costline.render.terminal.charts import EFFORTS, UPPER_PART_STYLE, Chart, EffortChart, effort_rank

_HEIGHT = 200
_LEAST_BAR_HEIGHT = 3  # Anything above zero shows.


def plot(chart: Chart, calls: list[Point]) -> str:
    shapes = _steps(chart, calls) if isinstance(chart, EffortChart) else _bars(chart, calls)
    if chart.is_area:
        compactions = "".join(f"M{index} 0V{_HEIGHT}" for index, call in enumerate(calls) if call.compaction)
        if compactions:
            shapes += f'<path class="cut" d="{compactions}"/>'
    box = f"0 0 {len(calls)} {_HEIGHT}"
    return f'<svg viewBox="{box}" preserveAspectRatio="none" role="img" aria-label="{chart.title}">{shapes}</svg>'


def running_total_plot(totals: list[float]) -> str:
    """An area that rises with each call by what the call cost."""
    top = totals[-1] or 1
    commands, previous_y = [f"M0 {_HEIGHT}"], _HEIGHT
    for index, total in enumerate(totals):
        y = round(_HEIGHT * (1 - total / top))
        if y != previous_y:
            commands.append(f"H{index}V{y}")
        previous_y = y
    area = f'<path class="filled accent" d="{"".join(commands)}H{len(totals)}V{_HEIGHT}Z"/>'
    return f'<svg viewBox="0 0 {len(totals)} {_HEIGHT}" preserveAspectRatio="none" aria-hidden="true">{area}</svg>'


def _paths(kind: str, commands_by_style: dict[str, list[str]]) -> str:
    return "".join(
        f'<path class="{kind} {style}" d="{"".join(commands)}"/>'
        for style, commands in commands_by_style.items()
        if commands
    )


def _bars(chart: Chart, calls: list[Point]) -> str:
    """One path for each colour. A bar is a thick stroke, which takes the fewest bytes."""
    # In a long chat many bars share a pixel. Upper parts go behind, and the rarer colours come later and so in front.
    commands: dict[str, list[str]] = defaultdict(list, {"missing": [], UPPER_PART_STYLE: [], chart.colour: []})
    for index, call in enumerate(calls):
        height = chart.height(call)
        if height is None:
            commands["missing"].append(f"M{index}.5 0V{_HEIGHT}")
        elif height:
            top = _HEIGHT - max(round(height * _HEIGHT), _LEAST_BAR_HEIGHT)
            if upper_part := round(chart.upper_part(call) * _HEIGHT):
                commands[UPPER_PART_STYLE].append(f"M{index}.5 {top}v{upper_part}")
            commands[chart.bar_style(call)].append(f"M{index}.5 {top + upper_part}V{_HEIGHT}")
    return _paths("area" if chart.is_area else "bars", commands)


def _steps(chart: EffortChart, calls: list[Point]) -> str:
    """A line that steps up or down where the effort changes, and breaks where it is not known."""
    commands: dict[str, list[str]] = defaultdict(list)
    previous_style = previous_y = None
    for index, call in enumerate(calls):
        rank = effort_rank(call.effort)
        if rank is None:
            previous_style = previous_y = None
            continue
        style = chart.bar_style(call)
        y = round(_HEIGHT * (1 - (rank + 0.5) / len(EFFORTS)))
        if (style, y) == (previous_style, previous_y):
            commands[style][-1] = f"H{index + 1}"  # Lengthen the last stroke.
        else:
            start_y = y if previous_y is None else previous_y
            commands[style] += [f"M{index} {start_y}V{y}", f"H{index + 1}"]
        previous_style, previous_y = style, y
    return _paths("steps", commands)
