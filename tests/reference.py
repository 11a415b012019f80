"""Writes docs/results.md from what the analyses declare: `python -m tests.reference`."""

from pathlib import Path

from reportgen.analyses import BUILT_IN, shape_of
from reportgen.results.shapes import COMMON

PAGE = Path(__file__).parent.parent / "docs/results.md"
_OPENING = """# Results

Every table of a report, as `report.table("performance.metrics")` gives it. More columns may follow. `reportgen schema`
also describes each analysis's facts and findings.
`python -m tests.reference` makes this page from the declarations.

| In any table | Meaning |
|---|---|
"""


def _column(name, column):
    return f"`{name}`" if COMMON.get(name) == column else f"`{name}`: {column.meaning.removesuffix('.')}"


def page():
    common = "".join(f"| `{name}` | {column.meaning} |\n" for name, column in COMMON.items())
    tables = "".join(
        f"| `{analysis}.{table}` | {'; '.join(_column(*pair) for pair in columns.items())} |\n"
        for analysis in BUILT_IN
        for table, columns in shape_of(analysis).tables.items()
    )
    return f"{_OPENING}{common}\n| Table | Columns |\n|---|---|\n{tables}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
