"""Time objectives and constraints of one's own against the plain fit that they extend.

Times are CPU seconds on one thread, building and checking included. Give the names of sections to
run only those: losses, callbacks, path, triples, machines, unrestricted, quantile, lasso.
"""

from harness import timed  # isort: skip

import math
import sys

import cvxpy as cp
import numpy as np
from sklearn.linear_model import QuantileRegressor
from sklearn.svm import LinearSVC
from workloads import min_terms, sample, textbook

import fuzzymeasure as fm

ROWS, CRITERIA = 10_000, 20
WEIGHT = 1e-5
RIDGE = WEIGHT * fm.MobiusPenalty(norm=2)
X, LABELS = sample(ROWS, CRITERIA, 2, labels=True)
_, AMOUNTS = sample(ROWS, CRITERIA, 2, labels=False)


def measured(name, loss, X, y, term=0, constraints=(), *, k=2, base=None, repeats=5):
    """Print the time of one fit, which must be proven, and return it with the solution."""

    def solve():
        objective = fm.EmpiricalRisk(loss, X, y) + term
        return fm.Problem(k_additive=k, objective=objective, constraints=constraints).solve()

    seconds, solution = timed(solve, repeats)
    report = solution.report
    if report.status != "optimal" or math.isnan(report.gap):
        raise SystemExit(f"{name}: {report}")
    if not all(multiplier > 0 for multiplier in solution.duals.values()):
        raise SystemExit(f"{name}: a constraint does not bind")
    ratio = f", {seconds / base:.1f} times that" if base else ""
    print(f"{'  ' * bool(base)}{name}: {seconds:.2f} s{ratio} ({report.solver}, {report.gap:.0e})")
    return seconds, solution


def losses():
    logistic = fm.CustomLoss(lambda score, t: cp.logistic(-cp.multiply(t, score)), labels=True)
    tube = fm.CustomLoss(lambda score, y: cp.pos(cp.abs(score - y) - 0.02))
    counts = np.random.default_rng(0).poisson(np.exp(5 * AMOUNTS - 1))
    base, _ = measured("logistic", "logistic", X, LABELS, RIDGE)
    measured("as a CustomLoss", logistic, X, LABELS, RIDGE, base=base)
    measured("Huber", fm.HuberLoss(0.05), X, AMOUNTS, base=base)
    measured("Poisson", "poisson", X, counts, RIDGE, base=base)
    measured("hinge", "hinge", X, LABELS, RIDGE, base=base)
    measured("absolute", "absolute", X, AMOUNTS, base=base)
    measured("quantile 0.9", fm.QuantileLoss(0.9), X, AMOUNTS, base=base)
    measured("a tube as a CustomLoss", tube, X, AMOUNTS, base=base)


def callbacks():
    subsets, _ = min_terms(X[:1], 2)

    def norm(mu, chosen):
        return cp.norm2(cp.hstack([mu.mobius(subset) for subset in chosen]))

    def group_lasso(mu):
        return sum(norm(mu, [s for s in subsets if name in s]) for name in mu.criteria)

    base, alone = measured("logistic", "logistic", X, LABELS, RIDGE)
    term = 1e-4 * fm.CustomTerm(group_lasso, scaled=True)
    most = 0.7 * math.sqrt(alone.evaluate(fm.MobiusPenalty(norm=2)))
    bound = fm.CustomConstraint(lambda mu: norm(mu, subsets) <= most, scaled=True)
    fit = ("logistic", X, LABELS)
    measured("a group lasso as a CustomTerm", *fit, RIDGE + term, base=base)
    measured("the same as a GroupPenalty", *fit, RIDGE + 1e-4 * fm.GroupPenalty(), base=base)
    measured("a norm bound as a CustomConstraint", *fit, RIDGE, [bound], base=base)
    group = fm.EmpiricalRisk("logistic", X[:1000], LABELS[:1000])
    limit = group <= 0.98 * alone.evaluate(group)
    measured("a bound on the risk of a tenth of the rows", *fit, RIDGE, [limit], base=base)


def path():
    base, _ = measured("logistic", "logistic", X, LABELS, RIDGE)
    problem = fm.Problem(k_additive=2, objective=fm.EmpiricalRisk("logistic", X, LABELS))
    weights = np.geomspace(1e-3, 1e-6, 50)
    seconds, found = timed(lambda: problem.solve_path(fm.MobiusPenalty(1), weights), 5)
    if any(solution.report.status != "optimal" for solution in found):
        raise SystemExit("a solution on the path is not optimal")
    print(f"  50 L1 weights: {seconds:.2f} s, {seconds / base:.1f} times that")


def triples():
    rows, labels = sample(2_000, 16, 3, labels=True)
    base, _ = measured("k = 3, 10 of the columns", "logistic", rows[:, :10], labels, RIDGE, k=3)
    measured("all 16", "logistic", rows, labels, RIDGE, k=3, base=base)


def machines():
    """Time the hinge fit beside other programs for a support vector machine."""
    ours, solution = measured("hinge", "hinge", X, LABELS, RIDGE)
    features, signs = min_terms(X, 2)[1], 2 * LABELS - 1
    peer = LinearSVC(loss="hinge", C=1 / (2 * WEIGHT * ROWS), max_iter=10**6, random_state=0)
    theirs, _ = timed(lambda: peer.fit(features, signs))
    objective = np.maximum(1 - signs * peer.decision_function(features), 0).mean()
    objective += WEIGHT * np.square(peer.coef_).sum()
    print(
        f"  LinearSVC, unconstrained: {theirs:.2f} s, {theirs / ours:.1f} times that "
        f"(its objective is {objective:.5f}, and ours {solution.objective:.5f})"
    )
    few = sample(2_000, 12, 2, labels=True)
    ours, solution = measured("hinge, n = 2,000, m = 12", "hinge", *few, RIDGE)
    theirs, optimum = timed(lambda: textbook("hinge", *few, 2, WEIGHT))
    if not math.isclose(solution.objective, optimum, rel_tol=2e-6):
        raise SystemExit(f"hinge: {solution.objective} against {optimum}")
    print(f"  the textbook program: {theirs:.2f} s, {theirs / ours:.0f} times that")


def unrestricted():
    fit = ("squared", *sample(5_000, 12, None, labels=False))
    base, alone = measured("any measure, squared, n = 5,000, m = 12", *fit, k=None)
    shapley = alone.measure.shapley_values()
    bounds = [fm.Shapley(0) >= shapley[0] + 0.05, fm.Shapley(1) <= shapley[1] / 2]
    measured("two Shapley constraints", *fit, 0, bounds, k=None, base=base)
    for weight in (1, 1e-3):
        measured(f"{weight:g} * Variance()", *fit, weight * fm.Variance(), k=None, base=base)


def quantile():
    ours, solution = measured("quantile 0.9", fm.QuantileLoss(0.9), X, AMOUNTS)
    features = min_terms(X, 2)[1]
    peer = QuantileRegressor(quantile=0.9, alpha=0)
    theirs, _ = timed(lambda: peer.fit(features, AMOUNTS))
    loss = fm.QuantileLoss(0.9).value(peer.predict(features), AMOUNTS).mean()
    print(
        f"  QuantileRegressor, unconstrained: {theirs:.1f} s, {theirs / ours:.0f} times that "
        f"(its loss is {loss:.5f}, and ours {solution.objective:.5f})"
    )


def lasso():
    for count in (10, 11, 12):
        fit = ("logistic", *sample(5_000, count, None, labels=True))
        name = f"any measure, logistic, n = 5,000, m = {count}, squared penalty"
        base, _ = measured(name, *fit, 2e-6 * fm.MobiusPenalty(2), k=None, repeats=1)
        for weight in (2e-6, 1e-4, 1e-3):
            term = weight * fm.MobiusPenalty(1)
            measured(f"L1 penalty of {weight:g}", *fit, term, k=None, base=base, repeats=1)


SECTIONS = {
    one.__name__: one
    for one in (losses, callbacks, path, triples, machines, unrestricted, quantile, lasso)
}

if __name__ == "__main__":
    warm_up = fm.Problem(objective=fm.EmpiricalRisk("squared", X[:50, :4], AMOUNTS[:50]))
    for solver in ("projected_gradient", "clarabel"):
        warm_up.solve(solver)
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n{section}")
        SECTIONS[section]()
