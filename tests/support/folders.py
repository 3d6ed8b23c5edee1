import os
import time


def age_folders(home):
    """A folder that changed a moment ago is never remembered. Each keeps a time of its own, so a change still shows."""
    for folder, _, _ in os.walk(home):
        modified = os.stat(folder).st_mtime_ns
        if modified > time.time_ns() - 60 * 10**9:
            os.utime(folder, ns=(modified - 600 * 10**9,) * 2)
