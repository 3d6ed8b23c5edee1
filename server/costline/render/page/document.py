"""What every page has: its style, its script, its security policy, and a list of views of which one is on show."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import NamedTuple

from costline.render.terminal.describe import clock

# They share one scope, and the last one starts the page.
_SCRIPTS = ("dom.js", "charts.js", "chart_input.js", "views.js")


class View(NamedTuple):
    """One screenful. An element with `data-open="<id>"` leads to it."""

    id: str
    html: str


@cache
def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _policy_source(text: str, nonce: str | None) -> str:
    """How the security policy names one inline style or script: by the host's nonce, or else by its hash."""
    if nonce:
        return f"'nonce-{nonce}'"
    digest = b64encode(sha256(text.encode()).digest()).decode()
    return f"'sha256-{digest}'"


def full_time(milliseconds: int) -> str:
    """A time that is still right when the page is read later, or somewhere else."""
    return clock(milliseconds, "%Y-%m-%d %H:%M %Z")


def document(title: str, views: list[View], *, is_live: bool, nonce: str | None) -> str:
    """The first view is on show. The others wait in templates, which a browser neither styles nor lays out.

    A page is live if its host will post it updates.
    """
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    nonce = escape(nonce) if nonce else None
    nonce_attribute = f' nonce="{nonce}"' if nonce else ""
    policy = (
        f"default-src 'none'; style-src {_policy_source(style, nonce)}; script-src {_policy_source(script, nonce)}; "
        "base-uri 'none'; form-action 'none'"
    )
    first, *others = views
    templates = "\n".join(
        f'<template data-view="{escape(view.id)}">{view.html}</template>' for view in [View(first.id, ""), *others]
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} · costline</title>
<style{nonce_attribute}>{style}</style>
</head>
<body>
<main{" data-live" if is_live else ""}>
<div id="view">{first.html}</div>
<footer>Worked out by costline from local session files. A provider's bill can differ.</footer>
{templates}
</main>
<script{nonce_attribute}>{script}</script>
</body>
</html>
"""
