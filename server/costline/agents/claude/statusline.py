"""The JSON that Claude Code gives its status line command."""

from typing import Annotated

from msgspec import Meta, field

from costline.agents.decoding import Count, Name, Shape
from costline.agents.statusline import StatusLineInput
from costline.model.facts import PlanReading

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10_080}


class Model(Shape):
    id: Name = ""


class Effort(Shape):
    level: Name | None = None


class ContextWindow(Shape):
    context_window_size: Count = 0
    current_usage: dict[str, object] | None = None


class Limit(Shape):
    used_percentage: Annotated[float, Meta(ge=0, le=10**6)] | None = None
    resets_at: Annotated[float, Meta(ge=0, le=2**32)] | None = None


class RateLimits(Shape):
    five_hour: Limit | None = None
    seven_day: Limit | None = None


class Input(StatusLineInput):
    model: Model = field(default_factory=Model)
    effort: Effort | None = None
    context_window: ContextWindow = field(default_factory=ContextWindow)
    rate_limits: RateLimits | None = None

    def window_size(self) -> int | None:
        return self.context_window.context_window_size or None

    def model_name(self, last_model: str | None) -> str | None:
        model = self.model.id.removesuffix("[1m]")
        # An alias stands for a dated id, which only the transcript has.
        is_alias = last_model is not None and last_model.startswith(f"{model}-20")
        return last_model if is_alias or not model else model

    def effort_level(self) -> str | None:
        return self.effort.level if self.effort else None

    def readings(self, observed_at: int) -> list[PlanReading]:
        found = []
        for name, minutes in _WINDOW_MINUTES.items():
            limit: Limit | None = getattr(self.rate_limits, name, None)
            if limit and limit.used_percentage is not None:
                resets_at = int(limit.resets_at * 1000) if limit.resets_at else None
                found.append(PlanReading(None, minutes, limit.used_percentage, resets_at, observed_at))
        return found

    def is_metered(self) -> bool | None:
        if self.readings(observed_at=0):
            return False
        # Plan windows appear only after a response, so until then their absence says nothing.
        return True if self.context_window.current_usage is not None else None
