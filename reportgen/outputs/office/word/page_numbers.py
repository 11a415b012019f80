"""Filling in the page numbers of the contents and of other references."""

from reportgen.outputs.office.word.elements import Element
from reportgen.outputs.office.word.pages import Layout, page_of

DOUBT = 14
"""The points by which a page may turn out fuller or emptier than estimated: a line of text."""


def settle(targets: list[Element], layout: Layout) -> bool:
    """Whether each of these paragraphs is on the same page even if the estimate is off.

    To that end, one that only just fits at the foot of a page is made to start the next.
    """
    while True:
        tight, loose = layout.pages(-DOUBT), layout.pages(DOUBT)
        doubtful = [one for one in targets if page_of(one, tight) != page_of(one, loose)]
        tops = {page: one for one, page in reversed(tight.items())}
        if not doubtful:
            # LibreOffice may leave a chapter's heading behind when its first section moves to a new page.
            for one in tops.values():
                if one in targets and one.getnext() in targets:
                    layout.break_before(one)
            return True
        page = min(page_of(one, tight) or 0 for one in doubtful)
        # The doubt may have begun on an earlier page.
        moved = [one for at, one in sorted(tops.items()) if at <= page and loose[one] < at and one in targets]
        if not moved or moved[0].pPr.pageBreakBefore_val:
            return False
        layout.break_before(moved[0])


def fill_in(references: list[tuple[Element, Element]], layout: Layout) -> None:
    """Writes the page of each paragraph in the w:t that is paired with it."""
    pages = layout.pages()
    for target, text in references:
        text.text = str(page_of(target, pages) or "")
