class UserError(Exception):
    """A problem the user can fix. Its message is shown as it is, with no traceback."""
