"""Tables as templates see them. A DataFrame could read and write files, so none is handed over."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, Self


class Rows(Sequence[SimpleNamespace]):
    """Lines whose cells are attributes. An undefined number is None."""

    def __init__(self, lines: Iterable[SimpleNamespace]) -> None:
        self._lines = list(lines)

    @classmethod
    def from_columns(cls, columns: dict[str, list[Any]]) -> Self:
        lines = zip(*columns.values(), strict=True)
        return cls(SimpleNamespace(**dict(zip(columns, cells, strict=True))) for cells in lines)

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[SimpleNamespace]:
        return iter(self._lines)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return Rows(self._lines[place])
        return self._lines[place]

    @property
    def names(self) -> list[str]:
        return list(vars(self._lines[0])) if self._lines else []

    def cells(self) -> list[list[Any]]:
        return [list(vars(line).values()) for line in self]

    def where(self, **wanted: Any) -> "Rows":
        """The lines with these values; a list allows any of its items."""
        lines = self._lines
        for name, value in wanted.items():
            allowed = value if isinstance(value, list) else [value]
            lines = [line for line in lines if getattr(line, name) in allowed]
        return Rows(lines)

    def one(self, **wanted: Any) -> Any:
        """The first line with these values, or None."""
        return next(iter(self.where(**wanted)), None)

    def having(self, name: str) -> "Rows":
        """The lines where a column is defined."""
        return Rows(line for line in self if getattr(line, name) is not None)

    def by(self, name: str, *, falling: bool = False, size: bool = False) -> "Rows":
        """In order of a column, or of its absolute value. Undefined cells come last."""

        def key(line: Any) -> Any:
            cell = getattr(line, name)
            return abs(cell) if size else cell

        return Rows([*sorted(self.having(name), key=key, reverse=falling), *self.where(**{name: None})])

    def column(self, name: str) -> list[Any]:
        return [getattr(line, name) for line in self]

    def distinct(self, name: str) -> list[Any]:
        return list(dict.fromkeys(self.column(name)))

    def grouped(self, name: str) -> list["Rows"]:
        """The lines of each value of a column, in the order in which the values first occur."""
        return list(self.split(name).values())

    def split(self, name: str) -> dict[Any, "Rows"]:
        """The lines of each value of a column, by that value."""
        lines = defaultdict(list)
        for line in self:
            lines[getattr(line, name)].append(line)
        return {value: Rows(own) for value, own in lines.items()}

    def total(self, name: str) -> float:
        return sum(self.having(name).column(name))

    def extent(self, *names: str) -> tuple[float, float]:
        """The least and the greatest number in some columns."""
        numbers = [value for name in names for value in self.having(name).column(name)]
        return min(numbers, default=0.0), max(numbers, default=0.0)

    def largest(self, *names: str) -> float:
        """The greatest absolute value in some columns."""
        return max(map(abs, self.extent(*names)))
