"""The names of results. An analysis of the current rows is saved beside that of the test rows, as "current.NAME"."""

from typing import Literal

Role = Literal["test", "current"]


def result_key(analysis: str, data: Role) -> str:
    return analysis if data == "test" else f"current.{analysis}"


def split_key(key: str) -> tuple[Role, str]:
    """The data that a result's or a finding's name is about, and the rest of the name."""
    if key.startswith("current."):
        return "current", key.removeprefix("current.")
    return "test", key
