"""category_encoders' transformers, which take the values of the columns that they encode as names."""

from typing import Any

from reportgen.data.columns.expected import Expected
from reportgen.models.adapter import Adapter
from reportgen.models.signature import Signature


class CategoryEncoders(Adapter):
    packages = ("category_encoders",)

    def columns(self, step: Any, found: Signature) -> list[Expected] | None:
        names = self.inputs(step)[0]
        encoded = getattr(step, "cols", None)
        if names is None or encoded is None:
            return None
        return [Expected(nominal=name in encoded) for name in names]

    def unchanged(self, step: Any) -> list[str | None] | None:
        names = getattr(step, "feature_names_out_", None)
        if names is None:
            return None
        return [None if name in step.cols else name for name in names]

    def cost(self, step: Any) -> float:
        return 0.1 + 0.5 * len(getattr(step, "cols", None) or ())


ADAPTER = CategoryEncoders()
