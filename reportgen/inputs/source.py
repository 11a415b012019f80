"""A table together with the vectors that were given beside it."""

from dataclasses import dataclass, field

import pandas as pd

from reportgen.digests import content_hash
from reportgen.inputs.files.table import Table


@dataclass(frozen=True)
class Source:
    table: Table
    given: dict[str, pd.Series] = field(default_factory=dict)
    """Vectors by role ("target", "weight", "id", "cluster", "date"), in the table's row order."""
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

    def column_names(self) -> dict[str, str]:
        """The columns that other tables hold these vectors in: the target's name, and any copied from this table."""
        names = {role: str(vector.name) for role, vector in self.given.items()}
        return {
            role: name
            for role, name in names.items()
            if role == "target" or (name in self.table.names and self.table.column(name).equals(self.given[role]))
        }

    def sha256(self) -> str:
        beside = [*self.given.values(), *self.groups.values(), *self.predictions]
        if self.table.file or not beside:
            return self.table.sha256()
        return content_hash([pd.Series([self.table.sha256()], name=""), *beside])
