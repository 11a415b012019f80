"""skrub's transformers of whole tables."""

from typing import Any

from reportgen.data.columns.expected import Expected
from reportgen.models.adapter import Adapter
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a

_ENCODERS = ("_BaseEncoder", "ToCategorical")


class Skrub(Adapter):
    packages = ("skrub",)
    # Not ToCategorical, whose codes depend on the levels in the batch.
    row_wise_classes = (
        *("TableVectorizer", "Cleaner", "ApplyToCols", "ApplyToEachCol", "CheckInputDataFrame", "PassThrough"),
        *("CleanCategories", "CleanNullStrings", "DropUninformative", "DurationToFloat", "ToDatetime", "ToFloat"),
        *("ToStr", "DatetimeEncoder", "StringEncoder", "MinHashEncoder", "SquashingScaler"),
    )

    def columns(self, step: Any, found: Signature) -> list[Expected] | None:
        if is_a(step, "ApplyToCols") and is_a(step.transformer, *_ENCODERS):
            return [Expected(nominal=name in step.used_inputs_) for name in step.all_inputs_]
        if not is_a(step, "TableVectorizer", "Cleaner"):
            return None
        return [_expected(step.all_processing_steps_.get(name, ())) for name in step.feature_names_in_]

    def unchanged(self, step: Any) -> list[str | None] | None:
        if not is_a(step, "ApplyToCols"):
            return None
        return [None if name in step.created_outputs_ else name for name in step.all_outputs_]


ADAPTER = Skrub()


def _expected(steps: Any) -> Expected:
    # Fitted on real dates, it has no format to read text by: it would guess one for each batch, or give no date.
    takes_dates = any(is_a(step, "ToDatetime") and step.format_ is None for step in steps)
    is_encoded = any(is_a(step, *_ENCODERS) for step in steps)
    if takes_dates:
        return Expected("date")
    return Expected(nominal=is_encoded)
