"""What a coding-agent chat really costs, subagents included."""

VERSION = "0.1.0"
