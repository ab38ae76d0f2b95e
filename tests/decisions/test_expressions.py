"""`choquet` of a CVXPY expression and `hypograph`, against the definition and enumeration."""

from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzymeasure as fm
from tests import brute_force

NAMES = list("abcd")
WEIGHTS = np.array([0.1, 0.2, 0.3, 0.4])
SHARES = (np.arange(16)[:, None] >> np.arange(4) & 1) @ WEIGHTS


def table(values, kind=fm.FuzzyMeasure):
    return kind.from_values(values, order="binary", criteria=NAMES)


def mobius(pairs, kind=fm.FuzzyMeasure):
    singles = dict(zip(NAMES, WEIGHTS * (1 - sum(pairs.values())), strict=True))
    return kind.from_mobius(singles | {tuple(s): c for s, c in pairs.items()}, criteria=NAMES)


CONCAVE = {
    "additive": mobius({}),
    "belief": mobius({"ab": 0.2, "bcd": 0.3}),
    "owa": fm.FuzzyMeasure.from_owa([0, 0.1, 0.45, 0.45], criteria=NAMES),
    "coefficients of both signs": table((2 * SHARES - 1).clip(0)),
}
CONVEX = {name: measure.conjugate() for name, measure in CONCAVE.items()}
# With the number of binary variables that each needs.
ANY = {name: (measure, 0) for name, measure in CONCAVE.items()} | {
    "one pair substitutes": (mobius({"ab": 0.2, "cd": -0.1}), 1),
    "a negative triple that pairs outweigh": (
        mobius({"ab": 0.2, "ac": 0.2, "bc": 0.05, "abc": -0.1}),
        1,
    ),
    "maximum": (table(SHARES > 0), 3),
    "maximum of three": (mobius({"abc": 0.5}).conjugate(), 2),
    "second best": (fm.FuzzyMeasure.from_owa([0, 1, 0, 0], criteria=NAMES), 3),
    "unrestricted": (table(np.sqrt(SHARES)), 6),
    "not monotone": (mobius({"": 0.5, "ab": -0.9, "bc": 0.7}, fm.SetFunction), 1),
    "constant": (table(np.full(16, 2.0), fm.SetFunction), 0),
}
RNG = np.random.default_rng(0)
GAINS, COSTS = RNG.uniform(-1, 3, (7, 4)), RNG.uniform(1, 3, 7)
PACKS = np.array([pack for pack in product([0, 1], repeat=7) if COSTS @ pack <= 6])
BOUNDS = GAINS.clip(max=0).sum(axis=0), GAINS.clip(0).sum(axis=0)


def integrals(measure, rows):
    values = measure.to_values(order="binary")
    return np.array([values[0] + brute_force.choquet(values - values[0], row) for row in rows])


def solved(objective, constraints, solver=cp.HIGHS):
    options = {"mip_rel_gap": 0} if solver == cp.HIGHS else {}
    return cp.Problem(objective, constraints).solve(solver=solver, **options)


def binaries_in(constraints):
    variables = cp.Problem(cp.Minimize(0), constraints).variables()
    return sum(each.size for each in variables if each.attributes["boolean"])


@pytest.mark.parametrize("name", CONCAVE)
def test_choquet_finds_the_best_knapsack_and_the_cheapest_cover(name):
    take = cp.Variable(7, boolean=True)
    value = CONCAVE[name].choquet(take @ GAINS)
    best = solved(cp.Maximize(value), [COSTS @ take <= 6])
    assert best == pytest.approx(integrals(CONCAVE[name], PACKS @ GAINS).max())
    assert value.value == pytest.approx(best)
    least = solved(cp.Minimize(CONVEX[name].choquet((1 - take) @ GAINS)), [COSTS @ take <= 6])
    assert least == pytest.approx(integrals(CONVEX[name], (1 - PACKS) @ GAINS).min())


@pytest.mark.parametrize("name", ANY)
def test_the_hypograph_finds_the_best_knapsack_with_few_binaries(name):
    (measure, binaries), take = ANY[name], cp.Variable(7, boolean=True)
    value, constraints = measure.hypograph(take @ GAINS, bounds=BOUNDS)
    best = solved(cp.Maximize(value), [*constraints, COSTS @ take <= 6])
    assert best == pytest.approx(integrals(measure, PACKS @ GAINS).max(), abs=1e-5)
    assert integrals(measure, [take.value @ GAINS]) == pytest.approx([best], abs=1e-5)
    assert binaries_in(constraints) == binaries + take.size


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([2, 3, None]), st.booleans())
def test_the_hypograph_of_each_row_reaches_its_integral_and_no_more(seed, m, k, is_monotone):
    rng = np.random.default_rng(seed)
    values = brute_force.random_measure(rng, m, k) if is_monotone else rng.normal(size=1 << m)
    function = fm.SetFunction.from_values(values, order="binary")
    rows = rng.integers(-2, 3, (3, m)) + np.arange(m)  # with ties, and with scores at the bounds
    value, constraints = function.hypograph(cp.Constant(rows), np.sort(rows, axis=0)[[0, -1]])
    solved(cp.Maximize(cp.sum(value)), constraints)
    np.testing.assert_allclose(value.value, integrals(function, rows), atol=1e-5)


@pytest.mark.parametrize("name", CONCAVE)
def test_a_matrix_gives_one_integral_per_row(name):
    x = cp.Variable((3, 4), value=GAINS[:3])
    for measure in (CONCAVE[name], CONVEX[name]):
        np.testing.assert_allclose(measure.choquet(x).value, integrals(measure, GAINS[:3]), 1e-6)


@pytest.mark.parametrize("name", CONCAVE)
def test_scores_may_curve_the_way_that_the_integral_does(name):
    x, at = cp.Variable(4), np.array([4.0, 1, 9, 0.25])
    best = solved(cp.Maximize(CONCAVE[name].choquet(cp.sqrt(x))), [x <= at], cp.CLARABEL)
    least = solved(cp.Minimize(CONVEX[name].choquet(cp.square(x))), [x >= at], cp.CLARABEL)
    expected = *integrals(CONCAVE[name], [at**0.5]), *integrals(CONVEX[name], [at**2])
    assert (best, least) == pytest.approx(expected, rel=1e-5)


def test_the_conjugate_at_the_negated_scores_minimises():
    measure, take = ANY["one pair substitutes"][0], cp.Variable(7, boolean=True)
    value, constraints = measure.conjugate().hypograph((take - 1) @ GAINS, (-21, 7))
    least = -solved(cp.Maximize(value), [*constraints, COSTS @ take <= 6])
    assert least == pytest.approx(integrals(measure, (1 - PACKS) @ GAINS).min())


def test_the_hypograph_takes_scores_that_saturate():
    measure, take = ANY["unrestricted"][0], cp.Variable(7, boolean=True)
    value, constraints = measure.hypograph(cp.minimum(take @ GAINS, 3), bounds=(-7, 3))
    best = solved(cp.Maximize(value), [*constraints, COSTS @ take <= 6])
    assert best == pytest.approx(integrals(measure, (PACKS @ GAINS).clip(max=3)).max())


def test_scores_and_bounds_are_matched_by_name():
    measure, x = CONCAVE["belief"], cp.Variable(4, value=GAINS[0])
    named = {"extra": 7, "d": x[3], "b": x[1], "c": GAINS[0, 2], "a": x[0]}
    for scores in (named, pd.Series(named), [*x[:3], GAINS[0, 3]]):
        assert measure.choquet(scores).value == pytest.approx(integrals(measure, GAINS[:1])[0])
    measure = ANY["unrestricted"][0]
    value, constraints = measure.hypograph(x, (0, {"d": 4, "c": 1, "b": 3, "a": 2}))
    best = solved(cp.Maximize(value), constraints)
    assert best == pytest.approx(integrals(measure, [[2, 3, 1, 4]])[0])


def test_a_measure_that_is_supermodular_up_to_rounding_is_concave():
    measure = table(np.float32((2 * SHARES - 1).clip(0) * 0.7 + 0.3 * SHARES))
    assert measure.choquet(cp.Variable(4)).is_concave()


def test_a_dense_measure_is_concave_or_convex_with_few_constraints():
    x = cp.Variable(9, value=np.random.default_rng(0).random(9))
    for density, curvature in ((0.05, "CONCAVE"), (0.3, "CONVEX")):
        measure = fm.FuzzyMeasure.from_sugeno_lambda(density * np.linspace(0.5, 1, 9))
        value = measure.choquet(x)
        assert value.curvature == curvature
        assert value.value == pytest.approx(integrals(measure, [x.value])[0])
        goal = cp.Maximize(value) if value.is_concave() else cp.Minimize(value)
        assert cp.Problem(goal).get_problem_data(cp.CLARABEL)[0]["A"].shape[0] < 2**10


def test_many_criteria_need_no_table():
    pairs = {(i, i + 1): 0.002 * (-1) ** (i % 20 == 0) for i in range(59)}
    singles = dict.fromkeys(range(60), (1 - sum(pairs.values())) / 60)
    worst_fifth = fm.FuzzyMeasure.from_owa([0] * 400 + [0.01] * 100)
    for measure, binaries in ((fm.FuzzyMeasure.from_mobius(singles | pairs), 3), (worst_fifth, 0)):
        row = np.random.default_rng(0).random(len(measure.criteria))
        value, constraints = measure.hypograph(cp.Constant(row), (0, 1))
        assert solved(cp.Maximize(value), constraints) == pytest.approx(measure.choquet(row)[0])
        assert binaries_in(constraints) == binaries


MIXED, X = ANY["one pair substitutes"][0], cp.Variable(4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MIXED.choquet(X), "hypograph"),
        (lambda: MIXED.choquet(X[:3]), r"X has the shape \(3,\).* 4 criteria"),
        (lambda: MIXED.choquet({"a": X[0], "b": X[1], "c": X[2]}), "criterion 'd'"),
        (lambda: MIXED.choquet([X, X, X, X]), "scalar expression, X's 'a'"),
        (lambda: MIXED.choquet([*X[:3], "high"]), "X's 'd' must be a finite number"),
        (lambda: MIXED.choquet([*X[:3], np.nan]), "X's 'd' must be a finite number"),
        (lambda: CONCAVE["belief"].choquet(cp.square(X)), "must be affine"),
        (lambda: MIXED.hypograph(cp.square(X), (0, 1)), "must be affine"),
        (lambda: ANY["not monotone"][0].hypograph(cp.sqrt(X), (0, 1)), "must be affine"),
        (lambda: MIXED.hypograph([0, 1, 0, 1], (0, 1)), "x must be a CVXPY expression"),
        (lambda: MIXED.hypograph(X), r"bounds must be \(low, high\)"),
        (lambda: MIXED.hypograph(X, (1, 0)), "low ≤ high"),
        (lambda: MIXED.hypograph(X, (0, np.inf)), "bounds has an infinite"),
        (lambda: MIXED.hypograph(X, (0, [1, 2])), "bounds has 2 columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(fm.InputError, match=message):
        call()


def test_too_many_entries_are_refused():
    rows = cp.Variable((500_000, 4))
    for call in (CONCAVE["belief"].choquet, CONCAVE["belief"].hypograph):
        with pytest.raises(fm.SizeLimitError, match="2,000,000 entries"):
            call(rows)
