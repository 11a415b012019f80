"""An error's message, made fit to publish."""

import re

from reportgen.settings import Privacy

_PATH = re.compile(r"(?:[A-Za-z]:\\|\\\\|\w+://|~?/)[^\s'\"]*[/\\][^\s'\"]*|\w+://\S+")
_VALUES = re.compile(r"(?<!\w)'.*?(?:'(?!\w)|$)|\".*\"|\[.*|\{.*|\([^)].*|\S+@\S+|\d[\d.,]{3,}")
_LONGEST = 200


def scrubbed(error: BaseException, privacy: Privacy) -> str:
    """Its type and first line, with no path and, unless privacy is exact, none of the values that it quotes."""
    message = _PATH.sub("…", str(error).strip().partition("\n")[0][: 5 * _LONGEST])
    if privacy != "exact":
        message = _VALUES.sub("…", message)
    return f"{type(error).__name__}: {message[:_LONGEST]}".removesuffix(": ")
