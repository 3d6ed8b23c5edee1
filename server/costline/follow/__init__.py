"""Complete new lines from a file, and change hints from the file system."""
