"""How the roles of blocks look, in the page's own colours."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from reportgen.render.blocks.kinds import Mark, Roles, Run

INK = "1B2433"
MUTED = "586273"
RULE = "E1E5EB"
FAINT = "B7C0CC"
PALE = "F1F3F6"
WHITE = "FFFFFF"
WHISKER = "111823"
ACCENT = "accent"
"""Stands for the document's own colour."""
CHINESE_FONT = "Microsoft YaHei"

_STATES = {
    "critical": ("B3261E", "FCEFED"),
    "failed": ("B3261E", "FCEFED"),
    "errored": ("7B3294", "F6EFF9"),
    "not_evaluable": ("A04A00", "FDF1E5"),
    "warning": ("855B00", "FDF6E3"),
    "overdue": ("B3261E", "FCEFED"),
    "waived": ("1F63A8", "EDF3FA"),
    "passed": ("14745F", "EAF6F1"),
    "partial": ("7A5A12", "FDF8EA"),
    "missing": ("7A5A12", "FDF8EA"),
    "absent": ("7A5A12", "FDF8EA"),
    "given": (ACCENT, PALE),
}
_FILLS = {"shade-0": "F1F6FB", "shade-1": "D5E5F5", "shade-2": "A9C9EA", "shade-3": "3A76B5", "shade-4": "1A548F"}
_FILLS |= {"total": PALE, "in-use": PALE, "component": PALE}
_QUIET = {"quiet", "advice", "accepted", "meaning"}


class Look(NamedTuple):
    bold: bool
    italic: bool
    underline: bool
    struck: bool
    colour: str | None
    fill: str | None


def state_colours(roles: Roles) -> tuple[str, str]:
    """The colours of a state's words and of the ground behind them."""
    return next((colours for state, colours in _STATES.items() if state in roles), (MUTED, PALE))


def cell_fill(roles: Roles) -> str | None:
    return next((fill for role, fill in _FILLS.items() if role in roles), None)


def look(run: Run, around: Roles = frozenset()) -> Look:
    """`around` are the roles of the run's paragraph and cell."""
    roles = run.roles
    colour = None
    fill = None
    if "strip" in around and run.link:
        colour, fill = (WHITE, ACCENT) if "given" in roles else state_colours(roles)
    elif around & {"shade-3", "shade-4"}:
        colour = WHITE
    elif roles & {"badge", "absent"}:
        colour = state_colours(roles)[0]
    elif "mark" in roles:
        colour = INK
        fill = "F9DDC9" if "up" in roles else _FILLS["shade-1"]
    elif "ref" in roles:
        colour = ACCENT
    elif (roles | around) & _QUIET:
        colour = MUTED
    elif cell_fill(around):
        colour = INK
    bold = bool(roles & {"strong", "badge"} or "end" in around)
    underline = "u" in roles or {"mark", "up"} <= roles or ("strip" in around and "partial" in roles)
    return Look(bold, bool(roles & {"em", "absent", "accepted"}), underline, "s" in roles, colour, fill)


def is_reference(run: Run) -> bool:
    """Whether a template made this a link within the document. No link in a user's text has these roles."""
    return run.link.startswith("#") and bool(run.roles & {"ref", "page-number", "given", "partial", "missing"})


def spelt_out(runs: Iterable[Run], around: Roles = frozenset()) -> list[Run]:
    """With each outside link's address as text after it, and the spaces that a page's style sheet would add."""
    spelt: list[Run] = []
    for link, group in groupby(runs, lambda run: run.link):
        some = list(group)
        for run in some:
            if "strip" in around and link:
                spelt += [Run(f"\xa0{run.text}\xa0", run.roles, link), Run(" ")]
            elif spelt and "sign" in spelt[-1].roles and run.text[:1] == " ":
                spelt.append(replace(run, text=f"\xa0{run.text[1:]}"))
            else:
                spelt.append(run)
        if link and link[0] != "#" and link.removeprefix("mailto:") != "".join(run.text for run in some):
            spelt.append(Run(f" ({link})"))
    return spelt


def mark_box(mark: Mark, width: float, height: float) -> tuple[float, float, float, float, str]:
    """The left, top, width, height and colour of a mark on a track of this size."""
    share, colour = (1.0, "9AA4B2") if "rule" in mark.roles else (1 / height, WHISKER)
    if "bar" in mark.roles:
        share = 0.7
        if "up" in mark.roles:
            colour = "D0682B"
        else:
            colour = FAINT if "faint" in mark.roles else "3573B3"
    left, right = (min(end, 1) * (width - 0.75) for end in (mark.start, mark.end))
    return left, height * (1 - share) / 2, max(right - left, 0.75), height * share, colour
