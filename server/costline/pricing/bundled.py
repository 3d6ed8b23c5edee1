"""Look-ups in the bundled table that touch only the entry asked for.

Importing a TOML parser would cost a status line more than all the rest of pricing. The generator writes one
`key = value` per line and keeps lists on one line, so splitting is enough; a test holds this to tomllib's reading.
"""

import os

from costline.pricing.entries import Entry, Fields, entry

FILE = os.path.join(os.path.dirname(__file__), "prices.toml")


class Bundled:
    def __init__(self) -> None:
        with open(FILE, "rb") as file:
            self.text = file.read().decode()

    @property
    def date(self) -> str:
        start = self.text.index("# Prices as of ") + len("# Prices as of ")
        return self.text[start : start + 10]

    def find(self, section: str, model: str) -> Entry | None:
        """The entry of `section`, "model" or "context", that lists this id."""
        header, quoted = f"\n[[{section}]]\n", f'"{model}"'
        hit = self.text.find(header)
        while (hit := self.text.find(quoted, hit + 1)) >= 0:
            line = self.text.rfind("\n", 0, hit) + 1
            if self.text.endswith(header, 0, line) and model in (found := self._entry_at(line)).ids:
                return found
        return None

    def entries(self, section: str) -> list[Entry]:
        return [_parse(block) for block in self.text.split("\n\n") if block.startswith(f"[[{section}]]\n")]

    def _entry_at(self, start: int) -> Entry:
        end = self.text.find("\n\n", start)
        return _parse(self.text[start : end if end >= 0 else None])


def _parse(block: str) -> Entry:
    """One entry. The generator separates entries, and nothing inside them, with a blank line."""
    top: Fields = {}
    current = top
    for line in block.splitlines():
        key, _, value = line.partition(" = ")
        if line.startswith("#"):
            continue
        if value:
            current[key] = [item.strip('"') for item in value[1:-1].split(", ")] if value[0] == "[" else value
        elif len(path := line.strip("[]").split(".")) == 2:
            top.setdefault(path[1], []).append(current := {})
        elif len(path) == 3:
            top[path[1]][-1][path[2]] = current = {}
    return entry(top)
