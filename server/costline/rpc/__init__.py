"""The stdio server: transport, lifecycle and subscriptions. Nothing outside this package imports pygls."""
