"""What the Pi extension asks from inside a subagent, where no server runs."""

from costline.agents.hook import HookInput


class Input(HookInput):
    def precedes_request(self) -> bool:
        return self.hook_event_name == "turn_start"
