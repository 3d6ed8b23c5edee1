"""What Bedrock, Vertex and Azure add to a model's list price."""

from costline.pricing.entries import ONE

_GOVERNMENT = "us-gov"
_ANY_REGION = "regional"

# Platforms, as readers and agents' provider ids name them, with the name that the table uses.
CLOUD_NAMES = {
    "bedrock": "bedrock",
    "amazon-bedrock": "bedrock",
    "vertex": "vertex",
    "google-vertex": "vertex",
    "google-vertex-anthropic": "vertex",
    "azure": "azure",
    "azure-openai-responses": "azure",
    "foundry": "azure",
}


def premium(regions: dict[str, int], region: str | None, setting: int | None) -> int | None:
    """The multiplier of a call on one cloud, or None if it is not known, which makes the list price a floor.

    `regions` has the model's multipliers there: by region, with "regional" for any other but a government's. It is
    empty for a model that costs the same everywhere. `setting` is the user's, for when the table cannot tell.
    """
    if not regions or region == "global":
        return ONE
    if region is None:
        has_premium = any(times != ONE for name, times in regions.items() if name != _GOVERNMENT)
        return setting if has_premium else ONE
    if region.startswith(_GOVERNMENT):
        return regions.get(_GOVERNMENT, setting)
    return regions.get(region, regions.get(_ANY_REGION, setting))
