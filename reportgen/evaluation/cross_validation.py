"""Judging each row by a model that was fitted without it."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.evaluation.folds import KEY, Fold, folds_of, seen_in_training
from reportgen.evaluation.refitting import CannotRefit, refit_on_folds
from reportgen.inputs.bundle import Inputs
from reportgen.runtime import progress

log = logging.getLogger(__name__)

_REMEDY = (
    "Give out-of-fold predictions of your own in data.predictions, with the column of their folds in data.cv; "
    "or test it on other rows."
)


def cross_validated(inputs: Inputs, seed: int) -> Inputs:
    """The inputs with each test row's fold and its out-of-fold prediction, less any row that no fold leaves out."""
    data = inputs.test
    splitter = inputs.splitter
    if inputs.model is None and data.out_of_fold is None:
        raise InputError("with no model to refit, name the column that gives each prediction's fold.", key=KEY)
    folds = folds_of(inputs, seed)
    # Given predictions show nothing of how the folds' models differ, so the worst is assumed.
    instability = 1.0
    if data.out_of_fold is None:
        assert inputs.model
        try:
            with progress.part(0.5 if inputs.baseline else 1):
                refits = refit_on_folds(inputs.model, data, folds, seed)
        except CannotRefit as reason:
            raise InputError(f"the model cannot be refitted: {reason}. {_REMEDY}", key=KEY) from None
        models = {fold.name: model for fold, model in zip(folds, refits.models, strict=True)}
        inputs = replace(inputs, test=replace(data, out_of_fold=refits.out_of_fold), fold_models=models)
        instability = refits.instability
    inputs = _with_baseline_refitted(inputs, folds, seed)

    tested = np.concatenate([fold.test for fold in folds])
    order = tested.argsort()
    names = pd.Series([fold.name for fold in folds]).repeat([len(fold.test) for fold in folds]).iloc[order]
    inputs = replace(inputs, seen_in_training=seen_in_training(data, folds))
    inputs = inputs.with_test_rows(tested[order], folds=names.set_axis(data.X.index[tested[order]]))
    return inputs.noting(
        folds=len(folds),
        fold_column=None if data.folds is None else str(data.folds.name),
        splitter=None if isinstance(splitter, int | None) else type(splitter).__name__,
        refitted=bool(inputs.fold_models),
        # Each row is also among the others' training rows, which can at most double the variance.
        widening=float(np.sqrt(1 + instability)),
        untested=len(data) - len(tested),
    )


def _with_baseline_refitted(inputs: Inputs, folds: list[Fold], seed: int) -> Inputs:
    """The baseline gets the same folds. One that cannot be refitted, such as a published score, is judged as it is."""
    if (baseline := inputs.baseline) is None:
        return inputs
    try:
        with progress.part(0.5):
            refits = refit_on_folds(baseline.model, baseline.test, folds, seed)
    except CannotRefit as reason:
        log.debug("the baseline is judged as it is: %s", reason)
        return inputs
    models = {fold.name: model for fold, model in zip(folds, refits.models, strict=True)}
    baseline = replace(baseline, test=replace(baseline.test, out_of_fold=refits.out_of_fold), fold_models=models)
    return replace(inputs, baseline=baseline).noting(baseline_refitted=True)
