"""`FuzzyMeasure`: a monotone set function that runs from 0 to 1."""

from typing import Self

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import show_subset
from fuzzymeasure._measures import dispersion, integrals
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

    def sugeno(self, X: Data) -> FloatArray:
        """Return the Sugeno integral max_S min(μ(S), min_{i∈S} x_i) of each row of `X`.

        It compares scores with values of the measure, so the scores must lie in [0, 1].
        """
        return integrals.sugeno(self._storage, self._rows(X))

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
