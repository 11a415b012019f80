"""What the templates in explore/sections show: the curves, classes and thresholds that a printed page leaves out."""

from math import isclose
from types import SimpleNamespace
from typing import Any

from reportgen.render.charts.specs import Marks
from reportgen.render.templating.rows import Rows

_ROOM = 520
"""What keeps a page under 2 MB, in lines. One takes about 2 kB with its table, and a panel's frame as much as four."""
_FRAME = 4
_FEWEST_PANELS = 30
_MOST_CLASSES = 40
_MOST_COLUMNS = 6
_BARS = 10


def curves(view: Any) -> SimpleNamespace:
    """The features whose curves are not in the section; or all of them, where it leaves classes out.

    Each feature is among the section's, the `panels`, the `flat`, or those counted as `unshown` or `uncomputed`.
    """
    effects = view.tables["effects"]
    outputs = list(view.outputs)
    others = [name for name in view.task.outputs if name not in outputs]
    drawn = [] if others else view.drawn.column("feature")
    left = [effect for effect in effects if effect.feature not in drawn]
    by_feature = {lines[0].feature: lines for lines in view.tables["curves"].grouped("feature")}
    # Unlike an effect's shape, this allows for every class, and for missing values.
    flat = [curve.feature for curve in left if all(map(_is_level, by_feature[curve.feature].grouped("output")))]
    moving = Rows(effect for effect in left if effect.feature not in flat)
    shown = moving[: max(_ROOM // (_FRAME + len(view.task.outputs)), _FEWEST_PANELS)]
    outputs += others[: min(_ROOM // max(len(shown), 1) - _FRAME, _MOST_CLASSES) - len(outputs)]
    lines = view.tables["curves"].where(feature=shown.column("feature"), output=outputs)
    limits = view.extent(lines)
    scale = view.look(shown[0], shown)["y_scale"] if shown else None

    def look(effect: Any) -> dict[str, Any]:
        arguments = view.look(effect, Rows([effect])) | {"y_limits": limits, "y_scale": scale}
        if others:
            own = by_feature[effect.feature]
            arguments["layers"] = [
                Marks().line(own.where(output=name), "value", "mean", series) for series, name in enumerate(outputs)
            ]
        return arguments

    return SimpleNamespace(
        panels=[(curve, look(curve)) for curve in shown],
        outputs=outputs,
        flat=flat,
        unshown=len(moving) - len(shown),
        uncomputed=len(view.report.features.keys() - {*by_feature, *view.facts.left_out}),
    )


def _is_level(curve: Rows) -> bool:
    return isclose(*curve.extent("mean"), rel_tol=1e-12)


def drivers(view: Any) -> dict[Any, Rows]:
    """The leading features of each class; of many classes, those that features move most."""
    classes = view.in_class_order(view.tables["importance"], "output").grouped("output")
    kept = sorted(classes, key=lambda lines: -lines.total("mean"))[:_MOST_CLASSES]
    return {lines[0].output: lines.by("mean", falling=True)[:_BARS] for lines in classes if lines in kept}


def _gap(line: Any, official: float, by_group: Rows) -> SimpleNamespace:
    """A saved gap with its two `ends`. At the threshold in use, its interval is the one that other pages give it."""
    own = vars(line)
    ends = [
        SimpleNamespace(
            metric=line.metric,
            value=own[end],
            **{name: own.get(f"{end}_{name}") for name in ("group", "rows", "basis")},
        )
        for end in ("lowest", "highest")
    ]
    source = own
    if line.threshold == official:
        told = by_group.one(column=line.column, metric=line.metric)
        if told and told.gap is not None and isclose(told.gap, line.gap, abs_tol=1e-9):
            source = vars(told)
    return SimpleNamespace(**own | {"low": source.get("low"), "high": source.get("high"), "ends": ends})


def _nearest(gaps: Rows, threshold: float) -> Any:
    return min(gaps, key=lambda gap: abs(gap.threshold - threshold))


def thresholds(view: Any, groups: Any) -> SimpleNamespace:
    """The slider's steps, and for each column and rate the gap that was saved nearest to each step.

    `groups` is the section that compares groups, if there is one.
    """
    steps = view.tables.get("steps") or view.tables["table"]
    gaps = []
    if groups and groups.done and groups.data == "test":
        by_group = groups.tables["gaps"]
    else:
        by_group = Rows([])
    saved = Rows(_gap(line, view.in_use.threshold, by_group) for line in view.tables.get("step_gaps") or ())
    for column in saved.grouped("column")[:_MOST_COLUMNS]:
        for lines in column.grouped("metric"):
            gaps.append(Rows(_nearest(lines, threshold) for threshold in steps.column("threshold")))
    factor = 100 if view.task.unit == "probability" else 1
    return SimpleNamespace(
        steps=steps,
        typed=[round(at * factor, 8) for at in steps.column("threshold")],
        official=steps.column("in_use").index(True),
        gaps=gaps,
        saved_gaps=saved.where(column=[lines[0].column for lines in gaps]),
        is_counted="true_positives" in steps.names,
        is_sparse=any(lines.column("threshold") != steps.column("threshold") for lines in gaps),
    )


VIEWS = SimpleNamespace(curves=curves, drivers=drivers, thresholds=thresholds)
