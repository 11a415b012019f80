"""The errors that users meet."""

from collections.abc import Iterable
from difflib import get_close_matches

_CHOICES_SHOWN = 12


class InputError(ValueError):
    """The config, model or data cannot be used. The message names the cause and the remedy.

    `key` is the dotted setting at fault, such as "data.target"; a config file adds its line.
    """

    def __init__(self, problem: str, *, key: str = "") -> None:
        super().__init__(f"{key}: {problem}" if key else problem)
        self.problem = problem
        self.key = key


class OutputError(RuntimeError):
    """An output could not be made or written."""


def suggest(given: object, choices: Iterable[object]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else the choices."""
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(given).casefold(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    if not names:
        return "there are none to choose from."
    shown = ", ".join(repr(name) for name in list(names.values())[:_CHOICES_SHOWN])
    more = len(names) - _CHOICES_SHOWN
    if more > 0:
        return f"choose from {shown} and {more:,} more."
    return f"choose from {shown}."
