"""Sets up the clients in agents and editors."""


def client_states() -> dict[str, str]:
    """Whether each client is installed, in words."""
    return {}
