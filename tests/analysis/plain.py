"""All measures that fit, written the plain way: one variable a subset, and one row a gain."""

from itertools import combinations

import numpy as np
from scipy.optimize import LinearConstraint, linprog, milp

import fuzzymeasure as fm


def subsets(count, k):
    return [s for size in range(1, (k or count) + 1) for s in combinations(range(count), size)]


def gains(count, sets):
    """Return one row of Möbius slopes for each criterion and each subset of the others."""
    rows = []
    for i in range(count):
        others = [j for j in range(count) if j != i]
        for size in range(count):
            for base in combinations(others, size):
                rows.append([i in s and set(s) <= {i, *base} for s in sets])
    return np.array(rows, dtype=float)


def minima(rows, sets):
    return np.column_stack([np.asarray(rows)[:, s].min(axis=1) for s in sets])


def coefficients(measures, sets):
    return np.array([[measure.mobius(s) for s in sets] for measure in measures])


class Case:
    """Random alternatives, of which a random measure has ranked some. `walls`·m ≥ 0."""

    def __init__(self, seed, count=4, k=2, size=7, ranked=4, whole=False):
        rng = np.random.default_rng(seed)
        self.rows = rng.integers(0, 4, (size, count)) / 1.0 if whole else rng.random((size, count))
        self.count, self.k, self.sets = count, k, subsets(count, k)
        self.design, self.gains = minima(self.rows, self.sets), gains(count, self.sets)
        self.scores = fm.FuzzyMeasure.random(count, k_additive=k, random_state=seed).choquet(
            self.rows
        )
        self.ranking = np.argsort(-self.scores[:ranked]).tolist()
        self.stated = -np.diff(self.design[self.ranking], axis=0)
        self.walls = np.vstack([self.gains, self.stated])

    def problem(self, **options):
        stated = fm.ranking_constraints(self.rows, self.ranking, **options)
        return fm.Problem(self.count, k_additive=self.k, constraints=stated)

    def greatest(self, slopes):
        total = np.ones((1, len(self.sets)))
        return -linprog(-slopes, -self.walls, 0 * self.walls[:, 0], total, [1], (None, None)).fun

    def largest_margin(self, a, b):
        """Return the largest margin of all statements under which C(a) ≥ C(b), or -1."""
        walls = np.vstack([self.walls, self.design[a] - self.design[b]])
        margin = np.r_[0 * self.gains[:, 0], np.ones(len(self.stated)), 0]
        total = np.append(np.ones(len(self.sets)), 0)[np.newaxis]
        bounds = [(None, None)] * len(self.sets) + [(0, None)]
        found = linprog(total[0] - 1, np.c_[-walls, margin], 0 * margin, total, [1], bounds)
        return -found.fun if found.status == 0 else -1

    def most_met(self, leads, end):
        """Return how many of leads·m ≥ end can hold at once."""
        size, count = len(self.sets), len(leads)
        is_switch = np.arange(size + count) >= size
        found = milp(
            -1.0 * is_switch,
            integrality=is_switch,
            bounds=(np.where(is_switch, 0, -np.inf), np.where(is_switch, 1, np.inf)),
            constraints=[
                LinearConstraint(np.pad(self.walls, ((0, 0), (0, count))), 0),
                LinearConstraint(1.0 * ~is_switch, 1, 1),
                LinearConstraint(np.c_[leads, -4 * np.eye(count)], end - 4),
            ],
        )
        return round(-found.fun)
