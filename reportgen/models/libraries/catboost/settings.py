"""The settings that a CatBoost model was fitted with. `get_all_params` fails on what `sum_models` returns."""

import json
import re
from typing import Any


def fits(model: Any) -> list[dict[str, Any]]:
    """The settings of the model's one fit, or for a sum of models those of each member's."""
    metadata = dict(model.get_metadata())
    return [json.loads(text) for key, text in metadata.items() if text and re.fullmatch(r"(model\d+:)*params", key)]


def loss(model: Any) -> tuple[str, dict[str, str]]:
    """The name and settings of the loss function; empty for a sum of models that disagree."""
    losses = [fit.get("loss_function", {}) for fit in fits(model)]
    if not losses or any(loss != losses[0] for loss in losses):
        return "", {}
    return losses[0].get("type", ""), losses[0].get("params", {})
