"""Inputs for the tests of projection, and the plain CVXPY program that is their oracle."""

import cvxpy as cp
import numpy as np
from hypothesis import strategies as st

import fuzzymeasure as fm
from tests import brute_force

NORMS = [1, 2, "inf"]
ONTO = ["normalized", "cone"]
SHAPES = ["noisy", "nearly monotone", "ties", "reversed", "constant", "wide"]


def table(shape, m, seed):
    rng = np.random.default_rng(seed)
    trend = np.bitwise_count(np.arange(1 << m)) / m
    noise = rng.normal(size=1 << m)
    return {
        "noisy": trend + 0.2 * noise,
        "nearly monotone": np.round(3 * trend) / 3 + 1e-7 * noise,
        "ties": np.round(4 * trend + noise) / 4,
        "reversed": 1 - trend,
        "constant": np.full(1 << m, 0.1),
        "wide": 0.5 + 3 * noise,
    }[shape]


def function(values, criteria=None):
    return fm.SetFunction.from_values(values, order="binary", criteria=criteria)


def values_of(result):
    return result.projected.to_values(order="binary")


def three(*inner, total=1):
    """Three criteria, from the values of 1, 2, 3, 12, 13 and 23."""
    return fm.SetFunction.from_values([0, *inner, total], order="cardinality")


def inner_values(result):
    return result.projected.to_values(order="cardinality")[1:-1].tolist()


@st.composite
def tables(draw, smallest=1, largest=5):
    m, seed = draw(st.integers(smallest, largest)), draw(st.integers(0, 10_000))
    return table(draw(st.sampled_from(SHAPES)), m, seed)


@st.composite
def weighted_tables(draw, smallest=1, largest=5):
    values, rng = draw(tables(smallest, largest)), np.random.default_rng(draw(st.integers(0, 99)))
    choices = draw(st.sampled_from([[1.0], [0.1, 0.2, 0.3], np.geomspace(0.03, 30, 50)]))
    return values, rng.choice(choices, values.size)


def distance(differences, norm, weights=1.0):
    if norm == 2:
        return np.sqrt(np.sum(weights * differences**2))
    return (np.sum if norm == 1 else np.max)(weights * np.abs(differences))


def least_distance(values, norm, onto, weights=1.0, k=None, more=lambda x: []):
    m, x = brute_force.count_of(values), cp.Variable(len(values))
    pairs = np.array([(s, s | 1 << i) for s in range(1 << m) for i in range(m) if not s >> i & 1])
    rules = [x[pairs[:, 0]] <= x[pairs[:, 1]], x[0] == 0, *more(x)]
    rules += [x[-1] == 1] if onto == "normalized" else []
    rules += [brute_force.mobius(x, s) == 0 for s in brute_force.subsets(m) if len(s) > (k or m)]
    scaled = cp.multiply(np.sqrt(weights) if norm == 2 else weights, x - values)
    problem = cp.Problem(cp.Minimize(cp.norm(scaled, norm)), rules)
    return problem.solve(solver="CLARABEL", tol_gap_rel=1e-9, tol_gap_abs=1e-9, tol_feas=1e-9)


def assert_valid(result, onto):
    values = values_of(result)
    assert type(result.projected) is (fm.FuzzyMeasure if onto == "normalized" else fm.SetFunction)
    assert brute_force.smallest_gain(values) >= 0
    assert values[0] == 0
    assert values[-1] == 1 or onto == "cone"
