"""Selection rules, structure and statements, each against its definition."""

from itertools import combinations
from math import factorial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.special import expit

import fuzzymeasure as fm
from fuzzymeasure._terms.ordinal import OrdinalRisk
from tests import brute_force
from tests.plain_program import Case, rows_and_targets

CARS = pd.DataFrame(
    {"price": [18, 11, 14, 11], "comfort": [11, 18, 14, 11], "safety": [11, 11, 14, 17]},
    index=["a", "b", "c", "d"],
)


def squared_distance(ours, theirs, metric):
    d, m = ours - theirs, brute_force.count_of(ours)
    if metric == "binary_alternatives":
        return d @ d
    subsets = brute_force.subsets(m)
    if metric == "choquet_coefficients":
        return sum(
            factorial(len(s))
            * factorial(m - len(s) - 1)
            / factorial(m)
            * (d[brute_force.mask((*s, i))] - d[brute_force.mask(s)]) ** 2
            for s in subsets
            for i in set(range(m)) - set(s)
        )
    mobius = {s: brute_force.mobius(d, s) for s in subsets[1:]}
    return sum(
        a * b * (1 / (len(s) + 1) + 1 / (len(t) + 1)) / (len({*s, *t}) + 2)
        for s, a in mobius.items()
        for t, b in mobius.items()
    )


@given(st.integers(0, 1000), st.sampled_from([1, 2, 3, None]))
def test_terms_evaluate_to_their_definitions(seed, k):
    solution = Case(seed=seed, k=k).problem().solve()
    mu, theirs = solution.measure, brute_force.random_measure(np.random.default_rng(seed), 4)
    assert solution.evaluate(fm.Variance()) == pytest.approx(mu.variance(), abs=1e-12)
    assert solution.evaluate(-fm.Entropy()) == pytest.approx(-mu.entropy(), abs=1e-12)
    assert solution.evaluate(2 * fm.Orness() - 1) == pytest.approx(2 * mu.orness() - 1, abs=1e-12)
    reference = fm.FuzzyMeasure.from_values(theirs, order="binary")
    for metric in ("choquet_coefficients", "binary_alternatives", "global_scores"):
        expected = squared_distance(mu.to_values(order="binary"), theirs, metric)
        assert solution.evaluate(fm.Distance(reference, metric)) == pytest.approx(
            expected, abs=1e-11
        )


@pytest.mark.parametrize("k", [1, 2, 3, None])
@pytest.mark.parametrize("rule", [fm.Variance(), -fm.Entropy()])
def test_the_most_even_measure_spreads_what_the_constraints_leave(k, rule):
    problem = fm.Problem(5, k_additive=k, objective=rule, constraints=[fm.Shapley(0) >= 0.4])
    mobius = problem.solve().measure.to_mobius(order="cardinality")
    assert mobius == pytest.approx([0, 0.4, 0.15, 0.15, 0.15, 0.15] + [0] * 26, abs=1e-4)


def test_a_reference_is_matched_by_name():
    reference = fm.FuzzyMeasure.from_mobius({"b": 0.7, "a": 0.1, ("a", "c"): 0.2})
    solution = fm.Problem(
        ["a", "b", "c"], objective=fm.Distance(reference, "global_scores")
    ).solve()
    assert solution.measure.value("b") == pytest.approx(0.7, abs=2e-6)


def test_a_margin_that_nothing_limits_is_unbounded():
    with pytest.raises(fm.UnboundedError, match="Margin"):
        fm.Problem(3, objective=-fm.Margin(), constraints=[fm.Shapley(0) >= 0.2]).solve()


def second_differences(v):
    m = brute_force.count_of(v)
    pairs = list(combinations([1 << i for i in range(m)], 2))
    return [
        v[s | i | j] - v[s | i] - v[s | j] + v[s]
        for i, j in pairs
        for s in range(1 << m)
        if not s & (i | j)
    ]


def mobius_of(v, keep):
    return [brute_force.mobius(v, s) for s in brute_force.subsets(4) if s and keep(set(s))]


STRUCTURES = [
    (
        fm.Symmetric(),
        lambda v: [v[s] == v[(1 << s.bit_count()) - 1] for s in range(16)],
        lambda mu: mu.is_symmetric(),
    ),
    (
        fm.Submodular(),
        lambda v: [d <= 0 for d in second_differences(v)],
        lambda mu: mu.is_submodular(),
    ),
    (
        fm.Supermodular(),
        lambda v: [d >= 0 for d in second_differences(v)],
        lambda mu: mu.is_supermodular(),
    ),
    (
        fm.NonnegativeMobius(),
        lambda v: [c >= 0 for c in mobius_of(v, bool)],
        lambda mu: mu.has_nonnegative_mobius(),
    ),
    (
        fm.NoInteraction([[0, 1, 2]]),
        lambda v: [c == 0 for c in mobius_of(v, lambda s: 3 in s and len(s) > 1)],
        lambda mu: mu.has_no_interaction([[0, 1, 2]]),
    ),
    (
        fm.MarginalGains(low=0.1, high=0.35),
        lambda v: [
            cp.abs(v[s | 1 << i] - v[s] - 0.225) <= 0.125
            for s in range(16)
            for i in range(4)
            if not s >> i & 1
        ],
        lambda mu: brute_force.smallest_gain(mu.to_values(order="binary")) >= 0.1 - 1e-7,
    ),
]


@pytest.mark.sample(12)
@pytest.mark.parametrize("k", [1, 2, 3, None])
@pytest.mark.parametrize(("structure", "definition", "holds"), STRUCTURES)
def test_structure_allows_exactly_the_measures_of_its_definition(k, structure, definition, holds):
    X, y = rows_and_targets(3, 40, 4, labels=False)
    values = cp.Variable(16)
    v = list(values)
    plain = [v[0] == 0, v[15] == 1, *(v[s | 1 << i] >= v[s] for s in range(16) for i in range(4))]
    plain += [c == 0 for c in mobius_of(v, lambda s: len(s) > (k or 4))]
    design = np.array([[brute_force.choquet(unit, x) for unit in np.eye(16)] for x in X])
    loss = cp.sum_squares(design @ values - y) / len(y)
    optimum = cp.Problem(cp.Minimize(loss), plain + definition(v)).solve(solver="CLARABEL")
    risk = fm.EmpiricalRisk("squared", X, y)
    solution = fm.Problem(k_additive=k, objective=risk, constraints=[structure]).solve()
    assert solution.objective == pytest.approx(optimum, rel=1e-5)
    assert holds(solution.measure)


@pytest.mark.parametrize(
    "ranking",
    [
        ["c", ["a", "b"], "d"],
        ["c", {"b", "a"}, ("d",)],
        pd.Series({"d": 4, "a": 2, "b": 2, "c": 1}),
    ],
)
def test_a_ranking_with_ties_becomes_labelled_constraints(ranking):
    constraints = fm.ranking_constraints(CARS, ranking, margin=fm.Margin())
    assert list(constraints) == ["c > a", "c > b", "a ~ b", "a > d", "b > d"]
    solution = fm.Problem(objective=-fm.Margin(), constraints=constraints).solve()
    # With μ(price) = μ(comfort) = w and μ(safety) = 0, the leads are 3 − 7w and 7w.
    assert solution.measure.choquet(CARS) == pytest.approx([12.5, 12.5, 14, 11], abs=1e-6)


@pytest.mark.parametrize(
    ("ranking", "message"),
    [(["a", "e"], "'e'"), (["a", ["b", "a"]], "twice"), ("abc", "best to worst"), (["a"], "two")],
)
def test_a_faulty_ranking_is_named(ranking, message):
    with pytest.raises(fm.InputError, match=message):
        fm.ranking_constraints(CARS, ranking)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("k", [2, None])
def test_pairwise_risk_is_the_bradley_terry_likelihood(solver, k):
    rng = np.random.default_rng(0)
    truth = fm.FuzzyMeasure.from_mobius({0: 0.5, 1: 0.1, 2: 0.1, (1, 2): 0.3})
    a, b = rng.random((2, 1500, 3))
    won = (rng.random(1500) < expit(20 * (truth.choquet(a) - truth.choquet(b))))[:, None]
    better, worse = np.where(won, a, b), np.where(won, b, a)
    solution = fm.Problem(k_additive=k, objective=fm.PairwiseRisk("logistic", better, worse)).solve(
        solver
    )
    leads = solution.scale * (solution.measure.choquet(better) - solution.measure.choquet(worse))
    assert solution.objective == pytest.approx(-np.log(expit(leads)).mean())
    assert solution.threshold is None
    assert solution.measure.shapley_values().tolist() == pytest.approx([0.5, 0.25, 0.25], abs=0.04)


@pytest.mark.parametrize(("solver", "k"), [("rays", 1), ("working_set", 1), ("clarabel", 1)])
def test_ordinal_risk_is_the_cumulative_link_likelihood(solver, k):
    X, y = rows_and_targets(1, 200, 3, labels=False)
    ranks = np.digitize(y, np.quantile(y, [0.2, 0.5, 0.9]))

    def loss(parameters):
        cuts = np.concatenate([[-np.inf], np.cumsum(parameters[3:]), [np.inf]])
        scores = X @ parameters[:3]
        return -np.log(expit(cuts[ranks + 1] - scores) - expit(cuts[ranks] - scores)).mean()

    bounds = [(0, None)] * 3 + [(None, None)] + [(1e-3, None)] * 2
    best = optimize.minimize(loss, np.ones(6), bounds=bounds, tol=1e-13)
    solution = fm.Problem(k_additive=k, objective=OrdinalRisk(X, ranks)).solve(solver)
    assert solution.objective == pytest.approx(best.fun, rel=1e-6)


@pytest.mark.parametrize("ridge", [0.0, 1e-4])
def test_projected_gradient_takes_several_thresholds(ridge):
    X, y = rows_and_targets(1, 200, 4, labels=False)
    risk = OrdinalRisk(X, np.digitize(y, np.quantile(y, [0.2, 0.25, 0.9])))
    problem = fm.Problem(objective=risk + ridge * fm.MobiusPenalty(2))
    expected = problem.solve("clarabel").objective
    assert problem.solve("projected_gradient").objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("pairs", [[], [(0, 1), (1, 2)]])
def test_binary_alternatives_reach_a_reference_on_300_criteria(pairs):
    """The sum over 2^300 values magnifies an error in the last bit to 1e60."""
    subsets = brute_force.parts(300, pairs)
    mobius = np.random.default_rng(0).dirichlet(np.ones(len(subsets)))
    reference = fm.FuzzyMeasure.from_mobius(dict(zip(subsets, mobius, strict=True)))
    distance = fm.Distance(reference, "binary_alternatives")
    solution = fm.Problem(interactions=pairs, objective=distance).solve()
    assert (solution.report.status, solution.objective) == ("optimal", 0)
    assert [solution.measure.mobius(s) for s in subsets] == pytest.approx(mobius, abs=1e-13)


def test_binary_alternatives_on_300_criteria_spread_what_a_statement_takes():
    distance = fm.Distance(fm.FuzzyMeasure.from_weights([1 / 300] * 300), "binary_alternatives")
    stated = [fm.Shapley(0) >= 1 / 300 + 0.1]
    solution = fm.Problem(k_additive=1, objective=distance, constraints=stated).solve()
    assert solution.objective == pytest.approx(2.0**298 * (0.1**2 + 0.1**2 / 299), rel=1e-6)
