"""What a coding-agent chat really costs, subagents included."""

# The only place that has it. The build reads it from here, and installers write it into the clients' manifests.
VERSION = "0.3.0"
