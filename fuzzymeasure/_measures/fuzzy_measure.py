"""`FuzzyMeasure`: a monotone set function that runs from 0 to 1."""

from typing import Any, Self

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.criteria import read_criteria, show_subset
from fuzzymeasure._measures import dispersion, families, integrals, sampling
from fuzzymeasure._measures.derivative_signs import find_dip
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._measures.storage import ROUNDING, Storage
from fuzzymeasure._types import Data, FloatArray, Name

_WAY_OUT = "Correct it, or build a SetFunction and `project` that to the nearest measure."


class FuzzyMeasure(SetFunction):
    """A set function μ that is monotone, 0 on the empty set and 1 on the full set: a capacity.

    The constructors refuse anything else. They allow rounding of 1e-9, and store the numbers as
    given.
    """

    __slots__ = ()

    @classmethod
    def from_weights(cls, weights: Data, *, criteria: Any = None) -> Self:
        """Build the additive measure, whose Choquet integral is the weighted mean.

        Args:
            weights: One for each criterion, summing to 1: a sequence, a series or a mapping.
            criteria: The names; by default those of `weights`.
        """
        return cls._checked(*families.additive(weights, criteria))

    @classmethod
    def from_owa(cls, weights: Data, *, criteria: Any = None) -> Self:
        """Build the symmetric measure, whose Choquet integral is an ordered weighted average.

        Args:
            weights: One for each rank, summing to 1. The first goes to the highest score.
            criteria: The names; by default 0 .. m-1.
        """
        return cls._checked(*families.owa(weights, criteria))

    @classmethod
    def from_sugeno_lambda(
        cls, densities: Data, *, lambda_: float | None = None, criteria: Any = None
    ) -> Self:
        """Build Sugeno's λ-measure: μ(S ∪ T) = μ(S) + μ(T) + λ·μ(S)·μ(T) for disjoint S and T.

        Args:
            densities: The value of each criterion alone: a sequence, a series or a mapping.
            lambda_: By default λ is the one that gives the full set the value 1. If it is given,
                from −1 up, all densities are multiplied by the one factor that does so.
            criteria: The names; by default those of `densities`.
        """
        return cls._checked(*families.sugeno_lambda(densities, lambda_, criteria))

    @classmethod
    def random(
        cls, criteria: Any, *, k_additive: int | None = None, random_state: Any = None
    ) -> Self:
        """Draw a random measure.

        With `k_additive` 1 or 2 the draw is exactly uniform over such measures. Unrestricted, it
        is close to uniform over all measures: the state of a Gibbs sampler after 50 sweeps. For
        other k it is not uniform: each subset T of up to k criteria takes, by a fair coin, min_T
        or (Σ_{i∈T} x_i − min_T) / (|T| − 1), and these are mixed with flat Dirichlet weights.

        Args:
            criteria: The names, or a count.
            k_additive: The size of the largest subsets that interact; None for no limit.
            random_state: A seed or a NumPy Generator; None draws afresh.
        """
        names = read_criteria(criteria)
        return cls._unchecked(names, sampling.random_measure(len(names), k_additive, random_state))

    def sugeno(self, X: Data) -> FloatArray:
        """Return the Sugeno integral max_S min(μ(S), min_{i∈S} x_i) of each row of `X`.

        It compares scores with values of the measure, so the scores should lie in [0, 1].
        """
        rows = self._rows(X)
        if rows.min(initial=0) < -ROUNDING or rows.max(initial=1) > 1 + ROUNDING:
            warn(
                f"X runs from {rows.min():g} to {rows.max():g}, but the Sugeno integral compares "
                "scores with values of the measure. Rescale X to [0, 1]."
            )
        return integrals.sugeno(self._storage, rows)

    def entropy(self) -> float:
        """Return how even the gains are: 1 for the mean, and 0 for the minimum or maximum."""
        return dispersion.entropy(self._of_several("entropy"))

    @classmethod
    def _checked(cls, criteria: tuple[Name, ...], storage: Storage) -> Self:
        everything = tuple(range(len(criteria)))
        for name, members, wanted in (("empty", (), 0), ("full", everything, 1)):
            if not abs(storage.value(members) - wanted) <= ROUNDING:
                raise InputError(
                    f"A fuzzy measure is {wanted} on the {name} set "
                    f"{show_subset(members, criteria)}, but this is "
                    f"{storage.value(members):.12g}. {_WAY_OUT}"
                )
        if dip := find_dip(storage, 1, ROUNDING):
            larger = tuple(sorted(dip.at + dip.by))
            raise InputError(
                f"A fuzzy measure is monotone, but this falls from {storage.value(dip.at):.12g} on "
                f"{show_subset(dip.at, criteria)} to {storage.value(larger):.12g} on "
                f"{show_subset(larger, criteria)}, where {criteria[dip.by[0]]!r} joins. {_WAY_OUT}"
            )
        return cls._unchecked(criteria, storage)
