"""The law of the Choquet integral of independent uniform scores.

Given the order of the scores, its density is the B-spline whose knots are the values along that
chain of subsets: Kojadinovic and Marichal, "On the moments and distribution of discrete Choquet
integrals from continuous distributions" (arXiv:0811.0468).

The weights in the B-splines' recurrence depend on the two ends of a chain alone. So it also holds
for the mean over all chains from S to T, and runs over 3^m such intervals in place of m! chains.
It only mixes non-negative numbers, which keeps it exact where values are tied or nearly so.
"""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rv_continuous

from fuzzymeasure._chunks import chunks
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.closures import pinned, upper_closure
from fuzzymeasure._lattice.subsets import criteria_count, disjoint_pairs
from fuzzymeasure._measures import dispersion, indices, integrals
from fuzzymeasure._measures.algebra import derivative
from fuzzymeasure._measures.distorted import restored
from fuzzymeasure._measures.storage import Storage
from fuzzymeasure._pickling import Picklable, saved_as
from fuzzymeasure._types import FloatArray, IntArray

MAX_LAW_CRITERIA = 12
"""They have 3^12, or half a million, intervals."""
_POINTS_AT_ONCE = 16
"""With fewer, the sparse products spend their time on reading the matrices."""


@saved_as("ChoquetDistribution")
class ChoquetDistribution(Picklable, rv_continuous):
    """The law of one measure's integral, with SciPy's methods."""

    def __init__(self, measure: Storage, **settings: Any) -> None:
        self._measure = measure
        super().__init__(**{"a": 0.0, "b": 1.0, "name": "choquet", "momtype": 0, **settings})

    def _saved(self) -> dict[str, Any]:
        return {"numbers": self._measure.saved(), "seed": self.random_state}

    def _restore(self, numbers: dict[str, Any], seed: Any) -> None:
        super()._restore(measure=restored(numbers), seed=seed)

    def _updated_ctor_param(self) -> dict[str, Any]:
        """Return the arguments from which SciPy makes a frozen copy."""
        return {**super()._updated_ctor_param(), "measure": self._measure}

    def _stats(self, moments: str = "mv") -> tuple[float, float | None, None, None]:
        variance = None if moments == "m" else dispersion.integral_variance(self._measure)
        return indices.mean_derivative(self._measure, ()), variance, None, None

    def _cdf(self, x: FloatArray) -> FloatArray:
        return _over_all_chains(self._values, x, "cdf")

    def _sf(self, x: FloatArray) -> FloatArray:
        return _over_all_chains(self._values, x, "sf")

    def _pdf(self, x: FloatArray) -> FloatArray:
        return _over_all_chains(self._values, np.minimum(x, np.nextafter(1.0, 0.0)), "pdf")

    def _rvs(self, size: Any = None, random_state: Any = None) -> FloatArray:
        draws, count = np.empty(size), self._measure.count
        for part in (draws.reshape(-1)[chunk] for chunk in chunks(draws.size, count)):
            part[:] = integrals.choquet(self._measure, random_state.random((part.size, count)))
        return draws

    @cached_property
    def _values(self) -> FloatArray:
        """The table on the criteria that matter, monotone to its last bit."""
        _, measure = derivative(self._measure)
        if measure.count > MAX_LAW_CRITERIA:
            raise SizeLimitError(
                f"The exact distribution needs 3^{measure.count} pairs of nested subsets; the "
                f"limit is {MAX_LAW_CRITERIA} criteria. Use mean and std, or draw from it with rvs."
            )
        return upper_closure(pinned(measure.value_table(), pin_full=True))


class _Intervals(NamedTuple):
    """The pairs S ⊆ T of one length |T ∖ S|, as bit masks."""

    bottom: IntArray
    top: IntArray
    without_top: Any
    """The matrix that takes the mean over the intervals from S to T ∖ i."""
    without_bottom: Any
    """The same from S ∪ i to T."""


def _over_all_chains(values: FloatArray, points: FloatArray, kind: str) -> FloatArray:
    """Return the "cdf", the "sf" or the "pdf" at some points."""
    levels, flat = _intervals(criteria_count(values)), np.ravel(points)
    result = np.empty(flat.size)
    widest = max(level.top.size for level in levels)
    before, after = float(kind == "sf"), float(kind == "cdf")
    for chunk in chunks(flat.size, widest, at_least=_POINTS_AT_ONCE):
        y = flat[chunk]
        law = np.where(y < values[:, np.newaxis], before, after)
        for length, level in enumerate(levels, start=1):
            low, high = values[level.bottom, np.newaxis], values[level.top, np.newaxis]
            if kind == "pdf" and length == 1:
                mixed: Any = 1.0
            else:
                mixed = (y - low) * (level.without_top @ law)
                mixed += (high - y) * (level.without_bottom @ law)
                mixed *= length / (length - 1) if kind == "pdf" else 1.0
            law = np.where(y < low, before, after)
            np.divide(mixed, high - low, out=law, where=(low <= y) & (y < high))
        result[chunk] = law[0]
    return (result if kind == "pdf" else np.minimum(result, 1.0)).reshape(np.shape(points))


@lru_cache(maxsize=1)
def _intervals(count: int) -> list[_Intervals]:
    """Return the intervals of each length from 1 up. A key is S, with T ∖ S in the higher bits."""
    bits, full = 1 << np.arange(count), (1 << count) - 1
    bottoms, added = disjoint_pairs(count)
    keys = np.sort(bottoms | added << count)
    lengths, levels = np.bitwise_count(keys >> count), []
    for length in range(1, count + 1):
        own, shorter = keys[lengths == length], keys[lengths == length - 1]
        rows, members = np.nonzero(own[:, np.newaxis] >> count & bits)
        rest = own[rows] ^ bits[members] << count
        means = (
            sparse.csr_array(
                (np.full(rows.size, 1 / length), (rows, np.searchsorted(shorter, parts))),
                shape=(own.size, shorter.size),
            )
            for parts in (rest, rest | bits[members])
        )
        levels.append(_Intervals(own & full, own & full | own >> count, *means))
    return levels
