"""The text that only the model's author can write."""

from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BeforeValidator

from reportgen.errors import InputError

PROMPTS = {
    "description": "What the model does, in a sentence or two.",
    "owner": "The team or person who answers for the model.",
    "contact": "Where to send questions.",
    "version": "The model's version.",
    "date": "When the model was trained.",
    "training_approach": "How it was trained and tuned, with any fairness constraints.",
    "license": "The terms on which it may be used.",
    "citation": "Papers or other documents about it.",
    "intended_use": "The decisions that it is meant to support.",
    "intended_users": "Who is meant to use it.",
    "out_of_scope": "What it must not be used for.",
    "factors": "Groups and conditions in which it may behave differently.",
    "metrics": "Why these metrics and this threshold suit its use.",
    "evaluation_data": "Where the test data came from, why it was chosen and how it was prepared.",
    "training_data": "Where the training data came from and how it was prepared.",
    "ethical_considerations": "Sensitive data, possible harms, and what is done about them.",
    "caveats": "Remaining concerns, and recommendations.",
}

_SURELY_A_TYPO = 0.85


def _as_markdown(card: Any) -> Any:
    """Fields of the author's own are welcome, but a near miss of a known one would leave its section empty."""
    if not isinstance(card, dict):
        return card
    fields = {}
    for name, text in card.items():
        if name not in PROMPTS and (meant := get_close_matches(str(name).lower(), PROMPTS, 1, _SURELY_A_TYPO)):
            raise InputError(f"there is no such field; did you mean {meant[0]!r}?", key=name)
        if isinstance(text, dict) or (isinstance(text, list) and any(isinstance(item, dict) for item in text)):
            raise InputError('must be text or a list of texts. Put text that holds ": " in quotes.', key=name)
        if isinstance(text, list | tuple):
            text = "\n".join(f"- {item}" for item in text)
        if text is not None and str(text).strip():
            fields[name] = str(text).strip()
    return fields


Card = Annotated[dict[str, str], BeforeValidator(_as_markdown)]
