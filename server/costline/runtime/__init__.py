"""What all work in one process shares: the services, and the way long jobs pause."""
