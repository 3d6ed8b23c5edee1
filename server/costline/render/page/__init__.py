"""The breakdown and the charts as one HTML page that needs nothing else."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path

from costline.protocol.chat import Breakdown
from costline.render.page.breakdown import header, note_list, tables
from costline.render.page.trends import trends
from costline.render.terminal.sections import chat_title
from costline.render.terminal.series import Series


@cache
def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _policy_source(text: str, nonce: str | None) -> str:
    """How the security policy names one inline style or script: by the host's nonce, or else by its hash."""
    if nonce:
        return f"'nonce-{nonce}'"
    digest = b64encode(sha256(text.encode()).digest()).decode()
    return f"'sha256-{digest}'"


def page(breakdown: Breakdown, series: Series, nonce: str | None = None) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    nonce = escape(nonce) if nonce else None
    nonce_attribute = f' nonce="{nonce}"' if nonce else ""
    policy = (
        f"default-src 'none'; style-src {_policy_source(style, nonce)}; script-src {_policy_source(script, nonce)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(chat_title(breakdown))} · costline</title>
<style{nonce_attribute}>{style}</style>
</head>
<body>
<main>
{header(breakdown)}
{note_list(breakdown)}
{trends(series)}
{tables(breakdown)}
<footer>Worked out by costline from local session files. A provider's bill can differ.</footer>
</main>
<script{nonce_attribute}>{script}</script>
</body>
</html>
"""
