"""Which lines are about Codex's tools, and how a tool call ended, which is often only in its output."""

from msgspec import Raw

from costline.agents.codex.legacy import exit_code_in
from costline.model.rows import Outcome

# How the lines begin that an outline passes over: tool calls, their output, and the model's words.
TOOL_LINES = (
    rb'\{"timestamp":"[^"]*+",(?:"ordinal":\d++,)?"type":"(?:'
    rb'response_item","payload":\{"type":"'
    rb'(?:(?:function|custom_tool)_call(?:(?P<call>")|(?P<output>_output"))|message"|reasoning")'
    rb'|event_msg","payload":\{"type":"item_completed",[^{]*+'
    rb'\{"type":"(?:CommandExecution|FileChange|McpToolCall|AgentMessage|Reasoning)")'
)

_DENIALS = (
    b"rejected by user",
    b"rejected by configuration",
    b"rejected due to unacceptable risk",
    b"automatic approval review denied",
    b"blocked by PreToolUse hook",
    b"blocked by policy",
    b"policy forbids commands",
    b"approval required by policy",
    b"; reject command",
    b"you cannot ask for escalated permissions",
    b"cannot request additional permissions",
    b"requires approval, but approval policy is",
    b"` rejected: ",
    b"patch rejected: ",
)


def outcome_of(name: str, output: Raw, commands: Outcome) -> Outcome:
    """`commands` is the worst end among the commands that the call ran, where the file lists them."""
    if commands != "ok":
        return commands
    text = memoryview(output)
    start = text[:400].tobytes()
    # A script's own verdict comes first, before anything that its commands printed. `find` is quicker than `in`.
    script_failed = start.find(b"Script failed", 0, 64) >= 0
    if name == "exec":
        if not script_failed and start.find(b"blocked by", 0, 100) < 0:
            return "ok"
    elif (code := exit_code_in(start, bytes(text[-120:]))) is not None:
        return "failed" if code else "ok"
    # A refusal can quote a long command before it gives its reason.
    is_error = script_failed or b" failed" in start[:64]
    verdict = start + bytes(text[-400:]) if is_error else start
    if any(verdict.find(words) >= 0 for words in _DENIALS):
        return "denied"
    return "failed" if script_failed else "ok"
