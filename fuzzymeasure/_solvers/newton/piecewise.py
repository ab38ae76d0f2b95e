"""A model whose piecewise linear losses are written as absolute values.

Near the optimum, a row that is far from its kinks will stay on its piece. All such rows are one
linear term (Portnoy and Koenker 1997), which lies below their losses wherever they go.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzymeasure._model.fit import DataFit, LocalFit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Part, Summand
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.regularisers import Absolutes
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._types import FloatArray, IntArray

_KEPT_SHARE, _KEPT_EACH = 0.2, 8
"""This share of the rows is kept as they are, and at least so many for each variable."""


@dataclass(frozen=True, eq=False)
class KinkTerms(Absolutes):
    """Σ weights·|map·vector − places|, with the kinks end to end."""

    places: FloatArray
    """One line for each kink."""
    reach: float

    @property
    def unit(self) -> float:
        return self.reach

    def scores(self, vector: FloatArray) -> FloatArray:
        return (self.map.apply(vector) - self.places).ravel()

    def by_row(self, each: FloatArray) -> FloatArray:
        return each.reshape(self.places.shape).sum(axis=0)


def is_piecewise(fit: DataFit | Part) -> bool:
    return isinstance(fit, LocalFit) and fit.losses.is_kinked and fit.losses.kinks is not None


def _kept_rows(fit: DataFit) -> int:
    return min(max(int(_KEPT_SHARE * fit.row_count), _KEPT_EACH * fit.blocks.size), fit.row_count)


class Piecewise:
    """`model` has no kinked loss, and `invert` gives its iterates the original's multipliers.

    With a point `near` the optimum, only the rows nearest to a kink there keep their kinks.
    """

    def __init__(self, model: Model, near: Point | None = None) -> None:
        summands = [each for each in model.summands if not is_piecewise(each.part)]
        self._fits: list[tuple[LocalFit, KinkTerms, IntArray, FloatArray]] = []
        for weight, fit, name in model.summands:
            if is_piecewise(fit):
                summands += [Summand(weight, part, name) for part in self._parts(fit, near)]
        self.model = replace(model, summands=tuple(summands), approximates=model)

    def invert(self, iterate: Iterate) -> Iterate:
        found = dict(iterate.multipliers.subgradients)
        for fit, terms, rows, slopes in self._fits:
            slopes = slopes.copy()
            slopes[rows] += (
                terms.by_row(terms.weights * found.pop(terms).slopes) / fit.weights[rows]
            )
            found[fit] = Subgradient(slopes)
        return iterate._replace(multipliers=replace(iterate.multipliers, subgradients=found))

    def _parts(self, fit: Any, near: Point | None) -> list[Part]:
        heights, slopes, weights, places = fit.losses.kinks
        rows = np.flatnonzero(fit.weights)
        if near is not None:
            ahead = fit.scores(near.vector) - places
            distances = np.where(weights > 0, np.abs(ahead), np.inf).min(axis=0)
            rows = np.sort(rows[np.argsort(distances[rows])[: _kept_rows(fit)]])
            sides = weights * np.sign(ahead)
            sides[:, rows] = 0.0
            heights, slopes = heights - (sides * places).sum(axis=0), slopes + sides.sum(axis=0)
        own = (fit.weights * weights)[:, rows].ravel(), (places - fit.shift)[:, rows]
        unit = max(fit.losses.unit, fit.span[1] - fit.span[0])
        terms = KinkTerms(fit.blocks, fit.map.on_rows(rows).held(), *own, unit)
        self._fits.append((fit, terms, rows, slopes))
        height = float(fit.weights @ (heights + slopes * fit.shift))
        return [Linear(fit.blocks, fit.transposed(slopes), height), terms]
