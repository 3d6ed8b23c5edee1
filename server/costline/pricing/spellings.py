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

# These stay uncompiled until an id needs one, as most ids are plain and the status line must start quickly.
_REGION = r"global|(us-gov|us|eu|apac|au|jp|ca|in)|(us|us-gov|eu|ap|ca|sa|me|af|il|mx)-[a-z]+-\d"
_BEDROCK_ARN = r"arn:aws[a-z-]*:bedrock:[^/]*:(?:inference-profile|foundation-model)/(?P<name>.+)"
_BEDROCK_ID = r"(?:(?P<region>[a-z-]+)\.)?(?P<vendor>anthropic|openai)\.(?P<name>.+?)(?:-v\d(?::\d)?)?"
_VERTEX_PATH = r"(?:projects/[^/]+/locations/(?P<region>[^/]+)/)?publishers/(?P<vendor>[^/]+)/models/(?P<name>.+)"
_VERTEX_ID = r"(?P<name>.+?)(?:-v\d)?@(?:(?P<date>\d{8})|default)"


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
        for rule in (_gateway_prefixes, _bedrock_arn, _bedrock_id, _vertex_path, _vertex_id, _fast_mode):
            rule(spelling)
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


def _bedrock_arn(spelling: Spelling) -> None:
    """`arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-sonnet-4-6`."""
    name = spelling.names[-1]
    if name.startswith("arn:") and (found := re.fullmatch(_BEDROCK_ARN, name)):
        spelling.cloud = "bedrock"
        spelling.names.append(found["name"])


def _bedrock_id(spelling: Spelling) -> None:
    """`us.anthropic.claude-sonnet-4-5-20250929-v1:0`, `openai.gpt-6.2-sol`."""
    name = spelling.names[-1]
    found = re.fullmatch(_BEDROCK_ID, name) if "anthropic." in name or "openai." in name else None
    if found and (found["region"] is None or re.fullmatch(_REGION, found["region"])):
        spelling.cloud = "bedrock"
        spelling.region = found["region"] or spelling.region
        spelling.vendor = found["vendor"]
        spelling.names.append(found["name"])


def _vertex_path(spelling: Spelling) -> None:
    """`projects/shop/locations/global/publishers/google/models/gemini-4-argon`."""
    name = spelling.names[-1]
    if "publishers/" in name and (found := re.fullmatch(_VERTEX_PATH, name)):
        spelling.cloud = "vertex"
        spelling.region = found["region"] or spelling.region
        spelling.vendor = found["vendor"]
        spelling.names.append(found["name"])


def _vertex_id(spelling: Spelling) -> None:
    """`claude-haiku-4-5@20251001`, `claude-sonnet-4-6@default`."""
    name = spelling.names[-1]
    if "@" in name and (found := re.fullmatch(_VERTEX_ID, name)):
        spelling.cloud = "vertex"
        spelling.names.append(f"{found['name']}-{found['date']}" if found["date"] else found["name"])


def _fast_mode(spelling: Spelling) -> None:
    """`claude-opus-4.8-fast`: Copilot and OpenRouter sell Claude's fast mode as a model."""
    name = spelling.names[-1]
    if name.startswith("claude-") and name.endswith("-fast"):
        spelling.tier = "fast"
        spelling.names.append(name.removesuffix("-fast"))
