"""How much work to put into Shapley values by default."""

from typing import NamedTuple

from reportgen.study.study import Study

_FINE, _ROUGH = 0.03, 0.1
_ENOUGH_ROWS = 200


class Sizes(NamedTuple):
    calls: int
    """To the model, for one row against one background row: two orders, each there and back."""
    background: int
    tolerance: float


def default_sizes(study: Study, *, as_predicted: bool = False) -> Sizes:
    """A slow model gets a rougher tolerance, which takes about a tenth of the calls."""
    calls = 0 if study.engine.exact and not as_predicted else 4 * len(study.features)
    background = study.affordable(50 * calls, most=100, least=20)
    is_slow = study.affordable(calls * background, most=_ENOUGH_ROWS, least=1) < _ENOUGH_ROWS
    return Sizes(calls, background, _ROUGH if is_slow else _FINE)
