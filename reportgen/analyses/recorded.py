"""Whether production recorded what the model predicts: how many rows differ beyond rounding, by how much, and where.

It tests the implementation, not the model. A difference may come from other code, other inputs or another version.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import Partition, pooled
from reportgen.settings import Settings
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, only, statistics
from reportgen.study.current import current_predictions
from reportgen.study.partitions import safe_bands

RULES = {
    "differs_from_recorded": Rule(
        "warning",
        0,
        when="In more than `threshold` of the test rows, or of the current ones, the recorded prediction differs from "
        "the model's by more than its rounding.",
    ),
}

_ARITHMETIC = 1e-5
"""What single precision can add up to, as a share of the largest prediction."""
_MOST_DIGITS = 9
_SEARCHED_ROWS = 20_000
_PLACES = 5
_CLEAR = 5
"""Standard errors, which leave room for the many bands that are tried."""

_SUMMARY = statistics(
    "rows",
    data="test or current.",
    differing="The rows that differ beyond rounding.",
    share="Their share.",
    rounding="The largest difference that counts as rounding.",
    mean="The mean size of their differences.",
    largest="The largest.",
    bias="Recorded less predicted, averaged over them.",
    decisions="The rows that the threshold would decide otherwise.",
)
SHAPE = Shape(
    tables={
        "summary": _SUMMARY,
        "places": statistics(
            "feature band rows",
            data="test or current.",
            share="The share of the band's rows that differ.",
            elsewhere="That of the other rows.",
        ),
    },
    findings={"differs_from_recorded": only(_SUMMARY, "data rows differing share mean decisions")},
)


class Options(Settings):
    pass


def by_default(inputs: Inputs) -> bool:
    return any(data.recorded is not None for data in (inputs.test, inputs.current) if data)


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if not by_default(study.inputs):
        raise NotApplicable("nothing_recorded")
    lines = []
    places = []
    for role, data, own in _compared(study):
        line, differs = _differences(study, data, own)
        lines.append({"data": role} | line)
        places += [(role, *place) for place in _places(study, data, differs, rng)]
    tables = {
        "summary": pd.DataFrame(lines, columns=list(_SUMMARY)),
        "places": pd.DataFrame(places, columns=["data", "feature", "band", "rows", "share", "elsewhere"]),
    }
    off = tables["summary"][tables["summary"]["share"] > study.thresholds["differs_from_recorded"]]
    worst = off.nlargest(1, "share")[list(SHAPE.findings["differs_from_recorded"])]
    return Evidence(tables, {}, {"differs_from_recorded": worst.to_dict("records")})


def _compared(study: Study) -> Iterator[tuple[str, Dataset, np.ndarray]]:
    """Each table that has recorded predictions, with its role and the model's own. It takes no outcome."""
    test = study.inputs.followed or study.test
    current = study.inputs.current
    if test.recorded is not None and test is study.test:
        yield "test", test, study.explained.predictions
    elif test.recorded is not None:
        yield "test", test, study.predictions(test)
    if current and current.recorded is not None:
        own = study.once(current_predictions)
        if own is not None:
            yield "current", current, own


def _differences(study: Study, data: Dataset, own: np.ndarray) -> tuple[dict, np.ndarray]:
    """A line of the summary, and marks for the rows that differ."""
    task = study.task
    recorded = data.recorded
    assert recorded is not None
    rounding = _rounding(recorded, own.std()) + _ARITHMETIC * np.abs(own).max()
    # Production may well record a sampled model's probabilities as they come, and those are rounded as they are.
    uncorrected = task.on_trained_scale(own)
    is_uncorrected = task.negatives_kept and np.abs(recorded - uncorrected).mean() < np.abs(recorded - own).mean()
    gaps = recorded - (uncorrected if is_uncorrected else own)
    differs = (np.abs(gaps) > rounding).any(axis=1)
    line = {"rows": len(data), "differing": int(differs.sum()), "share": differs.mean(), "rounding": rounding.max()}
    if differs.any():
        sizes = np.abs(gaps[differs]).max(axis=1)
        line |= {"mean": sizes.mean(), "largest": sizes.max(), "bias": gaps[differs, 0].mean()}
    if task.classes:
        decided = task.decide(task.on_true_scale(recorded) if is_uncorrected else recorded)
        line["decisions"] = int(np.count_nonzero(differs & (decided != task.decide(own))))
    return line, differs


def _rounding(recorded: np.ndarray, spread: float) -> np.ndarray:
    """Half of each number's last digit, if all were rounded to so many decimals, or to so many significant figures."""
    magnitude = np.floor(np.log10(np.abs(recorded), out=np.zeros(recorded.shape), where=recorded != 0))
    halves = [np.zeros(recorded.shape)]
    for first_digit in np.zeros(recorded.shape), magnitude:
        for digits in range(-3, _MOST_DIGITS):
            step = 10.0 ** (first_digit - digits)
            # A step near the predictions' own spread is another quantity, such as a decision, and not rounding.
            if step.max() < spread and np.allclose(recorded / step, np.round(recorded / step), rtol=2e-7, atol=1e-6):
                halves.append(step / 2)
                break
    return np.max(halves, axis=0)


def _places(study: Study, data: Dataset, differs: np.ndarray, rng: np.random.Generator) -> list[tuple]:
    """For each of a few features, the band in which rows most clearly differ more often than elsewhere."""
    if differs.all() or not differs.any():
        return []
    places = np.sort(rng.permutation(len(data))[:_SEARCHED_ROWS])
    sample = data.take(places)
    differs = differs[places]
    columns = dict(sample.groups.items()) | dict(sample.X.items())
    if sample.dates is not None:
        columns.setdefault(str(sample.dates.name), sample.dates)
    found = []
    for name, column in columns.items():
        bands = safe_bands(study.profile_of(column, sample, kind=study.inputs.kinds.get(name)), 20, levels=50)
        partition = pooled(Partition(bands.labels, bands.codes(column)), study.policy.people(sample))
        rows = np.bincount(partition.codes)
        differing = np.bincount(partition.codes, differs)
        others = len(sample) - rows
        share = differing / rows.clip(1)
        elsewhere = (differs.sum() - differing) / others.clip(1)
        z = (share - elsewhere) * np.sqrt(rows * others / len(sample) / max(differs.var(), 1e-12))
        best = int(z.argmax())
        if z[best] > _CLEAR:
            found.append((z[best], name, partition.labels[best], rows[best], share[best], elsewhere[best]))
    return [place[1:] for place in sorted(found, key=lambda place: -place[0])[:_PLACES]]
