"""The trends, cost and widget views as lines of styled text, laid out once for every client."""
