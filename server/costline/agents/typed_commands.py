"""costline's commands as plain prompts, for an agent that lets a client add no commands of its own."""

from costline.model.caps import looks_like_a_change, scope_named

_LONGEST_COMMAND = 200


def command_in_prompt(prompt: str, chat_id: str) -> list[str] | None:
    """Its name and arguments. A sentence that only begins like a command belongs to the model."""
    if len(prompt) > _LONGEST_COMMAND:
        return None
    match prompt.strip().removesuffix(f" {chat_id}").split():
        case ["costline", "cost" | "trends" as name]:
            return [name]
        case ["costline", "budget", *words] if all(scope_named(word) or looks_like_a_change(word) for word in words):
            return ["budget", *words]
    return None
