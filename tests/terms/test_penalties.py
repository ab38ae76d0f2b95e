"""Weighted and group penalties."""

import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from tests import brute_force

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((300, 4)), columns=["a", "b", "noise", "more noise"])
Y = 0.4 * X["a"] + 0.6 * X[["a", "b"]].min(axis=1) + RNG.normal(0, 0.03, 300)
RISK = fm.EmpiricalRisk("squared", X, Y)


def solved(penalty, k=2, solver="auto"):
    return fm.Problem(k_additive=k, objective=RISK + penalty, scale="free").solve(solver)


@pytest.mark.parametrize("k", [2, None])
def test_the_penalties_have_the_values_of_their_definitions(k):
    solution = solved(0, k)

    def m(*subset):
        return solution.scale * solution.measure.mobius(subset)

    for norm in (1, 2):
        penalty = fm.MobiusPenalty(norm, lambda subset: {("a",): 2, ("a", "b"): 3}.get(subset, 0))
        expected = 2 * abs(m("a")) ** norm + 3 * abs(m("a", "b")) ** norm
        assert solution.evaluate(penalty) == pytest.approx(expected)
    groups = fm.GroupPenalty([[["a"], ["b", "a"]], [["b"], ["a", "b"]]])
    expected = np.hypot(m("a"), m("a", "b")) + np.hypot(m("b"), m("a", "b"))
    assert solution.evaluate(groups) == pytest.approx(expected)


@pytest.mark.parametrize("solver", ["auto", "proximal_newton", "clarabel"])
@pytest.mark.parametrize("k", [1, 2, 3, None])
def test_the_group_penalty_drops_criteria_exactly(k, solver):
    # From k = 3, the default groups shrink by spreading a coefficient over larger sets.
    subsets = [[X.columns[i] for i in subset] for subset in brute_force.subsets(4)]
    groups = None if k in (1, 2) else [[s for s in subsets if name in s] for name in X.columns[2:]]
    solution = solved(1e-2 * fm.GroupPenalty(groups), k, solver)
    shapley = solution.measure.shapley_values()
    assert shapley[["noise", "more noise"]].abs().max() < 1e-15
    assert shapley[["a", "b"]].min() > 0.1
    assert solution.report.gap < 1e-7


def test_a_heavy_weight_on_interactions_leaves_the_additive_fit():
    solution = solved(fm.MobiusPenalty(1, lambda subset: len(subset) > 1))
    assert solution.objective == pytest.approx(solved(0, k=1).objective)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: fm.MobiusPenalty(1, [1, 2]), "weights"),
        (lambda: fm.MobiusPenalty(1, lambda subset: -1), r"weights\(\('a',\)\)"),
        (lambda: fm.MobiusPenalty(1, lambda subset: {}[subset]), "must take every subset"),
        (lambda: fm.GroupPenalty(["a", "b"]), "list of groups"),
        (lambda: fm.GroupPenalty([[]]), "list of groups"),
        (lambda: fm.GroupPenalty([[["a", "c"]]]), "'c'"),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(fm.InputError, match=words):
        solved(make())
