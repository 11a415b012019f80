"""The results of statsmodels' fits, with or without a formula."""

import re
from typing import Any

from reportgen.inputs.columns.expected import Expected
from reportgen.models.adapter import Adapter, Objective
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a

# A design matrix's column for one level of a variable, such as "C(branch)[T.2]" or "branch[T.2]".
_FACTOR = re.compile(r"""(?:C\(\s*)?(?:(?:Q\()?(['"`])(.+?)\1\)?|(\w+))\s*(?:[,)].*)?\[""")
# Poisson deviance suits any model of a count's mean, however widely the counts spread.
_POWERS = {"Poisson": 1, "NegativeBinomial": 1, "Gamma": 2, "InverseGaussian": 3}


class Statsmodels(Adapter):
    packages = ("statsmodels",)

    def identify(self, model: Any) -> tuple[str, str]:
        return type(model.model).__name__, "statsmodels"

    def refusal(self, model: Any) -> str | None:
        # A prediction leaves these out unless it is given them, and the results do not keep their columns' names.
        for term in ("exposure", "offset"):
            if getattr(getattr(model, "model", None), term, None) is not None:
                remedy = f"lambda rows: results.predict(rows, {term}=rows[COLUMN])"
                problem = f"the model was fitted with an {term}, and would predict wrongly without it."
                return f"{problem} Give a function that passes it on, such as: {remedy}"
        return None

    def objective(self, model: Any) -> Objective:
        family = getattr(model.model, "family", None) or model.model
        name = type(family).__name__
        if is_a(family, "QuantReg"):
            return Objective(name, quantile=model.q)
        power = family.var_power if name == "Tweedie" else 1 if is_a(family, "CountModel") else _POWERS.get(name)
        return Objective(name, power=power)

    def signature(self, model: Any) -> Signature:
        formula, columns = getattr(model.model, "formula", None), model.model.exog_names
        return _design_matrix(columns) if formula is None else _formula(formula, columns)


ADAPTER = Statsmodels()


def _formula(formula: Any, columns: list[str]) -> Signature:
    found = (_FACTOR.match(term) for column in columns for term in re.split(r"(?<=[\w)\]]):", column))
    hints = {one[2] or one[3]: Expected(nominal=True) for one in found if one}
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
