"""Every type that goes over the wire. Their comments become the type blocks of protocol.md."""
