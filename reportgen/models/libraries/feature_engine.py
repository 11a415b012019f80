"""feature-engine's transformers, whose encoders take the values of their variables as names."""

from typing import Any

from reportgen.data.columns.expected import Expected
from reportgen.models.adapter import Adapter
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a


class FeatureEngine(Adapter):
    packages = ("feature_engine",)

    def columns(self, step: Any, found: Signature) -> list[Expected] | None:
        if not is_a(step, "CategoricalMethodsMixin"):
            return None
        return [Expected(nominal=name in step.variables_) for name in step.feature_names_in_]

    def unchanged(self, step: Any) -> list[str | None] | None:
        if not hasattr(step, "variables_"):
            return None
        changed = () if is_a(step, "BaseImputer", "BaseSelector") else step.variables_
        return [None if name in changed else name for name in step.get_feature_names_out()]

    def cost(self, step: Any) -> float:
        return 0.1 + 0.1 * len(getattr(step, "variables_", ()))


ADAPTER = FeatureEngine()
