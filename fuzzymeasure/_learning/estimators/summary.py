"""A fitted model in words."""

from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import is_numbered, list_names
from fuzzymeasure._learning.fitting.model import ChoquetModel
from fuzzymeasure._learning.saving.record import current_record, unseen_of
from fuzzymeasure._learning.scaling.curves import ROUNDING
from fuzzymeasure._learning.scaling.scalings import read_scaling
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, Members

_PAIRS_SHOWN = 10
"""The strongest interactions of a k-additive measure; the others are only counted."""
_WIDEST_ALIGNED = 60
"""A longer entry does not push the rest of the other lines to the right."""
_MOST_CRITERIA_IN_FULL, _CRITERIA_SHOWN = 200, 40
"""Of more criteria than the first, only the second many are listed."""
LEAST_SHOWN = 0.0005
"""A smaller figure would print as 0.000."""
_PAIRS_HEADING = "Interactions (complementary: both must be good; redundant: either will do)"
_SETS_HEADING = """Interactions (what a set is worth beyond its members alone;
complementary: all must be good; redundant: one will do)"""


class Text(str):
    """Text that a console or a notebook shows as it is, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


def summarise(estimator: Any, intervals: Any = None) -> Text:
    """Return how a model was fitted, its formula, its criteria by rank, and its interactions."""
    model = estimator._model()
    if not hasattr(estimator, "_record"):
        raise InputError(
            "This model was set by hand, so there is no fit to summarise. See measure_."
        )
    record = current_record(estimator)
    stated = [(each["text"], each["standing"]) for each in record["constraints"]]
    constraints = ["", "Constraints", *aligned(stated)] if stated else []
    lines = _describe_fit(estimator, model)
    if not model.scale:
        lines.append("The scale is 0: the data identify no measure.")
        return Text("\n".join(lines + constraints))
    on_rows = None if record["measure"] is None else estimator.feature_importances_
    note = [] if intervals is None else _describe_intervals(intervals, model.measure)
    described = describe_measure(estimator, model, on_rows, intervals)
    return Text("\n".join(lines + described + constraints + note))


def describe_measure(
    estimator: Any, model: ChoquetModel, on_rows: FloatArray | None, intervals: Any
) -> list[str]:
    """Return the lines on the criteria and the interactions."""
    lines = ["", *_describe_criteria(model, on_rows, intervals)]
    return [*lines, "", *_describe_interactions(estimator, model.measure, intervals)]


def describe_scaling(scaling: Any) -> str:
    shares = read_scaling(scaling)
    mixture = " + ".join(f"{share:.2f} {name}" for name, share in shares.items())
    return f"Utilities: {mixture if len(shares) > 1 else next(iter(shares)) or 'as given'}"


def aligned(rows: list[Any]) -> list[str]:
    """Return indented lines in which the entries of these rows form columns."""
    widths = [min(max(map(len, column)), _WIDEST_ALIGNED) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _describe_fit(estimator: Any, model: ChoquetModel) -> list[str]:
    record, sets, count = estimator._record, estimator.interactions_, len(model.measure.criteria)
    k = max(estimator.k_additive_, model.measure.k_additive)  # measure_ may be the user's own
    kind = f"{k}-additive" if k < count or count <= 2 or record["constraints"] else "unrestricted"
    kind = f"{kind} measure" if sets is None else "measure with chosen interactions"
    penalty = f"{name} penalty" if (name := str(record["penalty"])).isalnum() else name
    penalty = f"{penalty} {estimator.alpha_:.3g}" if estimator.alpha_ else "no penalty"
    lines = [
        f"{type(estimator).__name__}: {kind}, {record['loss']} loss, {penalty} "
        f"({estimator.report_.status})",
        describe_scaling(estimator.scaler_.scaling),
        _formula(estimator, model.scale),
    ]
    if estimator.correction_ is not None:
        lines.append(
            f"Fitted without monotonicity, then moved by {estimator.correction_:.3g} "
            f"(relaxation={record['relaxation']!r})"
        )
    return lines


def _formula(estimator: Any, scale: float) -> str:
    if not hasattr(estimator, "classes_"):
        score = f"{estimator.intercept_:.4g} + {scale:.4g} * C(x)"
        return f"y = exp({score})" if estimator._has_link() else f"y = {score}"
    line = f"{scale:.4g} * (C(x) - {{:.3f}})".format
    if hasattr(estimator, "pos_label_"):
        score = line(estimator.threshold_) if scale else f"{estimator.intercept_:.4g}"
        if estimator._record["named_loss"] == "logistic":
            return f"P({estimator.pos_label_}) = sigmoid({score})"
        return f"The class is {estimator.pos_label_} when {score} > 0"
    if not scale:
        return "Each class has the probability of its share in training"
    steps = zip(estimator.order_[:-1], estimator.thresholds_, strict=True)
    return "\n".join(f"P(above {label}) = sigmoid({line(step)})" for label, step in steps)


def _describe_criteria(
    model: ChoquetModel, on_rows: FloatArray | None, intervals: Any
) -> list[str]:
    names = model.measure.criteria
    shapley = np.maximum(model.measure.shapley_values().to_numpy(), 0)
    ranked = np.argsort(-np.rint(shapley / ROUNDING), kind="stable")  # ties keep their order
    count = _CRITERIA_SHOWN if len(names) > _MOST_CRITERIA_IN_FULL else len(names)
    rows = []
    for i in ranked[:count]:
        value, direction = f"{shapley[i]:.3f}", model.scaler.functions[i].direction
        if intervals is not None:
            value += " [{low:z.3f}, {high:z.3f}]".format(**intervals.shapley.iloc[i])
            if intervals.directions is not None:
                direction += f" ({intervals.directions[direction].iloc[i]:.0%})"
        shape = "by level" if names[i] in model.scaler.columns.unordered else direction
        share = "" if on_rows is None else f"{on_rows[i]:4.0%} on the training rows"
        rows.append((str(names[i]), value, shape, share))
    lines = ["Importance (Shapley values, which sum to 1)", *aligned(rows)]
    if rest := len(names) - count:
        lines.append(f"  and {rest} more, with {shapley[ranked[count:]].sum():.3f} in all")
    return lines


def _describe_interactions(estimator: Any, measure: SetFunction, intervals: Any) -> list[str]:
    """List the chosen sets, or else the strongest pairs, as far as training rows show them."""
    sets, unseen = getattr(estimator, "interactions_", None), unseen_of(estimator)
    values = _strong_pairs(measure) if sets is None else _synergies(measure, sets)
    seen = [members for members in values if tuple(sorted(members)) not in unseen]
    rows = []
    for members in seen[: _PAIRS_SHOWN if sets is None else None]:
        value = values[members]
        figure, word = f"{value:+z.3f}", "complementary" if value > 0 else "redundant"
        # The intervals are of the interaction index: the synergy of a pair in no larger set.
        is_index = sets is None or all(len(s) == 2 for s in values if set(members) <= set(s))
        if intervals is not None and is_index:
            pair = tuple(intervals.shapley.index[sorted(members)])
            figure += " [{low:+z.3f}, {high:+z.3f}]".format(**intervals.interactions.loc[pair])
        label = " & ".join(str(measure.criteria[i]) for i in members)
        rows.append((label, f"{figure}  {word if abs(value) >= LEAST_SHOWN else 'neither'}"))
    if sets is None:
        lines = [_PAIRS_HEADING, *aligned(rows)] if rows else ["Interactions: none between pairs"]
    else:
        lines = [_SETS_HEADING, *aligned(rows)] if rows else ["Interactions: none"]
    if weaker := len(seen) - len(rows):
        lines.append(f"  and {weaker} weaker, in measure_.interaction_matrix()")
    if left_out := len(values) - len(seen):
        lines.append(f"  {left_out} left out, because no training row shows them")
    return lines


def _strong_pairs(measure: SetFunction) -> dict[Members, float]:
    """Return the interaction indices that are large enough to print, the strongest first."""
    matrix = measure.interaction_matrix().to_numpy()
    pairs = map(tuple, np.argwhere(np.triu(np.abs(matrix) >= LEAST_SHOWN)).tolist())
    return {pair: matrix[pair] for pair in sorted(pairs, key=lambda pair: -abs(matrix[pair]))}


def _synergies(measure: SetFunction, sets: list[Any]) -> dict[Members, float]:
    """Return μ(S) − Σ μ(i). The interaction index of a maximum would change sign with its size."""
    value, criteria = measure.value, measure.criteria
    sets = [names for names in sets if len(names) > 1 and set(names) <= set(criteria)]
    return {tuple(map(criteria.index, s)): value(s) - sum(map(value, s)) for s in sets}


def _describe_intervals(intervals: Any, measure: SetFunction) -> list[str]:
    """Check that they are intervals for this measure, and say what they are."""
    if not isinstance(shapley := getattr(intervals, "shapley", None), pd.DataFrame):
        raise InputError(
            f"intervals must be what bootstrap returns; got {type(intervals).__name__}."
        )
    ours, theirs = measure.criteria, tuple(shapley.index)
    if theirs != ours and not (is_numbered(ours) and len(theirs) == len(ours)):
        raise InputError(
            f"intervals is about the criteria {list_names(theirs)}, and the model about "
            f"{list_names(ours)}. Pass bootstrap(model, X, y) of this model."
        )
    note = f"{100 * intervals.confidence:g}% intervals from {intervals.n_resamples} resamples"
    agreeing = "" if intervals.directions is None else ", and how many agree on a direction"
    lines = ["", f"In brackets: {note}{agreeing}"]
    mismatch = np.abs(shapley.estimate.to_numpy() - measure.shapley_values().to_numpy()).max()
    if mismatch >= LEAST_SHOWN:
        lines.append(
            f"They are of another fit, whose Shapley values differ by up to {mismatch:.3f}"
        )
    return lines
