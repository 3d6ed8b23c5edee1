"""How clouds and gateways spell a model's id.

Each rule takes off one wrapping that a platform is known to add. What is left must still be a listed id or alias,
letter for letter apart from case, so a model is never priced because its name is like another's.
"""

import re

from msgspec import Struct

LONG_WINDOW = "[1m]"  # Claude Code's mark for a model with its long window selected.

# No platform's id is near this long, and the rules below need not be quick on one that is.
_LONGEST_ID = 300

# Prefixes before a slash, as LiteLLM, OpenRouter and other gateways write them. A prefix that is not here, such as
# `ollama/`, may be a local copy or another host with prices of its own, so it stays on.
_GATEWAYS = {"openrouter", "litellm", "litellm_proxy", "github_copilot", "github-copilot", "vercel_ai_gateway"}
_ROUTES = {"models", "converse", "invoke", "responses"}  # Which of a platform's APIs was called.
_CLOUDS = {
    "bedrock": "bedrock",
    "bedrock_converse": "bedrock",
    "bedrock_mantle": "bedrock",
    "amazon-bedrock": "bedrock",
    "vertex": "vertex",
    "vertex_ai": "vertex",
    "google-vertex": "vertex",
    "azure": "azure",
    "azure_ai": "azure",
}
_VENDORS = {  # With the provider id that the table uses.
    "anthropic": "anthropic",
    "openai": "openai",
    "google": "google",
    "gemini": "google",
    "deepseek": "deepseek",
    "zai": "zai",
    "z-ai": "zai",
    "moonshot": "moonshotai",
    "moonshotai": "moonshotai",
    "minimax": "minimax",
    "mistral": "mistral",
    "mistralai": "mistral",
    "xai": "xai",
    "x-ai": "xai",
    "qwen": "alibaba",
    "alibaba": "alibaba",
    "dashscope": "alibaba",
}

_REGION = r"global|us-gov|us|eu|apac|au|jp|ca|in|(?:us|us-gov|eu|ap|ca|sa|me|af|il|mx)-[a-z]+-\d"


class _CloudRule(Struct):
    """One form of a cloud's ids. The pattern's groups are `name`, and perhaps `region`, `vendor` and `date`."""

    cloud: str
    marks: tuple[str, ...]  # Such an id has one of these. Most have none, and no pattern is compiled for them.
    pattern: str


_CLOUD_RULES = (
    # arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-sonnet-4-6
    _CloudRule(
        cloud="bedrock",
        marks=("arn:",),
        pattern=r"arn:aws[a-z-]*:bedrock:[^/]*:(?:inference-profile|foundation-model)/(?P<name>.+)",
    ),
    # us.anthropic.claude-sonnet-4-5-20250929-v1:0, openai.gpt-6.2-sol
    _CloudRule(
        cloud="bedrock",
        marks=("anthropic.", "openai."),
        pattern=rf"(?:(?P<region>{_REGION})\.)?(?P<vendor>anthropic|openai)\.(?P<name>.+?)(?:-v\d(?::\d)?)?",
    ),
    # projects/shop/locations/global/publishers/google/models/gemini-4-argon
    _CloudRule(
        cloud="vertex",
        marks=("publishers/",),
        pattern=r"(?:projects/[^/]+/locations/(?P<region>[^/]+)/)?publishers/(?P<vendor>[^/]+)/models/(?P<name>.+)",
    ),
    # claude-haiku-4-5@20251001, claude-sonnet-4-6@default
    _CloudRule(cloud="vertex", marks=("@",), pattern=r"(?P<name>.+?)(?:-v\d)?@(?:(?P<date>\d{8})|default)"),
)


class Spelling(Struct):
    """What an id says about a call."""

    names: list[str]  # In lower case: the id, and then the id after each rule that applied. None has `suffix`.
    suffix: str = ""
    vendor: str | None = None
    cloud: str | None = None
    region: str | None = None
    tier: str | None = None


def spelling_of(model: str) -> Spelling:
    name = model.lower()
    suffix = LONG_WINDOW if name.endswith(LONG_WINDOW) else ""
    spelling = Spelling(names=[name.removesuffix(suffix)], suffix=suffix)
    if len(name) <= _LONGEST_ID:
        _gateway_prefixes(spelling)
        for rule in _CLOUD_RULES:
            _cloud_form(spelling, rule)
        _thinking_variant(spelling)
        _fast_mode(spelling)
    return spelling


def _gateway_prefixes(spelling: Spelling) -> None:
    """`openrouter/anthropic/claude-sonnet-4.6`, `azure/eu/gpt-5.5`."""
    while "/" in spelling.names[-1]:
        prefix, _, rest = spelling.names[-1].partition("/")
        if prefix in _CLOUDS:
            spelling.cloud = _CLOUDS[prefix]
        elif prefix in _VENDORS:
            spelling.vendor = _VENDORS[prefix]
        elif spelling.cloud and re.fullmatch(_REGION, prefix):
            spelling.region = prefix
        elif prefix not in _GATEWAYS and prefix not in _ROUTES:
            return
        spelling.names.append(rest)


def _cloud_form(spelling: Spelling, rule: _CloudRule) -> None:
    name = spelling.names[-1]
    if any(mark in name for mark in rule.marks) and (found := re.fullmatch(rule.pattern, name)):
        parts = found.groupdict()
        spelling.cloud = rule.cloud
        spelling.region = parts.get("region") or spelling.region
        spelling.vendor = parts.get("vendor") or spelling.vendor
        spelling.names.append(f"{parts['name']}-{parts['date']}" if parts.get("date") else parts["name"])


def _thinking_variant(spelling: Spelling) -> None:
    """`claude-sonnet-4.5:thinking`. OpenRouter's other variants, such as `:free` and `:online`, change the price."""
    name = spelling.names[-1]
    if name.startswith("claude-") and name.endswith(":thinking"):
        spelling.names.append(name.removesuffix(":thinking"))


def _fast_mode(spelling: Spelling) -> None:
    """`claude-opus-4.8-fast`: Copilot and OpenRouter sell Claude's fast mode as a model."""
    name = spelling.names[-1]
    if name.startswith("claude-") and name.endswith("-fast"):
        spelling.tier = "fast"
        spelling.names.append(name.removesuffix("-fast"))
