"""The columns with a role, such as the weight or the date, that the other tables must share with the test data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError

_EFFECTS = {
    "weight": "its rows would all count the same",
    "exposure": "its rows would all count the same",
    "cluster": "rows that belong together would count as independent",
    "date": "a recent change would be averaged with older rows",
    "decisions": "other decisions would be judged than in the test data",
}
"""What would go wrong if the current data were judged without each."""


def with_roles_of(test: Source, current: Source, data: DataSpec) -> Source:
    """The current data, with a vector for each role that the test data has. Raises an InputError if it lacks one."""
    given = dict(current.given)
    for role, effect in _EFFECTS.items():
        column = getattr(data, role)
        if role in given or (column is None and role not in test.given):
            continue
        if column is None and test.table.find(str(test.given[role].name)) is None:
            # The test data's values came beside its table, so a column of their name holds the current ones.
            column = str(test.given[role].name)
        if column is not None and current.table.find(column) is not None:
            given[role] = current.table.column(column, key=f"data.{role}")
            continue
        if column:
            remedy = f"Add the column {column!r}"
        else:
            remedy = f"Give both tables a column for it, and name that as {role}"
        if role in ("weight", "exposure") and not current.table.file:
            remedy += f", or give it after the outcomes, as in (X, y, {role})"
        raise InputError(f"{current.table.title} has no {role}, so {effect}. {remedy}.", key=f"data.{role}")
    return replace(current, given=given)


def absent_columns(
    source: Source, test: Source, data: DataSpec, settings: Sequence[str], breakdowns: Iterable[str] = ()
) -> dict[str, list[str]]:
    """For each of some settings, the columns that it names in the test data and that another table lacks."""
    named: dict[str, Sequence[str | None]] = {
        "weight": [data.weight],
        "id": [data.id],
        "cluster": [data.cluster],
        "groups": [*data.groups, *breakdowns],
        "predictions": data.predictions,
    }
    absent = {}
    for setting in settings:
        columns = [name for name in named[setting] if name and test.table.find(name) is not None]
        lacking = [name for name in columns if source.table.find(name) is None]
        if lacking and setting not in source.given:
            absent[setting] = lacking
    return absent
