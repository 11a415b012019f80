"""Dates that carry a time of day, and perhaps an offset from UTC."""

import re

_MOMENT = r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::00(?!\.)|(:\d\d(?:\.\d+)?))?(Z|[+-]\d\d:\d\d)?)?"
_BAND = re.compile(f"(?:[≤>] )?{_MOMENT}(?: – {_MOMENT})?")


def spelt(text: str, *, offset: bool = True) -> str | None:
    """A moment, or a band of them, as "2025-03-30 01:30 UTC+01:00". None for any other text."""

    def in_words(found: re.Match[str]) -> str:
        day, minute, second, zone = found.groups("")
        text = f"{day} {minute}{second}".rstrip()
        if zone and offset:
            text += " UTC" + re.sub(r"Z|.00:00", "", zone).replace("-", "−")
        return text

    if not _BAND.fullmatch(text):
        return None
    return re.sub(_MOMENT, in_words, text)
