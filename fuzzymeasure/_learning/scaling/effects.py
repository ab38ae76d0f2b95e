"""Each column's effect on the target in the additive model, and its refit to a measure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._errors import InputError
from fuzzymeasure._learning.data.columns import Columns
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.scaling.additive import AdditiveFit
from fuzzymeasure._learning.scaling.bases import Basis, level_basis, ordered_basis
from fuzzymeasure._learning.scaling.curves import SIGNS, Curve
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._learning.scaling.knots import MOST_KNOTS
from fuzzymeasure._learning.scaling.leave_one_out import best_sign, left_out_changes
from fuzzymeasure._types import FloatArray

MOST_COEFFICIENTS = 5000
"""A larger additive model is refused, as the time of its fit grows with the cube of this."""
_KNOTS_OF_ALL = 2000
"""The columns of a wide table share this many knots, for the same reason."""
_FREE_ITERATIONS, _FINAL_ITERATIONS = 4, 3
"""Of the additive fit, before and after the automatic directions are decided."""
_STEP_LENGTHS = (1.0, 0.4)
"""The shares of a Gauss–Newton step on the curves that a refit tries, in turn."""
_DAMPING = 0.1
"""In a refit, this share of each row's slope is the mean one. Else a stretch of curve that is never
the least of its set would have no data."""
_LEAST_SLOPE = 1e-6
"""A criterion with a smaller mean slope has no part in the measure."""


class Effects(NamedTuple):
    """Each column's curve, in one unit and not stretched, and then what a refit starts from."""

    curves: list[Curve]
    left_out: dict[int, FloatArray]
    """By a column's place, how its effect at each row changes without that row's own target."""
    coefficients: FloatArray
    variances: list[FloatArray]
    dispersion: float
    mean_score: float


def fit_effects(
    sample: Sample,
    bases: list[Basis],
    directions: Sequence[str],
    family: str,
    kind: Callable[..., AdditiveFit] = AdditiveFit,
) -> Effects:
    """Fit the effects. An "auto" direction becomes the one that left-out rows prefer."""
    fit = kind(bases, [SIGNS.get(word, 0) for word in directions], sample, family)
    fit.improve(_FREE_ITERATIONS)
    for place, word in enumerate(directions):
        if word == "auto":
            fit.signs[place] = best_sign(fit, place)
    fit.improve(_FINAL_ITERATIONS)
    return _effects(fit, bases, sample)


def refit_effects(
    sample: Sample, plain: list[Basis], start: Effects, slopes: FloatArray, family: str
) -> Iterator[Effects]:
    """Yield ever shorter steps to the effects that are best if each counts by the integral's slope.

    C(u) = Σ_i slope_i·u_i for as long as the order of a row's utilities stays, so this is a
    Gauss–Newton step on the curves. Each is measured from its worst node, where u_i is 0.
    """
    bases = []
    for basis, effect, slope in zip(plain, start.curves, slopes.T, strict=True):
        mean = np.average(slope, weights=sample.weights)
        factors = _DAMPING + (1 - _DAMPING) * slope / mean if mean > _LEAST_SLOPE else 1 + 0 * slope
        heights = basis.heights - basis.heights[_worst_node(effect)]
        bases.append(replace(basis, rows=sparse.diags_array(factors) @ basis.rows, heights=heights))
    fit = AdditiveFit(bases, [SIGNS[effect.direction] for effect in start.curves], sample, family)
    fit.variances, fit.dispersion = start.variances, start.dispersion
    fit.coefficients = before = start.coefficients.copy()
    before[-1] += start.mean_score - np.average(fit.scores(), weights=fit.weights)
    fit.improve(1)
    after = fit.coefficients
    for share in _STEP_LENGTHS:
        fit.coefficients = (1 - share) * before + share * after
        yield _effects(fit, plain, sample)


def coefficient_bound(columns: Columns, copies: int = 1) -> int:
    """Return a bound on the coefficients that so many effects of each column take."""
    levels = sum(map(columns.level_count, columns.unordered))
    curves = len(columns.names) - len(columns.unordered)
    rises = curves * (_knots_for_each(columns, copies) - 1)
    return copies * (levels + rises + len(columns.with_missing))


def _knots_for_each(columns: Columns, copies: int) -> int:
    curves = copies * max(1, len(columns.names) - len(columns.unordered))
    return int(np.clip(_KNOTS_OF_ALL // curves // 2 * 2, 2, MOST_KNOTS))


def bases_of(sample: Sample, ordered: Mapping[int, Distribution], copies: int = 1) -> list[Basis]:
    if (size := coefficient_bound(sample.columns, copies)) > MOST_COEFFICIENTS:
        raise InputError(
            f"Learning these utilities takes {size:,} coefficients, one for each level and at "
            f"least one for each column, and the limit is {MOST_COEFFICIENTS:,}. Merge rare "
            "levels, or use fewer columns."
        )
    return [
        ordered_basis(ordered[place], _knots_for_each(sample.columns, copies))
        if place in ordered
        else level_basis(sample.values[:, place], sample.columns.level_count(name))
        for place, name in enumerate(sample.columns.names)
    ]


def _effects(fit: AdditiveFit, plain: list[Basis], sample: Sample) -> Effects:
    words, curves = {sign: word for word, sign in SIGNS.items()}, []
    for basis, part, sign in zip(fit.bases, fit.design.parts, fit.signs, strict=True):
        heights, beyond = np.split(basis.heights @ fit.coefficients[part], [len(basis.knots)])
        missing = beyond.item() if beyond.size else None
        curves.append(Curve(basis.knots, heights, words[sign], missing=missing))
    left_out = left_out_changes(fit, plain, np.isnan(sample.values))
    mean_score = float(np.average(fit.scores(), weights=fit.weights))
    return Effects(curves, left_out, fit.coefficients, fit.variances, fit.dispersion, mean_score)


def _worst_node(effect: Curve) -> int:
    # A monotone curve may be flat at its worst end, where rounding must not choose.
    heights = effect.utilities
    ends = {"increasing": 0, "decreasing": len(heights) - 1}
    worst = ends.get(effect.direction, int(np.argmin(heights)))
    return len(heights) if effect.missing is not None and effect.missing < heights[worst] else worst
