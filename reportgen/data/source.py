"""A table together with the vectors that were given beside it."""

from dataclasses import dataclass, field

import pandas as pd

from reportgen.data.files.table import Table, fold_name
from reportgen.results.digests import content_hash


@dataclass(frozen=True)
class Source:
    table: Table
    given: dict[str, pd.Series] = field(default_factory=dict)
    """Vectors by role, such as "target" or "weight", in the table's row order."""
    groups: dict[str, pd.Series] = field(default_factory=dict)
    predictions: list[pd.Series] = field(default_factory=list)

    @property
    def is_test(self) -> bool:
        return self.table.key == "data.test"

    def role(self, role: str, name: str | None, *, required: bool) -> pd.Series | None:
        """The vector given for a role, or else the column named for it."""
        if role in self.given:
            return self.given[role]
        if name is None or (not required and self.table.find(name) is None):
            return None
        return self.table.column(name, key=f"data.{role}")

    def holds(self, vector: pd.Series) -> bool:
        """Whether a vector is a copy of the table's column of the same name."""
        name = str(vector.name)
        if fold_name(name) not in map(fold_name, self.table.names):
            return False
        column = self.table.column(name)
        return column.equals(vector) or column.astype(object).equals(vector.astype(object))

    def column_names(self) -> dict[str, str]:
        """The columns that other tables hold these vectors in: the target's name, and any copied from this table."""
        return {role: str(given.name) for role, given in self.given.items() if role == "target" or self.holds(given)}

    def sha256(self) -> str:
        beside = [*self.given.values(), *self.groups.values(), *self.predictions]
        if self.table.file or not beside:
            return self.table.sha256()
        return content_hash([pd.Series([self.table.sha256()], name=""), *beside])
