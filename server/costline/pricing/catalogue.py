"""Finds the entry that holds for a model id, in the user's file first and then in the generated tables."""

from msgspec import Struct
from msgspec.structs import replace

from costline.pricing.clouds import CLOUD_NAMES
from costline.pricing.entries import Entry, Section
from costline.pricing.generated import GeneratedTable
from costline.pricing.spellings import Spelling, spelling_of

# Providers that sell other vendors' models at about their list price. Any other may be a local copy.
_RESELLERS = {*CLOUD_NAMES, "openrouter", "github-copilot", "vercel-ai-gateway"}

MOST_SAME_AS_STEPS = 8


class Match(Struct):
    """An entry, with what the id that led to it says about the call."""

    model: str  # The id, as the entry lists it.
    entry: Entry
    is_users: bool
    is_resold: bool  # Whether it also holds for resellers. The user's own list of providers is taken as it is.
    cloud: str | None
    region: str | None
    tier: str | None

    def serves(self, provider: str | None) -> bool:
        if provider is None or self.entry.providers is None:
            return True
        return provider in self.entry.providers or (self.is_resold and provider in _RESELLERS)


class Catalogue:
    """All entries. A match's entry is complete: `same_as` has been followed and its factor applied."""

    def __init__(self, tables: list[GeneratedTable], own: dict[Section, list[Entry]]) -> None:
        self._tables = tables
        self._own = {
            (section, name): entry for section, entries in own.items() for entry in entries for name in entry.ids
        }
        self._own_in_lower_case = {(section, name.lower()): entry for (section, name), entry in self._own.items()}

    def own_model_ids(self) -> list[str]:
        return [name for section, name in self._own if section == "model"]

    def model_ids(self) -> list[str]:
        """Every id with a price, the user's first."""
        generated = [name for table in self._tables for name in table.model_ids()]
        return list(dict.fromkeys(self.own_model_ids() + generated))

    def aliases(self) -> list[str]:
        return [alias for table in self._tables for alias in table.aliases]

    def find(self, section: Section, model: str, seller: str | None = None) -> Match | None:
        """`seller` is the cloud or provider. An entry with the id `SELLER/MODEL` holds what differs there."""
        return self._find(section, model, seller, followed=[])

    def _find(self, section: Section, model: str, seller: str | None, followed: list[Entry]) -> Match | None:
        """`followed` has the `same_as` entries that led here. They are passed over, so one may name its own id."""
        spelling = spelling_of(model)
        seller = spelling.cloud or seller
        for name in self._names(spelling):
            listed = self._generated(section, f"{seller}/{name}") if seller else None
            listed = listed or self._generated(section, name)
            if listed and spelling.vendor and spelling.vendor not in (listed.providers or ()):
                return None  # Another vendor's prefix means a proxy, whose prices are its own.
            own = self._own_entry(section, model, name)
            if section == "context" and not own and not listed:
                own = self._own_entry("model", model, name)  # With `same_as`, a model has the other's window too.
                own = own if own and own.same_as else None
            if own and not any(own is earlier for earlier in followed):
                match = _match(name, own, spelling, is_users=True)
                if own.providers is None and listed:
                    # Correcting a vendor's price must not start billing local copies of its model.
                    match.entry = replace(own, providers=listed.providers)
                    match.is_resold = section == "model"
                return self._followed(section, match, seller, [*followed, own]) if own.same_as else match
            if listed:
                match = _match(name, listed, spelling, is_users=False)
                match.is_resold = section == "model"  # A reseller's context windows are its own.
                return match
        return None

    def _followed(self, section: Section, match: Match, seller: str | None, followed: list[Entry]) -> Match | None:
        """`match` with the figures of the model that its entry names."""
        own = match.entry
        if own.same_as is None or len(followed) > MOST_SAME_AS_STEPS:
            return None
        other = self._find(section, own.same_as, seller, followed)
        if other is None:
            return None
        prices = [price.scaled(own.factor) for price in other.entry.prices]
        return replace(
            match,
            entry=replace(own, prices=prices, windows=other.entry.windows, clouds=other.entry.clouds),
            cloud=other.cloud or match.cloud,
            region=other.region or match.region,
            tier=other.tier or match.tier,
        )

    def _names(self, spelling: Spelling) -> list[str]:
        """The ids to look for, the most exact first."""
        names = list(spelling.names)
        for table in self._tables:
            if (listed_name := table.aliases.get(names[-1])) is not None:
                names.append(listed_name)
                break
        if spelling.suffix:
            return [name + spelling.suffix for name in names] + names
        return names

    def _own_entry(self, section: Section, model: str, name: str) -> Entry | None:
        # The user may give two ids that differ only in case a price each.
        exact = self._own.get((section, model)) if name == model.lower() else None
        return exact or self._own_in_lower_case.get((section, name))

    def _generated(self, section: Section, name: str) -> Entry | None:
        for table in self._tables:
            if entry := table.find(section, name):
                return entry
        return None


def _match(name: str, entry: Entry, spelling: Spelling, *, is_users: bool) -> Match:
    # An entry for `claude-opus-4.8-fast` itself already has the fast rates.
    has_tier_in_id = spelling.tier is not None and f"-{spelling.tier}" in name
    return Match(
        model=next((listed for listed in entry.ids if listed.lower() == name), entry.ids[0]),
        entry=entry,
        is_users=is_users,
        is_resold=False,
        cloud=spelling.cloud,
        region=spelling.region,
        tier=None if has_tier_in_id else spelling.tier,
    )
