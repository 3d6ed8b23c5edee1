"""What the Pi extension asks for a subagent, which has no server, and for a chat whose server is slow."""

from costline.agents.hook import Duty, HookInput

_DUTIES: dict[str, Duty] = {"turn_start": "refuse", "agent_end": "save"}


class Input(HookInput):
    def duty(self) -> Duty:
        return _DUTIES.get(self.hook_event_name, "ignore")

    def budget_command(self) -> str:
        return "/budget"
