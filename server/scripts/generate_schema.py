"""Writes the JSON Schema, the type blocks of protocol.md and the TypeScript clients' types from the wire structs.

With --check, it writes nothing and fails if a file is out of date.
"""

import json
import sys
from pathlib import Path

from wire_types.document import with_current_types
from wire_types.json_schema import json_schema
from wire_types.typescript import typescript

ROOT = Path(__file__).resolve().parents[2]


def generated_files() -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    schema = json_schema()
    return {
        "protocol.md": with_current_types((ROOT / "protocol.md").read_text("utf-8")),
        "docs/protocol.schema.json": json.dumps(schema, indent=1) + "\n",
        "clients/shared/protocol.ts": typescript(
            schema,
            requests=["subscribe", "unsubscribe", "settings", "hint", "render", "gate", "budget", "cost", "trends"],
            notifications=["status"],
        ),
        "clients/vscode/src/wire.ts": typescript(
            schema,
            requests=["subscribe", "unsubscribe", "page", "sessions", "budget", "checkBudget"],
            notifications=["status", "brief", "overview"],
        ),
    }


def main() -> int:
    only_check = "--check" in sys.argv[1:]
    exit_status = 0
    for name, text in generated_files().items():
        path = ROOT / name
        if path.exists() and path.read_text("utf-8") == text:
            continue
        if only_check:
            print(f"{name} is out of date; run python server/scripts/generate_schema.py")
            exit_status = 1
        else:
            path.write_text(text, "utf-8", newline="\n")
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
