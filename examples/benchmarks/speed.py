"""Time the solvers against the textbook program, Clarabel and scikit-learn.

Times are CPU seconds on one thread, building and checking included; numba's compilation is not.
Give the names of sections to run only those: ratios, sizes, data, others, robustness.
"""

from harness import in_fresh_process, timed  # isort: skip

import sys
import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression
from workloads import KINDS, min_terms, sample, textbook

import fuzzymeasure as fm


def solve(loss, X, y, k, solver="auto", penalty=0, constraints=()):
    objective = fm.EmpiricalRisk(loss, X, y) + penalty
    return fm.Problem(k_additive=k, objective=objective, constraints=constraints).solve(solver)


def data(loss, n, m, k, kind="uniform"):
    return sample(n, m, k, labels=loss in ("logistic", "hinge"), kind=kind)


def title(loss, n, m, k):
    return f"{f'{k}-additive' if k else 'any measure'}, {loss}, n = {n:,}, m = {m}"


def warm_up():
    for solver in ("projected_gradient", "clarabel"):
        solve("squared", *data("squared", 50, 4, None), None, solver)


def ratios():
    def clarabel(loss, X, y, k):
        return solve(loss, X, y, k, "clarabel").objective

    for case, name, rival in [
        (("squared", 1_000, 9, None), "the textbook program", textbook),
        (("logistic", 2_000, 12, 2), "the textbook program", textbook),
        (("logistic", 2_000, 10, 3), "the textbook program", textbook),
        (("squared", 5_000, 12, None), "Clarabel on value variables", clarabel),
    ]:
        against(case, name, rival)
    X, y = data("logistic", 10_000, 50, 2)
    ours, solution = timed(lambda: solve("logistic", X, y, 2), repeats=3)
    features = min_terms(X, 2)[1]
    unconstrained = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-6)
    theirs, _ = timed(lambda: unconstrained.fit(features, y), repeats=2)
    print(
        f"{title('logistic', 10_000, 50, 2)}: {ours:.3f} s ({solution.report.status}), and "
        f"{theirs:.2f} s with scikit-learn, unconstrained: {theirs / ours:.1f} times faster"
    )


def against(case, name, rival):
    loss, k = case[0], case[-1]
    X, y = data(*case)
    ours, solution = timed(lambda: solve(loss, X, y, k), repeats=5)
    theirs, optimum = timed(lambda: rival(loss, X, y, k))
    difference = abs(solution.objective - optimum) / optimum
    if difference > 1e-6 or solution.report.status != "optimal":
        raise SystemExit(f"{title(*case)}: {solution.objective} against {optimum}")
    print(
        f"{title(*case)}: {ours:.3f} s, and {theirs:.2f} s with {name}: {theirs / ours:.0f} "
        f"times faster (the optima differ by {difference:.0e}, relative)"
    )


def alone(loss, n, m, k, repeats=1):
    warm_up()
    X, y = data(loss, n, m, k)
    seconds, solution = timed(lambda: solve(loss, X, y, k), repeats)
    return seconds, solution.report.status


def sizes():
    times = {}
    for case in [
        ("logistic", 10_000, 100, 2),
        ("logistic", 100_000, 10, 2),
        ("logistic", 1_000_000, 10, 2),
        ("squared", 20_000, 15, None),
    ]:
        (times[case[1]], status), peak = in_fresh_process(alone, *case, 2)
        print(f"{title(*case)}: {times[case[1]]:.2f} s, {status}, {peak:.2f} GB")
    print(f"Ten times the rows take {times[1_000_000] / times[100_000]:.1f} times the time")


def kinds_of_data():
    for case in [
        ("logistic", 2_000, 12, 2),
        ("logistic", 2_000, 10, 3),
        ("logistic", 10_000, 50, 2),
        ("logistic", 10_000, 100, 2),
        ("logistic", 1_000_000, 10, 2),
        ("squared", 5_000, 12, None),
        ("squared", 20_000, 15, None),
    ]:
        loss, n, _, k = case
        print(title(*case))
        runs = [(kind, 0) for kind in KINDS if loss == "logistic" or kind != "separable"]
        runs += [("separable", 0.01 / n * fm.MobiusPenalty(norm=2))] * (loss == "logistic")
        for kind, penalty in runs:
            report(
                kind + ", penalised" * (penalty != 0), loss, *data(*case, kind), k, penalty=penalty
            )


def others():
    declared = [fm.Shapley(0) >= fm.Shapley(1) + 0.02, fm.Interaction(2, 3).between(0.01, 0.03)]
    for case, norm, constraints in [
        (("hinge", 2_000, 30, 2), 2, []),
        (("hinge", 2_000, 30, 2), 2, declared),
        (("logistic", 2_000, 30, 2), 2, declared),
        (("logistic", 2_000, 15, 3), 2, []),
        (("logistic", 5_000, 12, None), 2, []),
        (("squared", 5_000, 12, None), 1, []),
    ]:
        name = f"{title(*case)}, L{norm} penalty" + ", constraints" * bool(constraints)
        penalty = 0.01 / case[1] * fm.MobiusPenalty(norm)
        report(name, case[0], *data(*case), case[-1], penalty=penalty, constraints=constraints)


def report(name, *arguments, **keywords):
    seconds, solution = timed(lambda: solve(*arguments, **keywords))
    print(f"  {name}: {seconds:.3f} s, {solution.report.status} on {solution.report.solver}")


def robustness():
    for k in (2, None):
        alternatives, scores = sample(30, 8, k, labels=False)
        fitted = solve("squared", alternatives, scores, k).measure.choquet(alternatives[:10])
        statements = fm.ranking_constraints(alternatives, np.argsort(-fitted).tolist())
        time_robustness(fm.Problem(k_additive=k, constraints=statements), alternatives)


def time_robustness(problem, alternatives):
    seconds, relations = timed(lambda: fm.preference_relations(problem, alternatives))
    ranges, _ = timed(lambda: [problem.range(fm.Shapley(name)) for name in problem.criteria])
    print(f"k_additive={problem.k_additive}: {relations} in {seconds:.2f} s; ranges {ranges:.2f} s")


SECTIONS = {
    "ratios": ratios,
    "sizes": sizes,
    "data": kinds_of_data,
    "others": others,
    "robustness": robustness,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", fm.FuzzyMeasureWarning)  # each line gives its status
    warm_up()
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n{section}")
        SECTIONS[section]()
