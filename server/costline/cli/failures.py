"""Says in one line why a command failed. Only a fault in costline itself ends in a traceback."""

import os
import sys
from contextlib import suppress

from costline.model.errors import UserError
from costline.render.text import clean

_FAILED = 1
_PIPE_CLOSED = 141  # As if SIGPIPE had ended the process.


def report_failure(error: Exception) -> int:
    """Returns the exit status. Raises the error again if nobody but costline can have caused it."""
    if _was_interrupted(error):
        raise KeyboardInterrupt from None
    if isinstance(error, BrokenPipeError):
        return _PIPE_CLOSED
    explanation = _explanation(error)
    if explanation is None:
        raise error
    with suppress(OSError):  # Standard error can be on the same full disk.
        print("costline:", "\n".join(map(clean, explanation.split("\n"))), file=sys.stderr)
    return _FAILED


def _was_interrupted(error: BaseException | None) -> bool:
    """Python wraps a Ctrl-C in another error when it lands in the making of a class or an extension module."""
    while error is not None:
        if isinstance(error, KeyboardInterrupt):
            return True
        error = error.__cause__ or error.__context__
    return False


def _explanation(error: Exception) -> str | None:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, FileNotFoundError) and error.filename is None and _is_current_folder_gone():
        return "the current folder no longer exists; change to another, or give an absolute path"
    if isinstance(error, OSError):
        reason = error.strerror or str(error)
        return reason if error.filename is None else f"{error.filename}: {reason}"
    if isinstance(error, UnicodeEncodeError):
        return "an argument or a path is not valid UTF-8"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return None


def _is_current_folder_gone() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False
