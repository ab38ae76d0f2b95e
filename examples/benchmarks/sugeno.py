"""Time the fit of a Sugeno integral, against the same problem as a linear program on HiGHS.

Targets are the integral under a random 2-additive measure, plus normal noise of deviation 0.1.
Times are CPU seconds on one thread; numba's compilation does not count.
"""

from harness import timed  # isort: skip

from functools import partial

import cvxpy as cp
import numpy as np

import fuzzymeasure as fm


def sample(m, grades=None, n=10_000):
    rng = np.random.default_rng(0)
    X = rng.integers(0, grades, (n, m)) / (grades - 1) if grades else rng.random((n, m))
    y = fm.FuzzyMeasure.random(m, k_additive=2, random_state=0).sugeno(X)
    y = (y + rng.normal(0, 0.1, n)).clip(0, 1)
    return X, np.rint(y * (grades - 1)) / (grades - 1) if grades else y


def by_linear_program(X, y, grades):
    bits, levels = 1 << np.arange(X.shape[1]), np.arange(grades) / (grades - 1)
    costs = np.zeros((2 * bits[-1], grades - 1))
    for j in range(grades - 1):
        changes = np.abs(levels[j + 1] - y) - np.abs(levels[j] - y)
        costs[:, j] = np.bincount((levels[j + 1] <= X) @ bits, changes, len(costs))
    rises = cp.Variable(costs.shape, bounds=[0, 1])
    smaller, i = np.nonzero(np.arange(len(costs))[:, None] & bits == 0)
    constraints = [rises[smaller] <= rises[smaller | bits[i]], rises[:, 1:] <= rises[:, :-1]]
    constraints += [rises[0] == 0, rises[-1] == 1]
    program = cp.Problem(cp.Minimize(cp.sum(cp.multiply(costs, rises))), constraints)
    return y.mean() + program.solve(solver=cp.HIGHS) / len(y)


def main():
    fm.fit_sugeno_integral(*sample(3, 3))
    by_linear_program(*sample(3, 3), 3)
    X, y = sample(12, 11)
    ours, fit = timed(partial(fm.fit_sugeno_integral, X, y), repeats=3)
    theirs, optimum = timed(partial(by_linear_program, X, y, 11))
    if abs(fit.objective - optimum) > 1e-9:
        raise SystemExit(f"The optima differ: {fit.objective} against {optimum}")
    print(f"m = 12, 11 grades: {ours:.2f} s, {theirs / ours:.0f} times faster than HiGHS")
    for m, grades, levels in ((16, 17, None), (5, None, 101), (5, None, 2000), (12, None, 257)):
        seconds, fit = timed(partial(fm.fit_sugeno_integral, *sample(m, grades), levels=levels))
        kind = f"{grades} grades" if grades else f"continuous, thinned to {levels} levels"
        print(f"m = {m}, {kind}: {seconds:.2f} s, {fit.objective:.5f}, gap {fit.report.gap:.1g}")


if __name__ == "__main__":
    main()
