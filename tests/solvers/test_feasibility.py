"""Contradictions are found, named and measured."""

import pickle
import re

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzymeasure as fm
from tests.plain_program import Case

NAMES = ["price", "comfort", "safety"]
CLASH = {
    "safety first": fm.Shapley("safety") >= 0.6,
    "harmless": fm.Interaction("price", "comfort") >= -0.5,
    "cheap wins": fm.Shapley("price") >= 0.47,
}


def error_of(problem, solver="auto"):
    with pytest.raises(fm.InfeasibleError) as caught:
        problem.solve(solver)
    return caught.value


def test_the_message_names_the_conflict_and_the_way_out():
    error = error_of(fm.Problem(NAMES, k_additive=2, constraints=CLASH))
    assert str(error) == (
        'No 2-additive measure meets "safety first" and "cheap wins" together. Dropping either, or '
        'loosening "safety first" by 0.07 or "cheap wins" by 0.07, resolves it. '
        "No larger k_additive would do."
    )
    assert pickle.loads(pickle.dumps(error)).conflict == ["safety first", "cheap wins"]


def test_the_message_admits_a_second_conflict():
    more = CLASH | {"low": fm.Value("comfort") <= 0.1, "high": fm.Value("comfort") >= 0.2}
    assert "others may remain" in str(error_of(fm.Problem(NAMES, constraints=more)))


def test_the_message_offers_the_least_k_that_would_do():
    error = error_of(fm.Problem(4, k_additive=1, constraints=[fm.Interaction(0, 1, 2) >= 0.1]))
    assert error.conflict == [0]
    assert "k_additive=3" in str(error)
    assert "Interaction(0, 1, 2) >= 0.1" in str(error)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("excess", [0.2, 1e-6])
def test_a_free_scale_does_not_hide_a_contradiction(solver, excess):
    clash = [fm.Shapley(0) >= 0.5, fm.Shapley(1) >= 0.5 + excess]
    problem = Case(loss="logistic", k=2).problem().replace(constraints=clash)
    assert error_of(problem, solver).conflict == [0, 1]


def test_constraints_that_only_just_meet_are_feasible():
    constraints = [fm.Shapley(0) >= 0.5, fm.Shapley(1) >= 0.5]
    solution = Case(loss="logistic", k=2).problem().replace(constraints=constraints).solve()
    assert solution.measure.shapley_values().tolist() == pytest.approx([0.5, 0.5, 0, 0], abs=1e-7)


def test_custom_constraints_take_part_in_a_conflict():
    ball = fm.CustomConstraint(lambda mu: cp.square(mu.shapley(0) - 0.2) <= 0.01)
    constraints = {"idle": fm.Value(1) >= 0.1, "ball": ball, "high": fm.Shapley(0) >= 0.5}
    error = error_of(fm.Problem(3, constraints=constraints))
    assert error.conflict == ["ball", "high"]
    assert '"high" by 0.2' in str(error)


def test_contradictory_bounds_on_the_scale_are_a_conflict():
    constraints = {
        "large": fm.CustomConstraint(lambda mu: mu.scale >= 5, scaled=True),
        "idle": fm.Shapley(0) >= 0.1,
        "small": fm.CustomConstraint(lambda mu: mu.scale <= 4, scaled=True),
    }
    problem = Case(loss="logistic").problem().replace(constraints=constraints)
    assert error_of(problem).conflict == ["large", "small"]


@given(st.integers(0, 10_000), st.sampled_from([1, 2, None]), st.sampled_from([1.0, 20.0]))
@settings(max_examples=5)
def test_a_conflict_is_minimal_and_the_stated_loosening_resolves_it(seed, k, top):
    rows = top * np.random.default_rng(seed).random((7, 4))
    leads = {f"s{i}": fm.Choquet(rows[i]) - fm.Choquet(rows[(i + 1) % 7]) for i in range(7)}

    def problem(labels, loosened=None, by=0.0):
        stated = {label: leads[label] >= 0.05 * top - by * (label == loosened) for label in labels}
        return fm.Problem(4, k_additive=k, constraints=stated)

    error = error_of(problem(leads))
    error_of(problem(error.conflict))
    for dropped in error.conflict:
        problem(set(error.conflict) - {dropped}).solve()
    label, amount = re.search(r'loosening "(\w+)" by ([\d.e-]+\d)', str(error)).groups()
    problem(error.conflict, label, float(amount)).solve()
    error_of(problem(error.conflict, label, 0.99 * float(amount)))


def test_the_search_for_a_larger_k_does_not_stall_where_the_ranking_can_be_met():
    rng = np.random.default_rng(6)
    X = np.round(rng.random((32, 10)) * 4) / 4
    X = (X + X[:, :1] + rng.random((32, 10)) * (np.arange(10) % 2)) / 3 * rng.random(10)
    truth = np.sqrt(X) @ rng.dirichlet(np.ones(10)) + 5 * np.minimum(X[:, 0] ** 0.3, X[:, 1] ** 3)
    ranking = np.argsort(-truth)
    problem = fm.Problem(k_additive=2, constraints=fm.ranking_constraints(X, ranking, margin=1e-6))
    with pytest.raises(fm.InfeasibleError, match="With k_additive=3, all"):
        problem.solve(time_limit=60)
    measure = problem.replace(k_additive=3).solve(time_limit=60).measure
    assert (np.diff(measure.choquet(X[ranking])) < 0).all()
