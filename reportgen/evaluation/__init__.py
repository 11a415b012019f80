"""Each way of evaluating a model ends here in the same thing: test rows with predictions, outcomes and weights."""

from reportgen.evaluation.censoring import by_horizon, check_reach
from reportgen.evaluation.cross_validation import cross_validated
from reportgen.evaluation.decisions import with_recorded_decisions, with_threshold
from reportgen.evaluation.own_metrics import check_own_metrics
from reportgen.evaluation.sampling import on_true_scale
from reportgen.inputs.bundle import Inputs
from reportgen.models.spec import ModelSpec
from reportgen.runtime.progress import Progress


def evaluated(
    inputs: Inputs,
    spec: ModelSpec,
    seed: int,
    progress: Progress,
    *,
    is_for_one_case: bool = False,
) -> Inputs:
    """The inputs as every analysis takes them. What can be refused without fitting is refused first."""
    if inputs.task.own_metrics:
        check_own_metrics(inputs)
    has_folds = inputs.has_folds
    # One case is explained by the final model, so it needs the folds only if they set the threshold.
    if has_folds and (inputs.needs_threshold or not is_for_one_case):
        if inputs.task.horizon is not None:
            check_reach(inputs.test, inputs.task)
        with progress.step("cross-validating"):
            inputs = cross_validated(inputs, seed)
    if inputs.task.horizon is not None:
        inputs = by_horizon(inputs)
    if spec.negatives_kept:
        is_given = spec.threshold is not None
        inputs = on_true_scale(inputs, spec.negatives_kept, keeps_threshold=is_given, are_training_rows=has_folds)
    if inputs.test.decisions is not None:
        inputs = with_recorded_decisions(inputs)
    if not inputs.needs_threshold:
        return inputs
    return with_threshold(inputs)
