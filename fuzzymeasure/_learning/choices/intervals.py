"""Intervals for the population's measure, from a sandwich whose clusters are the people."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy

from fuzzymeasure._analysis.resampling.intervals import index_matrix, singles_and_pairs
from fuzzymeasure._coordinates.limits import coefficient_count
from fuzzymeasure._inputs.arguments import read_confidence
from fuzzymeasure._learning.choices.fit import Form
from fuzzymeasure._learning.choices.model import Taste
from fuzzymeasure._learning.choices.offers import Offers, summing
from fuzzymeasure._measures.integrals import choquet_slopes
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, IntArray, Members

_MOST_COEFFICIENTS = 2_500
"""A larger measure gets no intervals, as their time grows with the cube of this."""
NO_INTERVALS = (
    "There are no intervals: they need two choices or more, a scale above 0, and a measure of at "
    f"most {_MOST_COEFFICIENTS:,} coefficients."
)
_ENTRIES = 1 << 21
"""About so much of the design is held at once."""
_LEAST_PENALTY = 1e-10
"""Keeps the Hessian definite. What the data leave open then gets the widest interval."""


def seen_sets(count: int, k: int, unseen: list[list[int]]) -> list[Members]:
    """Return the sets of up to k criteria, the smallest first, but for the unseen pairs."""
    sets = (s for size in range(1, k + 1) for s in combinations(range(count), size))
    left_out = set(map(tuple, unseen))
    return [s for s in sets if s not in left_out]


def standard_errors(
    offers: Offers,
    chances: FloatArray,
    utilities: FloatArray,
    learned: list[int],
    taste: Taste,
    form: Form,
    unseen: list[list[int]],
) -> dict[str, Any] | None:
    """Return the errors of the indices of the seen criteria and pairs, and what they rest on.

    The covariance of the coefficients is A⁻¹·(B + P)·A⁻¹. A is the Hessian with the penalty P, and
    B sums the squares of the clusters' gradients. P in the middle allows for the penalty's bias.
    The `learned` columns each get two further coefficients, which bend a curve between its ends.
    """
    (clusters, sizes), count, weights = _clusters(offers), utilities.shape[1], offers.sample.weights
    if not taste.scale or sizes.sum() < 2 or coefficient_count(count, form.k) > _MOST_COEFFICIENTS:
        return None
    sets, flags = seen_sets(count, form.k, unseen), np.arange(1, len(offers.alternatives))
    width = len(sets) + 2 * len(learned) + len(flags)
    hessian, squares = np.zeros((2, width, width))
    factors = weights * offers.sample.targets / np.sqrt(sizes.clip(1))[clusters]
    part_of = offers.units % (1 + len(weights) * width // _ENTRIES)
    for rows in (np.flatnonzero(part_of == part) for part in np.flatnonzero(np.bincount(part_of))):
        own = utilities.T.take(rows, axis=1)
        columns = [own[list(s)].min(axis=0) for s in sets]
        if learned:
            bends = (choquet_slopes(taste.measure._storage, own.T).T * own * (1 - own))[learned]
            columns += [*bends, *(bends * own[learned])]
        design = np.column_stack([*columns, offers.alternative[rows, np.newaxis] == flags])
        situation, cluster = (pd.factorize(each[rows])[0] for each in (offers.situation, clusters))
        design -= (summing(situation, chances[rows]) @ design).take(situation, axis=0)
        gradients = summing(cluster, factors[rows]) @ design
        hessian += design.T * (weights * chances)[rows] @ design
        squares += gradients.T @ gradients
    penalty = np.pad(list(map(form.weights(utilities), sets)), (0, width - len(sets)))
    penalty = np.diag(2 * offers.total * (penalty + _LEAST_PENALTY))
    slopes = np.pad(_slopes(taste, sets), ((0, width - len(sets)), (0, 0)))
    slopes, units = np.linalg.solve(hessian + penalty, slopes), float(sizes.sum())
    variances = np.vecdot(slopes.T @ (squares * units / (units - 1) + penalty), slopes.T)
    return {"errors": np.sqrt(variances.clip(0)).tolist(), "clusters": units}


def tables(
    measure: SetFunction, sets: list[Members], errors: Any, clusters: float, confidence: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return Student's intervals of the criteria and of the pairs, cut to what is possible."""
    first, second = np.array([(s[0], s[-1]) for s in sets]).T
    table = pd.DataFrame({"estimate": index_matrix(measure)[first, second], "error": errors})
    level = (1 + read_confidence(confidence)) / 2
    reach = scipy.special.stdtrit(clusters - 1, level) * table["error"]
    table["low"] = np.maximum(table["estimate"] - reach, np.where(first == second, 0, -1))
    table["high"] = np.minimum(table["estimate"] + reach, 1)
    return singles_and_pairs(table, measure.criteria, first, second)


def _clusters(offers: Offers) -> tuple[IntArray, FloatArray]:
    """Return the cluster of each row, and for how many independent ones each stands."""
    if len(offers.people) > 1:
        return offers.person, np.ones(len(offers.people))
    counts = offers.sample.individuals * offers.sample.targets
    if np.abs(counts - counts.round()).max() < 1e-6:  # each choice, also among repeats
        return np.arange(len(counts)), counts.round()
    return offers.situation, (np.bincount(offers.situation) > 0).astype(np.float64)


def _slopes(taste: Taste, sets: list[Members]) -> FloatArray:
    """Return the slope in each γ·m(T) of each I(S) = Σ_{T⊇S} m(T) / (|T| − |S| + 1), |S| ≤ 2."""
    members = np.zeros((len(sets), len(taste.measure.criteria)))
    for row, own in zip(members, sets, strict=True):
        row[list(own)] = 1
    sizes = members.sum(axis=1)
    small = sizes <= 2
    contains = members @ members[small].T == sizes[small]
    shares = contains / (sizes[:, np.newaxis] - sizes[small] + 1).clip(1)
    mobius = dict(zip(*taste.measure._coefficients(), strict=True))
    return (shares - [mobius.get(s, 0.0) for s in sets] @ shares) / taste.scale
