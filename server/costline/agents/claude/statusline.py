"""The JSON that Claude Code gives its status line command."""

from typing import Annotated

from msgspec import Meta, field

from costline.agents.decoding import Count, Name, Shape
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


class Input(Shape):
    transcript_path: str = ""
    cwd: str | None = None
    model: Model = field(default_factory=Model)
    effort: Effort | None = None
    context_window: ContextWindow = field(default_factory=ContextWindow)
    rate_limits: RateLimits | None = None

    def windows(self, last_model: str | None) -> dict[str, int]:
        """The context window, under the model's name as transcripts write it."""
        size, model = self.context_window.context_window_size, self.model.id.removesuffix("[1m]")
        # An alias stands for a dated id, which only the transcript has.
        model = last_model if last_model and (not model or last_model.startswith(f"{model}-20")) else model
        return {model: size} if size and model else {}

    def readings(self, observed_at: int) -> list[PlanReading]:
        limits = {minutes: getattr(self.rate_limits, name, None) for name, minutes in _WINDOW_MINUTES.items()}
        return [
            PlanReading(
                None, minutes, limit.used_percentage, limit.resets_at and int(limit.resets_at * 1000), observed_at
            )
            for minutes, limit in limits.items()
            if limit and limit.used_percentage is not None
        ]

    @property
    def has_had_a_response(self) -> bool:
        return self.context_window.current_usage is not None
