"""The `history:` setting: where a model's earlier reports are."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reportgen.errors import InputError
from reportgen.results.record import Record
from reportgen.results.storage import read
from reportgen.review.history import copies_by_version, histories, is_same_model

log = logging.getLogger(__name__)


def read_history(places: Sequence[Path]) -> tuple[list[Record], list[Record]]:
    """The reports that are named by their own file or folder, and those that are found by searching a folder."""
    named = []
    found = []
    try:
        for place in places:
            if place.is_file() or (place / "report.json").is_file():
                named.append(read(place, Record))
            elif place.is_dir():
                found += [read(path, Record) for path in sorted(place.rglob("report.json"))]
            else:
                # A history has no folder until its first report is kept.
                log.warning("warning: history: there is no %s, so nothing is carried on from it.", place)
    except InputError as error:
        raise InputError(error.problem, key="history") from None
    return named, found


def of_same_model(report: Record, found: list[Record]) -> list[Record]:
    """Those of some reports that are in this one's history, under any of its titles."""
    versions = copies_by_version(found)
    kept = []
    for history in histories(versions):
        copies = [copy for version in history for copy in versions[version]]
        if any(is_same_model(report, copy) for copy in copies):
            kept += copies
    return kept
