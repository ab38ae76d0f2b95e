"""The model, a logarithmic opinion pool under a fuzzy measure, and the `Problem` that fits it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._coordinates.limits import check_size, coefficient_count
from fuzzymeasure._errors import DegenerateScaleError, SizeLimitError, warn
from fuzzymeasure._learning.fusion.outputs import Outputs, shape_of, stacked
from fuzzymeasure._learning.scaling.curves import ROUNDING
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.integrals import choquet, choquet_shares
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solution import Report
from fuzzymeasure._terms.choices import ChoiceRisk
from fuzzymeasure._terms.penalties import MobiusPenalty
from fuzzymeasure._terms.variables import LinearVariable, MeasureVariable
from fuzzymeasure._types import FloatArray, IntArray

_FLOOR = 0.01
"""It limits the harm of a source that is sure and wrong."""
_INTERCEPT_PENALTY = 3.0
"""Against the summed loss. Less overfits classes with few rows, and more misses unequal shares."""
_BLOCK = 1 << 18
"""The rows × classes that are worked on at once, so that only one whole copy of them is made."""
_FEW_BLOCKS = 3
"""With more, the solve starts from the answer for one block, which saves most of its steps."""
_MOST_OWN_COEFFICIENTS, _MOST_OWN_ENTRIES = 3_500, 10_000_000
"""Of the classes' own measures together, and those times the rows. A row's loss joins all classes,
so the Hessian is dense, and the design is held whole. At either limit a fit takes about 2 GB."""


class Pool(NamedTuple):
    """The score of a class is scale·C(log probabilities) + its intercept."""

    measures: list[FuzzyMeasure]
    """One for all classes, or one for each. The criteria are in the order of the sources."""
    scales: FloatArray
    intercepts: FloatArray

    def scores(self, outputs: Outputs) -> FloatArray:
        """Return rows × classes, less the mean of each row."""
        scores = np.concatenate([each[..., 0] for each in self._terms(choquet, outputs)])
        return scores + self.intercepts - self.intercepts.mean()

    def contributions(self, outputs: Outputs, places: IntArray | None = None) -> FloatArray:
        """Return what each source adds to the score of one class a row; by default the best."""
        parts, start = [], 0
        for shares in self._terms(choquet_shares, outputs):
            rows = slice(start, start := start + len(shares))
            own = (shares.sum(2) + self.intercepts).argmax(1) if places is None else places[rows]
            parts.append(shares[np.arange(own.size), own])
        return np.concatenate(parts)

    def importances(self, outputs: Outputs, weights: FloatArray) -> FloatArray:
        """Return each source's share of the mean absolute contribution to the predicted class."""
        sizes = weights @ np.abs(self.contributions(outputs))
        return sizes / sizes.sum() if sizes.sum() > ROUNDING * weights.sum() else 0 * sizes

    def _terms(self, integral: Any, outputs: Outputs) -> Iterator[FloatArray]:
        """Yield rows × classes × the columns of `integral`, less their mean over the classes.

        C(x) is −C(−x) under the conjugate, and Shapley values need rows that are not negative.
        """
        conjugates = [mu.conjugate()._storage for mu in self.measures]
        count, classes = shape_of(outputs)
        for rows in np.array_split(np.arange(count), 1 + count * classes // _BLOCK):
            surprisals = _surprisals(outputs, rows).reshape(-1, len(conjugates), len(outputs))
            each = [-integral(own, surprisals[:, i]) for i, own in enumerate(conjugates)]
            width = len(outputs) if each[0].ndim > 1 else 1
            terms = np.stack(each, axis=1).reshape(-1, classes, width) * self.scales[:, np.newaxis]
            yield terms - terms.mean(axis=1, keepdims=True)


def require_size(rows: int, classes: int, sources: int, k: int | None, per_class: bool) -> None:
    """Refuse a fusion that is too large to fit."""
    check_size(sources, k)
    own = classes * coefficient_count(sources, k or sources) * per_class
    if own > _MOST_OWN_COEFFICIENTS or rows * own > _MOST_OWN_ENTRIES:
        raise SizeLimitError(
            f"per_class=True gives {classes:,} classes {own:,} coefficients in all, on {rows:,} "
            f"rows. The limits are {_MOST_OWN_COEFFICIENTS:,} coefficients, and "
            f"{_MOST_OWN_ENTRIES:,} for coefficients × rows. Set per_class=False, lower "
            "k_additive, or use fewer rows or sources."
        )


def fit_pool(
    outputs: Outputs,
    y: IntArray,
    weights: FloatArray,
    *,
    k_additive: int | None,
    alpha: float,
    interaction_cost: float,
    pull: float | None,
    verbose: bool,
    **options: Any,
) -> tuple[Pool, Pool, Report]:
    """Return the best model, and the same with the mean of its measures for all classes.

    The variable is the conjugate measure, since C(x) is −C(−x) under that. Where the data cannot
    tell, a ridge on its coefficients makes two equal sources redundant, and not complementary.
    """
    names, classes, total = list(outputs), shape_of(outputs)[1], weights.sum()
    members = None if pull is None else range(classes)
    conjugate = MeasureVariable(names, k_additive, scale="free", members=members, name="sources")
    intercepts = LinearVariable(1, members=range(classes), name="intercepts")

    def risk(rows: IntArray) -> Any:
        situation, label = np.divmod(np.arange(rows.size * classes), classes)
        surprisals = pd.DataFrame(_surprisals(outputs, rows), columns=names, copy=False)
        scores = intercepts.scores(np.ones((label.size, 1)), member=label)
        scores -= conjugate.scores(surprisals, member=None if pull is None else label)
        own = ChoiceRisk(scores, label == y[rows][situation], situation, weights[rows][situation])
        return weights[rows].sum() / total * own

    def ridge(of: Any) -> MobiusPenalty:
        return MobiusPenalty(2, lambda subset: interaction_cost if subset[1:] else 1.0, of=of)

    mean = conjugate if pull is None else conjugate.mean()
    penalty = alpha * ridge(mean) + _INTERCEPT_PENALTY / total * MobiusPenalty(2, of=intercepts)
    rows = np.flatnonzero(weights)
    count = min(rows.size, 1 + rows.size * classes // _BLOCK)
    if pull is not None:
        penalty += pull / total * MobiusPenalty(2, of=conjugate - mean)
    risks, start = [risk(rows[first::count]) for first in range(count)], None
    if count > _FEW_BLOCKS:
        start = Problem(objective=risks[0] + penalty).solve(**options)
    problem = Problem(objective=sum(risks, penalty))
    solution = problem.solve(warm_start=start, verbose=verbose, **options)

    try:
        shared = solution[mean].conjugate()
    except DegenerateScaleError:
        shared = FuzzyMeasure.from_weights(np.ones(len(names)) / len(names), criteria=names)
        warn(
            "The best scale is 0: no source tells the classes apart, so the model predicts a "
            "constant and measure_ means nothing. Check that the rows of X and y belong together."
        )
    constants = solution[intercepts].to_numpy()[:, 0].copy()
    pool = common = Pool([shared], np.array([solution.evaluate(mean.scale)]), constants)
    if members is not None:
        measures = [shared if mu is None else mu.conjugate() for mu in solution[conjugate].values()]
        scales = np.array([solution.evaluate(conjugate[each].scale) for each in members])
        pool = Pool(measures, scales, constants)
    return pool, common, solution.report


def floor_for(classes: int) -> float:
    """Return what a probability of 0 counts as. Above chance, it would drown what sources say."""
    return min(_FLOOR, 1 / classes)


def _surprisals(outputs: Outputs, rows: IntArray) -> FloatArray:
    """Return −log p in a line for each row and class, with a column for each source."""
    floor = floor_for((P := stacked(outputs, rows)).shape[2])
    return -np.log((1 - floor) * P + floor).reshape(len(outputs), -1).T
