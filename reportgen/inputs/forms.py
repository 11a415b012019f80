"""Finding out, by asking a model, the form in which it takes rows: pandas or Polars, and dates as dates or as text."""

from dataclasses import replace
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd

from reportgen.data.columns.convert import is_text
from reportgen.data.columns.dates import read_dates
from reportgen.data.columns.expected import Expected
from reportgen.data.columns.levels import Levels
from reportgen.data.columns.reading import Features
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.features import Layout
from reportgen.models.calling import Call
from reportgen.models.checks.probe import attempt, evenly_spaced
from reportgen.models.model_files.preparation import InModelOrder
from reportgen.models.predictor import Predictor

_ROWS = 100
_DECISIONS = 2_000
_DATE = r"\s*(\d{4}[-/.年]\d|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[ -][A-Za-z]{3,9}[ -]\d\d|[A-Za-z]{3,9} \d\d?, \d{4})"


def fitting_layout(predictor: Predictor, layout: Layout, test: Features, spec: DataSpec) -> Layout:
    """The layout, changed where the model fails on the usual form or makes nothing of it."""
    forms = [layout.prepare.form]
    if forms == ["frame"] and (predictor.given_polars or (predictor.has_user_code and find_spec("polars"))):
        forms.append("polars")
    dates, unclear = _dates(layout, test, spec)
    if not test.readers or (len(forms) == 1 and not dates):
        return layout
    places = evenly_spaced(len(test.columns), _ROWS)
    rows = test.columns.take(places)
    dates = {name: cells.take(places) for name, cells in dates.items()}

    def answer(form: str, dated: list[str], shuffled: str | None = None) -> np.ndarray | None:
        trial = rows.assign(**{name: dates[name] for name in dated})
        if shuffled:
            trial[shuffled] = trial[shuffled].iloc[::-1].set_axis(trial.index)
        given = attempt(Call(predictor.ask, replace(layout.prepare, form=form)), trial)[0]
        return None if given is None else np.asarray(given)

    # As dates: no column, each one alone, all but one, and all.
    alone = [(name,) for name in dates]
    all_but_one = [tuple(other for other in dates if other != name) for name in dates]
    trials = product(forms, dict.fromkeys([(), *alone, *all_but_one, tuple(dates)]))
    working = ((form, list(dated)) for form, dated in trials if answer(form, [*dated]) is not None)
    found = next(working, None)
    if not found:
        return layout
    form, dated = found
    usual = answer(form, dated)
    own = answer("polars", dated) if predictor.given_polars and "polars" in forms else None
    if own is not None and not _same(own, usual):
        form = "polars"
        usual = own
    for name in [name for name in dates if name not in dated]:
        as_date = answer(form, [*dated, name])
        if as_date is None or _same(as_date, answer(form, [*dated, name], name)):
            continue
        # The model heeds the dates. If it heeds their text too, it parses that itself, and its own reading stands.
        if _same(usual, answer(form, dated, name)) or (_same(usual, as_date) and name not in unclear):
            dated = [*dated, name]
            usual = as_date
    return Layout(layout.expected | dict.fromkeys(dated, Expected("date")), replace(layout.prepare, form=form))


def _same(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None or first.size != second.size:
        return False
    first = first.ravel()
    second = second.ravel()
    if first.dtype.kind == "f":
        return np.allclose(first, second, rtol=1e-7, atol=0)
    return bool((first == second).all())


def _dates(layout: Layout, test: Features, spec: DataSpec) -> tuple[dict[str, pd.Series], set[str]]:
    """A text file's columns of unknown type that read as dates, and those of them whose day could be the month."""
    dates = {}
    unclear = set()
    for name, expectation in layout.expected.items():
        if expectation != Expected() or not test.table.spelled:
            continue
        cells = test.columns[name]
        first = cells.head(_ROWS).dropna()
        if not is_text(first) or not first.str.match(_DATE).mean() > 0.5:
            continue
        try:
            dates[name] = read_dates(cells, test.table, date_format=spec.date_format)
        except InputError:
            # Any reading will do for a trial. If the model needs dates, the error is met when they are read.
            dates[name] = pd.to_datetime(cells, errors="coerce", format="mixed", utc=True).dt.tz_localize(None)
            unclear.add(name)
    return dates, unclear


def with_probabilities(predictor: Predictor, layout: Layout, test: Features) -> Predictor:
    """The classifier inside a wrapper, if its probabilities give every one of the wrapper's decisions on test rows."""
    inner = predictor.inner
    if inner is None or inner.unit != "probability" or not inner.classes:
        return predictor
    rows = test.columns.take(evenly_spaced(len(test.columns), _DECISIONS))
    ask = inner.after([InModelOrder(inner.signature.names)]).ask
    chosen, _ = attempt(Call(predictor.ask, layout.prepare), rows)
    given, _ = attempt(Call(ask, layout.prepare), rows)
    if chosen is None or given is None or np.size(chosen) != len(rows):
        return predictor
    found = list(map(Levels(inner.classes).candidates, np.ravel(chosen).tolist()))
    places = np.array([match[0] if match else -1 for match in found])
    given = np.asarray(given)
    if places.min() < 0 or places.min() == places.max():
        return predictor
    if len(inner.classes) == 2:
        gives_decisions = given[places == 0, 1].max() < given[places == 1, 1].min()
    else:
        gives_decisions = (given.argmax(axis=1) == places).all()
    if not gives_decisions:
        return predictor
    return replace(predictor, ask=ask, unit="probability", classes=inner.classes, decide=predictor.ask)
