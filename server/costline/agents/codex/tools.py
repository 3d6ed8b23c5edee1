"""Tells how a Codex tool call ended, which is often only in its output."""

import re

from msgspec import Raw

from costline.model.rows import Outcome

_DENIALS = (b"rejected by user", b"rejected due to unacceptable risk", b"blocked by PreToolUse hook")
_EXIT_CODE = rb'(?:Process exited with code |Exit code: |"metadata\\": ?\{\\"exit_code\\": ?)(-?\d{1,9})'


def outcome_of(name: str, output: Raw, commands: Outcome) -> Outcome:
    """`commands` is the worst end among the commands that the call ran, where the file lists them."""
    if commands != "ok":
        return commands
    opening = bytes(memoryview(output)[:400])
    if name == "exec":
        # A script's own verdict comes first, before anything that its commands printed.
        if opening.find(b"Script failed", 0, 64) < 0 and opening.find(b"blocked by", 0, 100) < 0:
            return "ok"
    elif code := re.search(_EXIT_CODE, opening) or re.search(_EXIT_CODE, bytes(memoryview(output)[-120:])):
        return "failed" if int(code[1]) else "ok"
    if any(words in opening for words in _DENIALS):
        return "denied"
    return "failed" if opening.find(b"Script failed", 0, 64) >= 0 else "ok"
