"""`fit_sugeno_integral`, and its result."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError, SizeLimitError, warn
from fuzzymeasure._inputs.arguments import whole_number
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.rounding import tied
from fuzzymeasure._inputs.tables import as_frame, as_series, has_labels, match_columns, match_rows
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.storage import TOLERANCE
from fuzzymeasure._model.loss import Loss
from fuzzymeasure._model.model import NEGLIGIBLE_GAP
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._problem.solution import Report
from fuzzymeasure._sugeno.grades import on_scale, read_levels, table_on_scale
from fuzzymeasure._sugeno.rules import rule_frame
from fuzzymeasure._terms.losses import read_loss
from fuzzymeasure._terms.risks import EmpiricalRisk
from fuzzymeasure._types import Data, FloatArray

MAX_CRITERIA, MAX_LEVELS, MAX_NODES = 16, 10_001, 1 << 20
"""The cut has a node for each subset and each level above 0. At these sizes it takes seconds."""
_MOST_LOSSES, _LEVELS_FOR_ANY_ROWS = 20_000_000, 101
"""The default levels are thinned to that many rows × levels, but not to fewer levels than this."""


@dataclass(frozen=True, eq=False, repr=False)
class SugenoFit(Picklable):
    """The result of `fit_sugeno_integral`.

    Attributes:
        measure: the best measure. K grades stand for 0, 1/(K − 1), …, 1 in it.
        objective: its weighted mean loss.
        report: its `gap` includes what the thinning of levels may have lost. For a built-in loss
            that covers every measure; for your own, those on the default levels.
    """

    measure: FuzzyMeasure
    objective: float
    report: Report
    _grades: pd.Index | None

    @property
    def rules(self) -> pd.DataFrame:
        """The measure as if-then rules, the highest first: "subset", "level", and "rule" in words.

        A rule gives a row its least score in the subset, up to the level. The integral is the most
        that any rule gives, and no rule can be left out.
        """
        return rule_frame(self.measure, self._grades)

    def predict(self, X: Data) -> Any:
        """Return each row's Sugeno integral or, with grades, the nearest as an ordered category."""
        frame, grades = as_frame(X, "X"), self._grades
        chosen = match_columns(list(frame.columns), self.measure.criteria, "X", has_labels(frame))
        scores = self.measure.sugeno(table_on_scale(frame.iloc[:, chosen], grades).to_numpy())
        if grades is None:
            return scores
        return pd.Categorical.from_codes(
            np.rint(scores * (len(grades) - 1)).astype(int), grades, True
        )

    def __repr__(self) -> str:
        figures = f"status={self.report.status}, objective={self.objective:.6g}"
        return f"SugenoFit({figures}, rules={len(self.rules)}, measure={self.measure!r})"


class _Function(Loss):
    name = "loss"

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return self._function(score, y)


def fit_sugeno_integral(
    X: Data,
    y: Data,
    loss: str | Loss | Callable[[FloatArray, FloatArray], Any] = "absolute",
    levels: Any = None,
    *,
    sample_weight: Data = None,
) -> SugenoFit:
    """Find the measure whose Sugeno integral has the least mean loss, by one minimum cut.

    The optimum is global among the measures whose values are `levels`, whatever the loss. Among
    ties it is one with few rules, and the order of rows and columns does not matter.

    Args:
        X: one column per criterion, with numbers in [0, 1] or with grades: ordered categories, or
            the labels in `levels`. K grades stand for 0, 1/(K − 1), …, 1.
        y: one target per row, on the same scale.
        loss: a name or a `Loss`, as for `EmpiricalRisk`, or a function `f(score, y)` of two NumPy
            vectors that gives one loss per row. It need not be convex. The score is the integral
            S, but 2·S − 1 for a classification loss, and log S for "poisson".
        levels: numbers in [0, 1], to which 0 and 1 are added, or the grades from worst to best.
            By default the categories, or else the distinct values of `X` and `y`. If those are too
            many they are thinned, and the report bounds what that loses. A count thins them to it.
        sample_weight: one non-negative weight per row; a weight of 2 equals a repeated row.
    """
    from fuzzymeasure._sugeno.costs import Rows, optimum  # loads numba

    start = time.perf_counter()
    X, y, sample_weight = computed_together(X, y, sample_weight)
    is_function = callable(loss) and not isinstance(loss, type | Loss)
    loss = _Function(loss) if is_function else read_loss(loss)  # type: ignore[arg-type]
    frame = as_frame(X, "X")
    target = as_series(match_rows(y, X, "y"), "y", len(frame))
    count = whole_number("levels", levels, at_least=2) if isinstance(levels, Integral) else None
    on_one_scale = [column for _, column in frame.items()] + [target] * (not loss.labels)
    grades, given = read_levels(None if count else levels, on_one_scale)
    most = _most_levels(frame.shape[1], count or given.size)
    targets = target.array if loss.labels else on_scale(target, grades, "y")
    scores = table_on_scale(frame, grades)
    risk = EmpiricalRisk(
        loss, scores if has_labels(frame) else scores.values, targets, sample_weight
    )
    if not risk._row_wise:
        raise InputError("loss must use each row's own score and target only, and no variables.")

    # Unless 3 × 0.1 is the level 0.3, a loss that counts errors would count that one.
    table = np.column_stack([risk._table.values, risk._targets])
    data, given = np.split(tied(np.append(table, given)), [table.size])
    table = data.reshape(table.shape)
    rows = Rows(table[:, :-1], table[:, -1], risk._weights, loss)
    finer = chosen = np.unique(given) if given.size else np.union1d(data.clip(0, 1), [0, 1])
    affordable = min(most, max(_LEVELS_FOR_ANY_ROWS, _MOST_LOSSES // len(table)))
    if (kept := count or given.size or affordable) < finer.size:
        chosen = _thinned(finer, kept, rows.y, rows.weights)
    values, lost, rounding = optimum(rows, chosen, finer)
    measure = FuzzyMeasure._from_table(risk._table.names, values)
    objective = float(rows.weights @ rows.losses(measure.sugeno(rows.X), rows.y))
    gap = lost + rounding
    is_proven = gap <= TOLERANCE * abs(objective) + min(NEGLIGIBLE_GAP, 2 * rounding)
    if not (is_proven or count):
        cause = f"It uses {kept:,} of the {finer.size:,} levels; to accept, pass levels={kept}."
        if kept >= finer.size:
            cause = "That is the rounding of the largest losses; cap them."
        warn(f"The fit has a gap of {gap:.3g} at an objective of {objective:.6g}. {cause}")
    seconds, status = time.perf_counter() - start, "optimal" if is_proven else "inaccurate"
    report = Report("minimum_cut", status, seconds, 1, gap, 0.0)._with_history([], objective)
    return SugenoFit(measure, objective, report, grades)


def _most_levels(criteria: int, wanted: int) -> int:
    if criteria > MAX_CRITERIA:
        raise SizeLimitError(
            f"X has {criteria} criteria, but the limit for a Sugeno integral is {MAX_CRITERIA}. "
            "Drop or merge some."
        )
    if wanted > (most := min(MAX_LEVELS, (MAX_NODES >> criteria) + 1)):
        raise SizeLimitError(
            f"There are {wanted:,} levels, but the limit on {criteria} criteria is {most:,}. "
            f"Use fewer criteria, or pass levels={most}."
        )
    return most


def _thinned(levels: FloatArray, count: int, y: FloatArray, weights: FloatArray) -> FloatArray:
    """Keep quantiles of y, as a frequent target is a likely value, and the rest at even ranks."""
    shares = np.linspace(0, 1, count // 2 + 1)[1:-1]
    kept = np.intersect1d(np.quantile(y, shares, weights=weights, method="inverted_cdf"), levels)
    rest = np.setdiff1d(levels, kept := kept[(kept > 0) & (kept < 1)])
    return np.union1d(kept, rest[np.linspace(0, rest.size - 1, count - kept.size).astype(int)])
