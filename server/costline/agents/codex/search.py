"""Finds the files that may belong to one Codex chat. They can lie in any day's folder."""

from collections.abc import Iterable, Iterator

from costline.agents.agent import Discovery
from costline.agents.codex.names import UNKNOWN_PARENT, ids_in, is_younger
from costline.model.facts import SessionFile, SessionHeader


def related(seed: str, paths: Iterable[str], files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
    """Those of `paths` that are worth reading, given the `files` that have been read."""
    thread = (files[seed].facts.id if seed in files else None) or ids_in(seed)[0]
    if not thread:
        return
    ids = {path: ids_in(path) for path in paths}
    ancestry = _ancestry(thread, files)
    root = ancestry[-1]
    headers = _headers_since(root, ids, discovery)
    children: dict[str | None, list[str]] = {}
    for path, header in headers.items():
        ids[path] = header.id, ids[path][1]
        children.setdefault(header.parent, []).append(header.id)

    wanted = _with_descendants(ancestry, children)
    # A fork can hold calls that an older copy of its source lacks.
    wanted |= {header.id for header in headers.values() if header.forked_from in wanted}
    sources = {header.forked_from for header in headers.values()}
    for file in files.values():
        facts = file.facts
        if facts.source:
            wanted.add(facts.source)
        if facts.forked_from and facts.id in sources and not file.calls():
            wanted.add(facts.forked_from)  # Its copy of the history may be cut short.
        if facts.base:
            wanted.add(facts.base[0])
        if facts.marks:
            wanted.update(children.get(UNKNOWN_PARENT, ()))
    wanted |= _other_holders_of_history(root, ids, files, discovery)
    wanted |= _earlier_in_chains(wanted, ids, files, discovery)
    for path, (thread_in_name, rollout) in ids.items():
        if thread_in_name in wanted or rollout in wanted:
            yield path


def self_contained_thread(seed: str, files: dict[str, SessionFile]) -> str | None:
    """The seed's thread, if it is a chat that is still on disk and whose files name no thread outside it."""
    file = files.get(seed)
    if file is None or file.gone or file.facts.parent or file.facts.forked_from:
        return None
    known = {None, *(other.facts.id for other in files.values()), *(ids_in(path)[1] for path in files)}
    for other in files.values():
        facts = other.facts
        if not {facts.source, facts.forked_from, facts.base[0] if facts.base else None} <= known:
            return None
    return file.facts.id


def may_belong_to(thread: str, discovery: Discovery, path: str) -> bool:
    """Whether a file can be one of a self-contained thread's own, a fork's, or a subagent's at any depth."""
    thread_in_name, rollout = ids_in(path)
    if thread == thread_in_name or rollout != thread_in_name:
        return True
    if not is_younger(thread_in_name, thread):
        return False
    header = discovery.header(path)
    return header is None or header.parent is not None or thread in (header.id, header.forked_from)


def _ancestry(thread: str, files: dict[str, SessionFile]) -> list[str]:
    """The thread, its parent and so on, as far as is known."""
    parents = {file.facts.id: file.facts.parent for file in files.values()}
    ancestry = [thread]
    while (parent := parents.get(ancestry[-1])) and parent != UNKNOWN_PARENT and parent not in ancestry:
        ancestry.append(parent)
    return ancestry


def _headers_since(thread: str, ids: dict[str, tuple[str, str]], discovery: Discovery) -> dict[str, SessionHeader]:
    """A child or a fork is younger than the thread that it came from, so no other header needs a look."""
    younger = [path for path, (thread_in_name, _) in ids.items() if is_younger(thread_in_name, thread)]
    return {path: header for path in younger if (header := discovery.header(path))}


def _with_descendants(threads: Iterable[str], children: dict[str | None, list[str]]) -> set[str]:
    found = set(threads)
    pending = list(found)
    while pending:
        new = set(children.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def _earlier_in_chains(
    wanted: set[str], ids: dict[str, tuple[str, str]], files: dict[str, SessionFile], discovery: Discovery
) -> set[str]:
    """The sources of a fork's source, from their headers. Reading them in turn would take a whole search for each."""
    needed = {file.facts.forked_from for file in files.values() if file.facts.source or file.facts.base}
    unread = {thread: path for path, (thread, _) in ids.items() if path not in files} if needed else {}
    found: set[str] = set()
    for thread in wanted.intersection(needed):
        while thread in unread and (header := discovery.header(unread.pop(thread))) and header.forked_from:
            thread = header.forked_from
            found.add(thread)
    return found


def _other_holders_of_history(
    root: str, ids: dict[str, tuple[str, str]], files: dict[str, SessionFile], discovery: Discovery
) -> set[str]:
    """Further forks matter only where they stand in for a thread that is gone, or share out its calls."""
    all_facts = [file.facts for file in files.values()]
    sources = {facts.forked_from for facts in all_facts if facts.forked_from}
    known = {thread for thread, _ in ids.values()} | {facts.id for facts in all_facts}
    is_root_present = any(file.facts.id == root and not file.gone for file in files.values())
    if is_root_present and not any(facts.source for facts in all_facts):
        return set()
    if is_root_present and sources <= known:
        return sources
    relatives = {root}
    for facts in all_facts:
        if facts.forked_from:
            relatives.update(facts.origins)
    for header in _headers_since(min(relatives), ids, discovery).values():
        # A fork of some other missing thread can be a cousin, which only its content shows.
        may_be_cousin = len(relatives) > 1 and header.forked_from and header.forked_from not in known
        if header.forked_from in relatives or may_be_cousin:
            relatives.add(header.id)
    return relatives
