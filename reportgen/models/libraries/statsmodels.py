"""The results of statsmodels' fits, with or without a formula."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.expected import Expected, levels_of
from reportgen.models.adapter import Adapter, Objective, Offset, PredictMethod
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a

# A design matrix's column for one level of a variable, such as "C(branch)[T.2]" or "branch[T.2]".
_FACTOR = re.compile(r"""(?:C\(\s*)?(?:(?:Q\()?(['"`])(.+?)\1\)?|(\w+))\s*(?:[,)].*)?\[""")
# Poisson deviance suits any model of a count's mean, however widely the counts spread.
_POWERS = {"Poisson": 1, "NegativeBinomial": 1, "Gamma": 2, "InverseGaussian": 3}
_PLAIN_COUNTS = ("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson")


class Statsmodels(Adapter):
    packages = ("statsmodels",)

    def identify(self, model: Any) -> tuple[str, str]:
        return type(model.model).__name__, "statsmodels"

    def is_linear(self, model: Any) -> bool:
        return True

    def predict_method(self, model: Any) -> PredictMethod | None:
        if is_a(model.model, "OrderedModel"):
            labels = list(model.model.labels)
        elif is_a(model.model, "MNLogit"):
            labels = _labels(list(model.model._ynames_map.values()))
        else:
            return None
        return PredictMethod(model.predict, "probability", "predict", classes=levels_of(labels).levels)

    def offset(self, model: Any) -> Offset | None:
        terms = [term for term in ("exposure", "offset") if getattr(model.model, term, None) is not None]
        is_log = len(terms) == 1 and (_has_log_link(model) or is_a(model.model, "CountModel"))
        passed = ", ".join(f"{term}=rows[COLUMN]" for term in terms)
        if not terms:
            return None
        return Offset(" and an ".join(terms), f"results.predict(rows, {passed})", is_log)

    def is_offset_by(self, model: Any, name: str, exposure: np.ndarray) -> bool:
        if getattr(model.model, "offset", None) is None:
            return True
        fitted = np.exp(np.asarray(model.model.offset))
        data = model.model.data
        frame = getattr(data, "frame", None)
        if isinstance(frame, pd.DataFrame) and name in frame and frame.index.is_unique:
            return np.allclose(fitted, frame.loc[data.row_labels, name], rtol=1e-4)
        # Without the column that it was fitted with, the two must at least be spread alike.
        shares = [0.25, 0.5, 0.95]
        before = np.quantile(fitted[fitted > 0], shares)
        now = np.quantile(exposure[exposure > 0], shares)
        return np.allclose(before, now, rtol=0.2)

    def objective(self, model: Any) -> Objective:
        family = getattr(model.model, "family", None) or model.model
        name = type(family).__name__
        if is_a(family, "QuantReg"):
            return Objective(name, quantile=model.q)
        if name == "Tweedie":
            power = family.var_power
        elif is_a(family, "CountModel"):
            power = 1
        else:
            power = _POWERS.get(name)
        return Objective(name, "log" if _has_log_link(model) else None, power=power)

    def signature(self, model: Any) -> Signature:
        formula = getattr(model.model, "formula", None)
        columns = model.model.exog_names
        if is_a(model.model, "CountModel"):
            # The names also hold parameters that are no columns: of excess zeros first, and of the dispersion last.
            start = getattr(model.model, "k_inflate", 0)
            count = len(columns) - getattr(model.model, "k_extra", 0)
            columns = columns[start : start + count]
        if is_a(model.model, "OrderedModel"):
            # The last are the thresholds between classes.
            columns = columns[: -model.model.k_extra]
        if formula is None:
            return _design_matrix(columns)
        return _formula(formula, columns)


ADAPTER = Statsmodels()


def _labels(names: list[Any]) -> list[Any]:
    """A multinomial model's classes, from its names for them. Columns of an array get `y0`, `y1` and so on."""
    names = list(map(str, names))
    if names == [f"y{place}" for place in range(len(names))]:
        return list(range(len(names)))
    if all(re.fullmatch(r"-?(0|[1-9]\d*)(\.0)?", name) for name in names):
        return [int(float(name)) for name in names]
    return names


def _has_log_link(fit: Any) -> bool:
    """Whether the logarithm of the prediction is one sum, which for inflated or truncated counts it is not."""
    link = getattr(getattr(fit.model, "family", None), "link", None)
    return is_a(link, "Log") or is_a(fit.model, *_PLAIN_COUNTS)


def _formula(formula: Any, columns: list[str]) -> Signature:
    found = (_FACTOR.match(term) for column in columns for term in re.split(r"(?<=[\w)\]]):", column))
    hints = {match[2] or match[3]: Expected(nominal=True) for match in found if match}
    response, _, terms = (formula if isinstance(formula, str) else "~.").partition("~")
    # A lone dot stands for every other column.
    if re.search(r"(?<![\w)\]])\.(?!\w)", terms):
        return Signature(hints=hints, response=response.strip())
    quoted = [text for _, text in re.findall(r"""(['"`])(.*?)\1""", terms)]
    return Signature(mentioned={*quoted, *re.findall(r"\w+", terms)}, hints=hints, response=response.strip())


def _design_matrix(names: list[str]) -> Signature:
    """The signature of columns read by position. The intercept is a spare one, and those are filled with ones."""
    used = {place for place, name in enumerate(names) if name != "const"}
    if all(re.fullmatch(r"const|x\d+", name) for name in names):
        return Signature()
    return Signature(names, len(names), expected=dict.fromkeys(used, Expected("number")), used=used)
