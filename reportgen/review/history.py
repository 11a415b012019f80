"""A model's history: which reports are copies of one version, and what one version hands on to the next."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import TypeVar

from reportgen.results.record import Record
from reportgen.results.register import Entry, PastDecision, spelling
from reportgen.results.storage import from_json, to_json
from reportgen.review.decision import results_hash
from reportgen.review.register import with_register

R = TypeVar("R", bound=Record)

_NEVER = datetime.min.replace(tzinfo=UTC)


def version_of(record: Record) -> str:
    """The hash of a report's results, whether or not it has been saved yet."""
    return results_hash(from_json(to_json(record), Record))


def task_of(record: Record) -> tuple[object, ...]:
    """What must be equal in two reports of one task: its kind, target and outputs."""
    task = record.task
    return task.kind, task.target, [*map(str, task.outputs)]


def is_same_model(record: Record, other: Record) -> bool:
    """Whether two reports are of one task, and share their title or their model's hash."""
    model_hash = record.model and record.model.sha256
    other_hash = other.model and other.model.sha256
    has_same_file = bool(model_hash) and model_hash == other_hash
    return task_of(record) == task_of(other) and (record.title == other.title or has_same_file)


def decided_at(record: Record) -> tuple[datetime, date]:
    """When a report's decision was recorded, and its day. Formats 1 and 2 have only the day."""
    if record.decision:
        return record.decision.recorded or _NEVER, record.decision.date
    return _NEVER, date.min


def _register_age(record: Record) -> datetime:
    """When a report's register was last written."""
    # A run that has no register of its own says nothing against an earlier copy's.
    has_own = any(not entry.carried for entry in record.register_entries)
    if record.register_edited:
        return record.register_edited
    return record.created if has_own else _NEVER


def reconciled(record: R, copies: Iterable[Record]) -> R:
    """The report with the latest decision and the latest register among itself and some copies of its results."""
    every: list[Record] = [record, *copies]
    decided = max(every, key=decided_at)
    registered = max(every, key=_register_age)
    informed = max(every, key=lambda copy: (len(copy.follows), copy.created))
    changes = {
        "decision": decided.decision,
        "register_edited": registered.register_edited,
        "past_decisions": informed.past_decisions,
        "follows": informed.follows,
    }
    entries = _laid_over(_carried(informed), registered.register_entries)
    merged = record.model_copy(update=changes)
    if entries == record.register_entries:
        return merged
    return with_register(merged, entries)


def _carried(record: Record) -> list[Entry]:
    """The entries of the register that came from earlier versions."""
    return [entry for entry in record.register_entries if entry.carried]


def _laid_over(earlier: Iterable[Entry], later: Iterable[Entry]) -> list[Entry]:
    """The entries of both. A later one keeps the owner, day and severity that it does not give."""
    entries = {entry.key: entry for entry in earlier}
    for entry in later:
        before = entries.get(entry.key, entry)
        kept = {name: getattr(entry, name) or getattr(before, name) for name in ("owner", "due", "severity")}
        entries[entry.key] = entry.model_copy(update=kept)
    return list(entries.values())


def with_own_register(record: R, entries: list[Entry]) -> R:
    """The report with these entries in place of those that were written for it. What it was handed stays."""
    merged = _laid_over(_carried(record), entries)
    if merged == record.register_entries:
        return with_register(record, merged)
    return with_register(record.model_copy(update={"register_edited": datetime.now(UTC)}), merged)


def following(record: R, earlier: Record, version: str) -> R:
    """The report with what an earlier `version` hands on: its decisions, and all that is open in its register."""
    decisions = list(earlier.past_decisions)
    set_again = set()
    if earlier.decision:
        own = PastDecision(decision=earlier.decision, version=earlier.card.get("version"), created=earlier.created)
        decisions.append(own)
        # A closure from before the earlier version's decision does not close a condition that it set again.
        set_again = {spelling(condition.text) for condition in earlier.decision.conditions}
    handed = [
        entry.model_copy(update={"carried": True})
        for entry in earlier.register_entries
        if not (entry.carried and entry.condition and spelling(entry.condition) in set_again)
    ]
    carried = _laid_over(_carried(record), handed)
    still_open = [entry for entry in carried if entry.condition or entry.status != "closed"]
    entries = _laid_over(still_open, [entry for entry in record.register_entries if not entry.carried])
    changes = {
        "past_decisions": _to_keep([*record.past_decisions, *decisions], carried),
        "follows": list(dict.fromkeys([*record.follows, *earlier.follows, version])),
    }
    informed = record.model_copy(update=changes)
    if entries == record.register_entries:
        return informed
    return with_register(informed, entries)


def _to_keep(decisions: Sequence[PastDecision], entries: Iterable[Entry]) -> list[PastDecision]:
    """The last decision, and before it those with a condition that is open. A version's latest alone counts."""
    by_version = {}
    for past in sorted(decisions, key=lambda past: past.decision.recorded or _NEVER):
        by_version[past.decision.results] = past
    ordered = sorted(by_version.values(), key=lambda past: (past.created, past.decision.date))
    closed = {spelling(entry.condition) for entry in entries if entry.condition and entry.status == "closed"}
    older = [
        past for past in ordered[:-1] if {spelling(condition.text) for condition in past.decision.conditions} - closed
    ]
    return older + ordered[-1:]


def with_history(record: R, others: Iterable[Record]) -> R:
    """The report with all that copies of its results, and other versions that are no newer, know."""
    if not (others := list(others)):
        return record
    return informed_by(record, version_of(record), copies_by_version(others))


def informed_by(record: R, own: str, versions: Mapping[str, list[Record]]) -> R:
    """`with_history` where the hashes are known: the report's `own`, and the others' as from `copies_by_version`."""
    informed = reconciled(record, versions.get(own, []))
    for version, copies in versions.items():
        if version == own:
            continue
        if min(copy.created for copy in copies) <= record.created or version in informed.follows:
            informed = following(informed, reconciled(copies[0], copies), version)
    return informed.model_copy(update={"follows": [followed for followed in informed.follows if followed != own]})


def copies_by_version(records: Iterable[Record]) -> dict[str, list[Record]]:
    """The copies of each version, by the hash of its results, from the version that was run longest ago."""
    versions: dict[str, list[Record]] = {}
    for record in records:
        versions.setdefault(version_of(record), []).append(record)

    def age(version: str) -> tuple[datetime, int, str]:
        copies = versions[version]
        return max(copy.created for copy in copies), max(len(copy.follows) for copy in copies), version

    return {version: versions[version] for version in sorted(versions, key=age)}


def histories(versions: dict[str, list[Record]]) -> list[list[str]]:
    """The versions of each model, in order. Two are of one model if they share a title and task, or one follows."""
    models: list[tuple[set[object], list[str]]] = []
    for version, copies in versions.items():
        marks: set[object] = {version, *(earlier for copy in copies for earlier in copy.follows)}
        marks |= {repr((copy.title, task_of(copy))) for copy in copies}
        related = [model for model in models if model[0] & marks]
        models = [model for model in models if model not in related]
        members = [member for _, some in related for member in some]
        models.append((marks.union(*(known for known, _ in related)), [*members, version]))
    return [[version for version in versions if version in members] for _, members in models]
