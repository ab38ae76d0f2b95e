"""Distorted probabilities μ(S) = φ(P(S)): λ-measures and WOWA, on any number of criteria."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.transforms import mobius_transform
from fuzzymeasure._measures.ranks import subset_counts
from fuzzymeasure._measures.storage import NEGLIGIBLE_SHARE, Block, BySize, SparseMobius, ValueTable
from fuzzymeasure._types import FloatArray, IntArray, Members, Name

MAX_CRITERIA, MAX_TABULATED = 100, 20
MAX_EXPONENT = 200.0
"""At this |log(1 + λ)|, the integral of ten criteria is within 1e-8 of the minimum or maximum."""


class Distorted(ValueTable):
    """A table that is listed only on demand. P has the `weights`, and φ the parameters `shape`."""

    key: str
    """What files call its shape."""

    def __init__(self, weights: FloatArray, shape: FloatArray) -> None:
        self.weights, self.shape = weights, shape

    def distortion(self, levels: Any) -> Any:
        """Return φ, which goes on smoothly past 0 and 1."""
        raise NotImplementedError

    def shown(self, criteria: Sequence[Name]) -> dict[str, Any]:
        """Return the parameters as the literature gives them."""
        raise NotImplementedError

    @property
    def count(self) -> int:
        return self.weights.size

    @property
    def numbers(self) -> FloatArray:
        return np.append(self.weights, self.shape)

    @cached_property
    def values(self) -> FloatArray:
        return np.append(self._of_parts(range(self.count))[:-1], 1.0)

    def value(self, members: Members) -> float:
        level = self.weights[list(members)].sum()
        return 1.0 if len(members) == self.count else float(self.distortion(level))

    def mobius(self, members: Members) -> float:
        return float(mobius_transform(self._of_parts(members))[-1])

    def magnitude(self) -> float:
        return 1.0

    def along_chains(self, order: IntArray) -> FloatArray:
        return self.distortion(np.cumsum(self.weights[order[:, ::-1]], axis=1)[:, ::-1])

    def degree(self) -> int:
        """Return 1 if φ is straight, and otherwise the number of criteria that have a weight."""
        knots = np.linspace(0, 1, self.count + 1)
        is_bent = np.abs(self.distortion(knots) - knots).max() > NEGLIGIBLE_SHARE
        return int(np.count_nonzero(self.weights)) if is_bent else 1

    def moved(self, places: Sequence[int]) -> Self:
        return type(self)(self.weights[np.argsort(places)], self.shape)

    def saved(self) -> dict[str, Any]:
        return {"weights": self.weights, self.key: self.shape}

    def _of_parts(self, members: Sequence[int]) -> FloatArray:
        if len(members) > MAX_TABULATED:
            raise SizeLimitError(
                f"This lists all subsets of {len(members)} criteria; for a λ-measure or a WOWA the "
                f"limit is {MAX_TABULATED}. Use `value` and `choquet`, or fit fewer criteria."
            )
        levels = np.zeros(1)
        for member in members:
            levels = np.append(levels, levels + self.weights[member])
        return self.distortion(levels).clip(0, 1)


class Wowa(Distorted):
    """φ rises by the j-th entry of the shape on the j-th of m equal pieces."""

    key = "owa_weights"

    def distortion(self, levels: Any) -> Any:
        pieces, shares = self.pieces(levels)
        return np.append(0.0, np.cumsum(self.shape))[pieces] + shares * self.shape[pieces]

    def shown(self, criteria: Sequence[Name]) -> dict[str, Any]:
        weights = pd.Series(self.weights, list(criteria), copy=True)
        return {"weights": weights, "owa_weights": self.shape.copy()}

    def pieces(self, levels: Any) -> tuple[Any, Any]:
        """Return the piece of each level, and how far along it that lies."""
        pieces = np.clip(self.count * levels, 0, self.count - 1).astype(np.int64)
        return pieces, self.count * levels - pieces


class LambdaMeasure(Distorted):
    """φ(t) = ((1 + λ)^t − 1) / λ. The shape is log(1 + λ), which stays accurate near λ = −1."""

    key = "exponent"

    def distortion(self, levels: Any) -> Any:
        return exponential(levels, self.shape[0])

    def shown(self, criteria: Sequence[Name]) -> dict[str, Any]:
        densities = pd.Series(self.distortion(self.weights), list(criteria))
        return {"densities": densities, "lambda_": float(np.expm1(self.shape[0]))}

    def mean_derivatives(self, subsets: Sequence[Members], chances: FloatArray) -> FloatArray:
        by_size = chances * subset_counts(chances.size - 1)
        return np.array([lambda_derivative(self.numbers, members, by_size) for members in subsets])


def exponential(levels: Any, exponent: Any) -> Any:
    return levels * scipy.special.exprel(exponent * levels) / scipy.special.exprel(exponent)


def lambda_derivative(parameters: FloatArray, members: Members, chances: FloatArray) -> Any:
    """Return the mean derivative by the members, where so many others are present by `chances`.

    The parameters are the weights and then the exponent, or several such columns.
    """
    weights, exponent = parameters[:-1], parameters[-1]
    densities, growths = exponential(weights, exponent), np.expm1(exponent * weights)
    means = np.zeros((*np.shape(exponent), chances.size))  # of μ by size, among the others so far
    for seen, other in enumerate(np.delete(np.arange(len(weights)), members), 1):
        joined = (means[..., :seen].T * (1 + growths[other]) + densities[other]).T
        means[..., 1 : seen + 1] += (
            np.arange(1, seen + 1) / seen * (joined - means[..., 1 : seen + 1])
        )
    if not members:
        return means @ chances
    alone = densities[members[0]] * growths[list(members[1:])].prod(axis=0)
    return alone * (chances.sum() + np.expm1(exponent) * (means @ chances))


def stored(member: Distorted) -> ValueTable:
    """Return the form for users: a plain table if that is small, since it serves every method."""
    return ValueTable(member.values) if member.count <= MAX_TABULATED else member


def restored(saved: dict[str, Any]) -> Any:
    """Undo the method `saved` of any form."""
    if "by_size" in saved:
        return BySize(saved["by_size"])
    if "values" in saved:
        return ValueTable(saved["values"])
    if "mobius" in saved:
        return SparseMobius(saved["count"], tuple(Block(*block) for block in saved["mobius"]))
    kind = Wowa if Wowa.key in saved else LambdaMeasure
    return kind(saved["weights"], saved[kind.key])
