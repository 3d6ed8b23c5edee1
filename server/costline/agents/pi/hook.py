"""What the Pi extension asks from inside a subagent, where no server runs."""

from costline.agents.hook import Duty, HookInput

_DUTIES: dict[str, Duty] = {"turn_start": "refuse", "agent_end": "save"}


class Input(HookInput):
    def duty(self) -> Duty:
        return _DUTIES.get(self.hook_event_name, "ignore")
