"""A symmetric function that is stored by size answers as its table would."""

import json
import pickle
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fuzzymeasure as fm
from fuzzymeasure._measures import integrals
from fuzzymeasure._measures.interventional import interventional_shapley
from fuzzymeasure._measures.storage import BySize
from tests import brute_force

RANKS = np.arange(6.0)
WEIGHTS = {
    "any": [3, 0, 1, 5, 0, 2],
    "mean": [1] * 6,
    "falling": 6 - RANKS,
    "belief": RANKS**2 + 1,
    "self-dual": [0, 1, 4, 4, 1, 0],
    "tolerant": [1, 2, 0, 0, 0, 0],
    "interactive": [5, 0, 3, 1, 1, 1],
    "superadditive": [0, 2, 1, 3, 3, 3],
}
INDICES = ["shapley", "banzhaf", "nonadditivity", "nonmodularity", "bipartition_shapley"]
TESTS = ["monotone", "symmetric", "submodular", "supermodular", "subadditive", "superadditive"]


def both_forms(weights, kind=fm.FuzzyMeasure):
    values = np.append(0, np.cumsum(weights)) / np.sum(weights)
    table = [values[mask.bit_count()] for mask in range(64)]
    return kind._from_storage(range(6), BySize(values)), kind.from_values(table, order="binary")


def numbers_of(mu):
    X = np.random.default_rng(0).integers(-3, 4, size=(20, 6)) / 3
    subsets, law = [range(6 - size, 6) for size in range(7)], mu.choquet_distribution()
    each = [mu.choquet(X), mu.sipos(X), mu.sugeno(abs(X)), mu.to_mobius(order="binary")]
    each += [mu.shapley_values(), mu.banzhaf_values(), mu.veto(), mu.favor()]
    each += [mu.orness(), mu.variance(), mu.entropy(), law.mean(), law.std(), law.cdf(0.4)]
    each += [mu.conjugate().to_values(order="binary"), [mu.mobius(s) for s in subsets]]
    each += [mu.interaction(s, index=index) for s in subsets for index in INDICES]
    each += [mu.interaction_matrix(index=index) for index in INDICES]
    each += [of(mu._storage, X) for of in (integrals.choquet_shares, integrals.choquet_slopes)]
    return np.concatenate([np.ravel(numbers) for numbers in each])


def properties_of(mu):
    found = {name: getattr(mu, f"is_{name}")() for name in [*TESTS, "self_dual", "balanced"]}
    for name in ("is_k_tolerant", "is_k_interactive", "is_k_maxitive"):
        found[name] = [getattr(mu, name)(k) for k in range(1, 8)]
    apart = [mu.has_no_interaction(groups) for groups in ([range(6)], [range(5)])]
    return found, apart, mu.has_nonnegative_mobius(), repr(mu), len(mu.violations())


@pytest.mark.parametrize("name", WEIGHTS)
def test_it_answers_as_its_table_does(name):
    by_size, table = both_forms(WEIGHTS[name])
    assert_allclose(numbers_of(by_size), numbers_of(table), atol=1e-12)
    assert properties_of(by_size) == properties_of(table)
    assert by_size == table


def test_one_that_falls_answers_as_its_table_does():
    by_size, table = both_forms([3, -1, 0, 2, 1, 0], fm.SetFunction)
    assert properties_of(by_size) == properties_of(table)


def test_interventional_values_are_the_shapley_values_of_their_game():
    rng, (by_size, _) = np.random.default_rng(0), both_forms(WEIGHTS["any"])
    rows, baseline = rng.integers(-2, 4, size=(2, 4, 6)) / 3
    weights, members = rng.dirichlet(np.ones(4)), np.arange(64)[:, None] >> np.arange(6) & 1
    games = [weights @ [by_size.choquet(np.where(members, x, b)) for b in baseline] for x in rows]
    expected = [[brute_force.interaction(game, (i,)) for i in range(6)] for game in games]
    found = interventional_shapley(by_size._storage, rows, baseline, weights)
    assert_allclose(found, expected, atol=1e-12)


def test_an_owa_takes_1000_criteria():
    rng = np.random.default_rng(0)
    weights, X = rng.dirichlet(np.ones(1000)), rng.random((3, 1000))
    mu = fm.FuzzyMeasure.from_owa(weights)
    assert_allclose(mu.choquet(X), -np.sort(-X) @ weights)
    assert_allclose(mu.conjugate().choquet(X), np.sort(X) @ weights)
    assert_allclose([mu.shapley_values(), mu.favor() + mu.veto()], [[1e-3] * 1000, [1] * 1000])
    banzhaf = sum(comb(999, n) / 2**999 * weight for n, weight in enumerate(weights))
    assert mu.banzhaf_values()[7] == pytest.approx(banzhaf)
    assert mu.orness() == pytest.approx(weights @ np.linspace(1, 0, 1000))
    assert mu.interaction([3, 9]) == pytest.approx((weights[-1] - weights[0]) / 999)
    assert "k_additive=1000" in repr(mu)
    assert "0.001" in mu._repr_html_()
    assert pickle.loads(pickle.dumps(mu)) == fm.FuzzyMeasure.from_json(mu.to_json()) == mu
    assert mu != mu.conjugate()
    assert mu != fm.FuzzyMeasure.from_weights(weights)
    for listing in (
        mu.to_frame,
        lambda: mu.to_frame(mobius=True),
        lambda: mu.to_values(order="binary"),
    ):
        with pytest.raises(fm.SizeLimitError, match="limit"):
            listing()


def test_weights_on_a_polynomial_show_their_order_and_coefficients():
    weights = np.array([comb(rank, 2) for rank in range(30)]) / comb(30, 3)
    mu = fm.FuzzyMeasure.from_owa(weights.astype(np.float32))
    assert mu.value(range(30)) == 1
    mu = fm.FuzzyMeasure.from_owa(weights)
    assert (mu.k_additive, mu.has_nonnegative_mobius()) == (3, True)
    assert mu.to_frame(mobius=True)["mobius"].iloc[-2] == pytest.approx(1 / comb(30, 3))


@pytest.mark.parametrize(("m", "version"), [(17, 1), (25, 2)])
def test_version_1_is_written_where_it_can_hold_the_measure(m, version):
    mu = fm.FuzzyMeasure.random(m, shape="symmetric", random_state=0)
    assert json.loads(text := mu.to_json())["version"] == version
    assert fm.FuzzyMeasure.from_json(text)._storage.values.tolist() == mu._storage.values.tolist()
