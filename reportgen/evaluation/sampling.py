"""Judging a model that was trained on a sample of the negative rows, on the scale of all the rows."""

from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.evaluation.predicting import own_predictions
from reportgen.inputs.bundle import Inputs

_COMPARED_ROWS = 5000


def on_true_scale(inputs: Inputs, negatives_kept: float, *, keeps_threshold: bool, are_training_rows: bool) -> Inputs:
    """The inputs with every prediction corrected, and with sampled negative rows weighted to stand for all.

    Unless it `keeps_threshold`, the threshold is corrected too, so that the decisions stay the model's own.
    `are_training_rows` says whether the test rows are those, as in cross-validation.
    """
    corrected = inputs.with_task(negatives_kept=negatives_kept)
    correct = corrected.task.on_true_scale
    if not keeps_threshold:
        threshold = float(correct(np.array(inputs.task.threshold)))
        corrected = corrected.with_task(threshold=threshold, default_threshold=False)

    def with_corrected_predictions(data: Dataset) -> Dataset:
        own = None if data.predictions is None else correct(data.predictions)
        out_of_fold = None if data.out_of_fold is None else correct(data.out_of_fold)
        return replace(data, predictions=own, out_of_fold=out_of_fold)

    test = with_corrected_predictions(inputs.test)
    train = inputs.train and with_corrected_predictions(inputs.train)
    current = inputs.current and with_corrected_predictions(inputs.current)
    followed = inputs.followed and with_corrected_predictions(inputs.followed)
    if inputs.train and train:
        train = replace(train, weight=_true_weights(inputs, inputs.train, negatives_kept))
    corrected = replace(corrected, test=test, train=train, current=current, followed=followed)
    if not are_training_rows:
        return corrected
    return corrected.with_test_rows(np.arange(len(test)), weight=_true_weights(inputs, inputs.test, negatives_kept))


def _true_weights(inputs: Inputs, data: Dataset, negatives_kept: float) -> np.ndarray:
    """The weights of training rows, raised for the negative ones if these rows are the sample.

    They are if their share of positives is nearer to the uncorrected model's than to the corrected one's. A pipeline
    that samples by itself is given all the rows.
    """
    if data.y is None or (inputs.model is None and data.predictions is None):
        return data.weight
    rows = data.sample(_COMPARED_ROWS, np.random.default_rng(0))
    uncorrected = own_predictions(inputs, rows)[:, 0]
    corrected = inputs.task.model_copy(update={"negatives_kept": negatives_kept}).on_true_scale(uncorrected)
    share = np.average(rows.y == inputs.task.positive, weights=rows.weight)
    gaps = [abs(np.average(values, weights=rows.weight) - share) for values in (uncorrected, corrected)]
    if gaps[0] > gaps[1]:
        return data.weight
    return np.where(data.y == inputs.task.positive, data.weight, data.weight / negatives_kept)
