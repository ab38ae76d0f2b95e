"""The interactions that no training row shows.

Where two dummies never occur together, or one utility is never above the other, the minimum of the
two is a linear function of them in every row. The pair's coefficient can then be traded for theirs
without moving a prediction, so the data say nothing of it.
"""

from functools import partial, reduce
from itertools import combinations

import numpy as np

from fuzzymeasure._chunks import chunks
from fuzzymeasure._inputs.criteria import interaction_positions
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.data.remote import RemoteSample
from fuzzymeasure._learning.fitting.fit import Fit
from fuzzymeasure._learning.scaling.curves import ROUNDING, FittedScaler
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._measures.storage import BySize
from fuzzymeasure._types import BoolArray, FloatArray, IntArray, Members

_EXACT = 1e-7
"""A minimum that a linear function misses by no more in any row is that function."""
_FIRST_ROWS = 64
"""So many rows show most sets, and only the others are looked for in more."""


def unseen_sets(fit: Fit) -> set[Members]:
    """Return the sets of the fit's family, by their places, that no training row shows."""
    utilities, criteria = fit.data.utilities, fit.measure.criteria
    if isinstance(fit.measure._storage, BySize):  # each set shares its coefficient with all others
        return set()
    chosen = interaction_positions(fit.settings.interactions or (), criteria)
    unseen = {s for s in chosen if len(s) > 2 and _are_linear(utilities, np.array([s])).all()}
    unseen |= unseen_pairs(utilities) if fit.settings.k_additive > 1 else set()
    if unseen and isinstance(sample := fit.data.sample, RemoteSample):
        return sample.summed(partial(_still_unseen, fit.scaler, unseen), set.intersection)
    return unseen


def _still_unseen(scaler: FittedScaler, sets: set[Members], part: Sample) -> set[Members]:
    utilities = scaler.transform(part.values)
    return {members for members in sets if _are_linear(utilities, np.array([members])).all()}


def unseen_pairs(utilities: FloatArray) -> set[Members]:
    left, count = np.column_stack(np.triu_indices(utilities.shape[1], 1)), 0
    while len(left) and count < len(utilities):
        count = 8 * count or _FIRST_ROWS
        left = left[_are_linear(utilities[:count], left)]
    return set(map(tuple, left.tolist()))


def without_unseen(
    measure: SetFunction, utilities: FloatArray, unseen: set[Members]
) -> SetFunction:
    """Return a set function with no unseen set, and up to a line the same integrals at the rows."""
    coefficients = dict(zip(*measure._coefficients(), strict=True))
    for members in sorted(unseen & set(coefficients), key=len, reverse=True):
        amount = coefficients.pop(members)
        minima = _minima(utilities.T, np.array([members]))[:, 0]
        shares = np.linalg.lstsq(minima[:-1].T, minima[-1], rcond=ROUNDING)[0]
        for part, share in zip(_parts(members), shares.tolist(), strict=True):
            coefficients[part] = coefficients.get(part, 0.0) + amount * share
    values = np.array(list(coefficients.values()))
    total = values.sum() if values.sum() > _EXACT else 1.0
    return SetFunction._from_coefficients(measure.criteria, list(coefficients), values / total)


def _parts(members: Members) -> list[Members]:
    """Return the single members of a set, and its next smaller subsets."""
    parts = [*combinations(members, 1), *combinations(members, len(members) - 1)]
    return list(dict.fromkeys(parts))


def _minima(columns: FloatArray, sets: IntArray) -> FloatArray:
    """Return the centred minima of the `_parts` and then of the whole, by set and by row."""
    members, whole = list(columns[sets.T]), tuple(range(sets.shape[1]))
    parts = ([members[i] for i in part] for part in [*_parts(whole), whole])
    minima = np.array([reduce(np.minimum, part) for part in parts])
    minima -= minima.mean(axis=2, keepdims=True)
    return minima


def _are_linear(utilities: FloatArray, sets: IntArray) -> BoolArray:
    """Tell for each set whether its minimum is a linear function of those of its parts."""
    columns, answers = np.ascontiguousarray(utilities.T), []
    for chunk in chunks(len(sets), len(utilities)):
        vectors = _minima(columns, sets[chunk])
        for done in range(len(vectors) - 1):  # Gram–Schmidt
            length = np.linalg.norm(vectors[done], axis=1, keepdims=True)
            unit = vectors[done] / np.where(length > _EXACT, length, np.inf)
            later = vectors[done + 1 :]
            later -= (later * unit).sum(axis=2, keepdims=True) * unit
        answers.append(np.abs(vectors[-1]).max(axis=1) <= _EXACT)
    return np.concatenate(answers)
