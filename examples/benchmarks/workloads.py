"""Synthetic problems, and the textbook program that the benchmarks measure against."""

from itertools import combinations

import cvxpy as cp
import numpy as np
from scipy import sparse

import fuzzymeasure as fm

KINDS = ("uniform", "correlated", "levels", "separable")


def draw_rows(rng, rows, criteria, kind="uniform"):
    """Return rows in [0, 1]."""
    X = rng.random((rows, criteria))
    if kind == "correlated":  # every two columns correlate at about 0.9
        X = 0.75 * rng.random((rows, 1)) + 0.25 * X
    if kind == "levels":
        levels = rng.integers(3, 6, size=criteria)
        X = np.floor(X * levels) / (levels - 1)
    return X


def sample(rows, criteria, k_additive, *, labels, kind="uniform", seed=0):
    """Return rows in [0, 1], and targets from a random measure plus noise."""
    rng = np.random.default_rng(seed)
    X = draw_rows(rng, rows, criteria, kind)
    clean = _random_measure(rng, criteria, k_additive).choquet(X)
    if not labels:
        return X, clean + rng.normal(scale=0.05, size=rows)
    noise = 0.0 if kind == "separable" else rng.logistic(scale=clean.std() / 3, size=rows)
    return X, clean + noise > np.median(clean)


def planted(rng, criteria, terms=8):
    """Return some sets of 2 to 5 criteria, and a mix of their minima and maxima, in turn."""
    sets = [
        tuple(sorted(rng.choice(criteria, rng.integers(2, 6), replace=False).tolist()))
        for _ in range(terms)
    ]
    weights = rng.dirichlet(np.full(terms, 8.0))

    def truth(X):
        extremes = [(np.max if at % 2 else np.min)(X[:, s], axis=1) for at, s in enumerate(sets)]
        return weights @ extremes

    return sets, truth


def textbook(loss, X, y, k_additive, ridge=0.0):
    """Return the optimum of the plain program: Möbius variables, min-terms, every gain a row."""
    count = X.shape[1]
    subsets, features = min_terms(X, k_additive or count)
    masks = np.array([sum(1 << i for i in subset) for subset in subsets])
    everything = np.arange(1 << count)
    gains = sparse.vstack(
        [
            sparse.csr_array((masks & ~holders[:, None] == 0) & (masks >> i & 1 == 1), dtype=float)
            for i in range(count)
            for holders in [everything[everything >> i & 1 == 1]]
        ]
    )
    mobius = cp.Variable(len(subsets))
    constraints = [gains @ mobius >= 0]
    if loss == "squared":
        objective = cp.sum_squares(features @ mobius - y)
        constraints.append(cp.sum(mobius) == 1)
    else:
        margins = cp.multiply(np.where(y, 1.0, -1.0), features @ mobius - cp.Variable())
        objective = cp.sum(cp.pos(1 - margins) if loss == "hinge" else cp.logistic(-margins))
    objective = objective / len(y) + (ridge * cp.sum_squares(mobius) if ridge else 0)
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver=cp.CLARABEL)


def min_terms(X, k_additive):
    """Return the subsets of up to k criteria, and the matrix of their minima."""
    sizes = range(1, k_additive + 1)
    subsets = [subset for size in sizes for subset in combinations(range(X.shape[1]), size)]
    return subsets, np.column_stack([X[:, subset].min(axis=1) for subset in subsets])


def _random_measure(rng, count, k_additive):
    """Mix minima and maxima of random subsets, so that interactions have both signs."""
    mobius = {}
    for weight in rng.dirichlet(np.ones(4 * count)):
        size = rng.integers(1, min(k_additive or 5, count) + 1)
        subset = tuple(sorted(rng.choice(count, size, replace=False).tolist()))
        parts = [part for s in range(1, size + 1) for part in combinations(subset, s)]
        signs = (
            {part: (-1) ** (len(part) + 1) for part in parts} if rng.random() < 0.5 else {subset: 1}
        )
        for part, sign in signs.items():
            mobius[part] = mobius.get(part, 0.0) + sign * weight
    return fm.FuzzyMeasure.from_mobius(mobius, criteria=count)
