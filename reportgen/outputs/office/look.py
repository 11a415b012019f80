"""How the roles of blocks look, in the page's own colours."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from reportgen.render import palette
from reportgen.render.blocks.kinds import Mark, Roles, Run


def code_of(colour: str) -> str:
    """A #rrggbb colour as Office files write it."""
    return colour.removeprefix("#").upper()


INK = code_of(palette.INK)
MUTED = code_of(palette.MUTED)
RULE = code_of(palette.RULE)
FAINT = code_of(palette.FAINT)
PALE = code_of(palette.PALE)
WHITE = code_of(palette.WHITE)
WHISKER = code_of(palette.WHISKER)
ACCENT = "accent"
"""Stands for the document's own colour."""
CHINESE_FONT = "Microsoft YaHei"

_STATES = {
    "critical": palette.FAILED,
    "failed": palette.FAILED,
    "errored": palette.ERRORED,
    "not_evaluable": palette.NOT_EVALUABLE,
    "warning": palette.WARNING,
    "overdue": palette.FAILED,
    "waived": palette.WAIVED,
    "passed": palette.PASSED,
    "partial": palette.ABSENT,
    "missing": palette.ABSENT,
    "absent": palette.ABSENT,
}
_FILLS = {f"shade-{step}": code_of(shade) for step, shade in enumerate(palette.SHADES)}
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
    for name, state in _STATES.items():
        if name in roles:
            return code_of(state.text), code_of(state.ground)
    if "given" in roles:
        return ACCENT, PALE
    return MUTED, PALE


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
        fill = code_of(palette.RAISING_TINT) if "up" in roles else _FILLS["shade-1"]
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
    share, colour = _mark_style(mark.roles, height)
    left, right = (min(end, 1) * (width - 0.75) for end in (mark.start, mark.end))
    return left, height * (1 - share) / 2, max(right - left, 0.75), height * share, code_of(colour)


def _mark_style(roles: Roles, height: float) -> tuple[float, str]:
    """The share of its track's height that a mark takes, and its colour. A whisker is one point thick."""
    if "rule" in roles:
        return 1.0, palette.GUIDE
    if "bar" not in roles:
        return 1 / height, palette.WHISKER
    if "up" in roles:
        return 0.7, palette.RAISING_BAR
    if "faint" in roles:
        return 0.7, palette.FAINT
    return 0.7, palette.BAR
