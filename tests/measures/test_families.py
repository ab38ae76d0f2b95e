import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp

import fuzzymeasure as fm
from fuzzymeasure import FuzzyMeasure
from tests import brute_force
from tests.brute_force import mask, subsets
from tests.measures.strategies import generators, measures


@given(generators)
def test_weights_give_the_weighted_mean_and_owa_weights_the_ordered_one(rng):
    weights, X = rng.dirichlet(np.ones(5)), rng.normal(size=(6, 5))
    assert_allclose(FuzzyMeasure.from_weights(weights).choquet(X), X @ weights, atol=1e-12)
    assert_allclose(FuzzyMeasure.from_owa(weights).choquet(X), -np.sort(-X) @ weights, atol=1e-12)


@pytest.mark.parametrize(("weights", "k"), [(np.ones(100), 1), (np.arange(100.0), 2)])
def test_owa_weights_on_a_line_need_no_table(weights, k):
    weights, X = weights / weights.sum(), np.random.default_rng(0).random((3, 100))
    mu = FuzzyMeasure.from_owa(weights)
    assert mu.k_additive == k
    assert_allclose(mu.choquet(X), -np.sort(-X) @ weights, atol=1e-12)


def test_named_weights_are_matched_by_name():
    mu = FuzzyMeasure.from_weights(pd.Series({"b": 0.75, "a": 0.25}), criteria=["a", "b"])
    assert mu.shapley_values().to_dict() == {"a": 0.25, "b": 0.75}
    assert mu.criteria == ("a", "b")


@pytest.mark.parametrize(
    "densities",
    [
        [0.1, 0.2, 0.3],
        [0.5, 0.6, 0.7, 0.0],
        [0.2, 0.3, 0.5],
        [0.2, 0.3, 0.5 - 1e-12],
        [1.0, 0.4, 0.3],
        [1e-6] * 6,
        [0.999] * 6,
    ],
)
def test_a_lambda_measure_keeps_its_densities_and_obeys_sugenos_rule(densities):
    mu = FuzzyMeasure.from_sugeno_lambda(densities)
    values, m = mu.to_values(order="binary"), len(densities)
    lam = mu.mobius([0, 1]) / (densities[0] * densities[1])
    assert [mu.value(i) for i in range(m)] == densities
    for s in range(1 << m):
        for t in (t for t in range(1 << m) if not s & t):
            joint = values[s] + values[t] + lam * values[s] * values[t]
            assert values[s | t] == pytest.approx(joint, abs=1e-12)


@pytest.mark.parametrize("lam", [-1, -0.5, 0, 3, 1e6])
def test_a_given_lambda_rescales_the_densities(lam):
    mu = FuzzyMeasure.from_sugeno_lambda({"a": 2, "b": 4, "c": 1}, lambda_=lam)
    a, b, c = (mu.value(name) for name in "abc")
    assert_allclose([a / c, b / c], [2, 4])
    assert mu.value(["a", "b"]) == pytest.approx(a + b + lam * a * b)


@given(measures())
def test_all_its_interaction_indices_give_a_measure_back(case):
    mu, values = case
    m = len(mu.criteria)
    shapley = [brute_force.interaction(values, (i,)) for i in range(m)]
    others = {s: brute_force.interaction(values, s) for s in subsets(m) if len(s) > 1}
    rebuilt = FuzzyMeasure.from_shapley(shapley, others)
    assert_allclose(rebuilt.to_values(order="binary"), values, atol=1e-12)


def test_an_interaction_matrix_is_matched_by_name_on_both_axes():
    mu = FuzzyMeasure.random(["a", "b", "c", "d"], k_additive=2, random_state=0)
    matrix = mu.interaction_matrix()
    for given_as in (matrix.loc[list("cadb"), list("dcba")], matrix.to_numpy()):
        rebuilt = FuzzyMeasure.from_shapley(mu.shapley_values(), given_as)
        assert_allclose(rebuilt.to_values(order="binary"), mu.to_values(order="binary"))


@pytest.mark.parametrize(
    ("family", "arguments", "options", "message"),
    [
        ("from_weights", [[2, 1]], {}, "sum to 3. Divide"),
        ("from_weights", [{"a": 1.5, "b": -0.5}], {}, "negative at 'b'"),
        ("from_weights", [{"a": 1, "b": 0}], {"criteria": ["a"]}, "Unknown criterion 'b'"),
        ("from_weights", [[[1, 0], [0, 1]]], {}, "one number per criterion"),
        ("from_owa", [[0.5, 0.5]], {"criteria": 3}, "2 entries for 3 criteria"),
        ("from_sugeno_lambda", [{"a": 1.2, "b": 0.1}], {}, "density of 'a' is 1.2"),
        ("from_sugeno_lambda", [[0.5, 0]], {}, "two must be positive"),
        ("from_sugeno_lambda", [[1, 1]], {"lambda_": -2}, "lambda_ must be at least -1"),
        ("from_sugeno_lambda", [[0, 0]], {"lambda_": 1}, "one must be positive"),
        ("from_shapley", [[0.1, 0.9], {(0, 1): 0.5}], {}, r"monotone.*\{0\}"),
        ("from_shapley", [[0.5, 0.5], {0: 0.5}], {}, "two criteria or more"),
        ("from_shapley", [[0.5, 0.5], [[0, 0.1], [0, 0]]], {}, r"symmetric.*\(0, 1\)"),
        ("from_shapley", [[0.5, 0.5], [[0.5, 0], [0, 0.5]]], {}, r"diagonal.*\(0, 0\)"),
        ("from_shapley", [[0.5, 0.5], [0.1]], {}, r"shape is \(1, 1\)"),
        ("random", [3], {"k_additive": 0}, "k_additive"),
        ("random", [3], {"random_state": "seed"}, "random_state"),
    ],
)
def test_bad_parameters_are_named(family, arguments, options, message):
    with pytest.raises(fm.InputError, match=message):
        getattr(FuzzyMeasure, family)(*arguments, **options)


@pytest.mark.parametrize(
    "build",
    [
        lambda: FuzzyMeasure.random(40),
        lambda: FuzzyMeasure.random(100, k_additive=5),
        lambda: FuzzyMeasure.from_owa(np.eye(1001)[3]),
        lambda: FuzzyMeasure.from_sugeno_lambda([0.1] * 40),
    ],
)
def test_families_past_the_size_limits_are_refused(build):
    with pytest.raises(fm.SizeLimitError, match="limit"):
        build()


@pytest.mark.parametrize(("m", "k"), [(1, None), (2, None), (6, None), (6, 1), (6, 2), (6, 4)])
def test_random_measures_are_seeded_measures_of_the_order_asked(m, k):
    mu = FuzzyMeasure.random(m, k_additive=k, random_state=1)
    values = mu.to_values(order="binary")
    assert brute_force.smallest_gain(values) > 0
    assert_allclose(values[[0, -1]], [0, 1], atol=1e-12)
    assert mu.k_additive == (k or m)
    assert mu == FuzzyMeasure.random(m, k_additive=k, random_state=np.random.default_rng(1))
    assert m == 1 or mu != FuzzyMeasure.random(m, k_additive=k, random_state=2)


@pytest.mark.slow
@pytest.mark.parametrize("k", [2, None])
def test_random_measures_are_distributed_as_those_of_rejection_sampling(k):
    rng = np.random.default_rng(0)
    uniform = rng.random((300_000, 8))
    if k == 2:  # the value of {1, 2} is then the one that makes m({0, 1, 2}) zero
        uniform[:, 6] = 1 + uniform[:, [1, 2, 4]].sum(axis=1) - uniform[:, [3, 5]].sum(axis=1)
    uniform[:, 0], uniform[:, 7] = 0, 1
    for s in subsets(3):
        for i in range(3):
            uniform = uniform[uniform[:, mask(s)] <= uniform[:, mask(s) | 1 << i]]
    draws = (FuzzyMeasure.random(3, k_additive=k, random_state=rng) for _ in range(400))
    ours = np.array([mu.to_values(order="binary") for mu in draws])
    # Two values, a gain, and how far a singleton lies above the pair that it is not part of.
    for weights in np.eye(8)[[1, 6, 3, 1]] - np.eye(8)[[0, 0, 1, 6]]:
        assert ks_2samp(ours @ weights, uniform @ weights).pvalue > 0.005
