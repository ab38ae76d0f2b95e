"""Piecewise linear losses, and monotonicity constraints that are added as they are violated."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzymeasure as fm
from fuzzymeasure._coordinates.space import Space
from fuzzymeasure._model.kinks import kinks_of
from fuzzymeasure._solvers.newton import piecewise
from tests.plain_program import Case, rows_and_targets

TUBE = fm.CustomLoss(lambda s, y: cp.pos(cp.abs(s - y) - 0.02))


def assert_proven(solution, optimum):
    assert solution.report.status == "optimal"
    assert solution.objective == pytest.approx(optimum, rel=2e-6, abs=1e-8)
    assert solution.report.gap >= solution.objective - optimum - 1e-8


@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from([1e-6, 1.0, 1e6]))
def test_the_pieces_that_are_found_give_the_loss_everywhere(seed, count, unit):
    rng = np.random.default_rng(seed)
    places, weights = unit * rng.normal(size=(count, 20)), rng.uniform(0.1, 1, (count, 20)) / unit

    def values(scores):
        return (weights * np.abs(scores - places)).sum(axis=0) + 0.05 * scores / unit

    found = kinks_of(values, places[0], unit, 1.0)
    for scores in unit * rng.normal(scale=3, size=(20, 20)):
        kinks = (found.weights * np.abs(scores - found.places)).sum(axis=0)
        ours = found.heights + found.slopes * scores + kinks
        assert ours == pytest.approx(values(scores), abs=1e-7)
        # An envelope's slope is one that the loss has at the point from which it is taken.
        centre = rng.normal(size=20) / unit
        slopes, _ = found.smoothed_slopes(scores, centre, unit**2)
        touching, step = scores - unit**2 * (slopes - centre), 1e-3 * unit
        for side in (-step, step):
            assert (values(touching + side) - values(touching) >= slopes * side - 1e-7).all()


@pytest.mark.parametrize(
    "values",
    [
        np.square,
        np.exp,
        lambda s: np.where(abs(s) < 0.1, 5 * s**2, abs(s) - 0.05),
        lambda s: abs(s) + 1e-3 * s**2,
        lambda s: np.logaddexp(0, s) + abs(s),
    ],
)
def test_a_curved_loss_has_no_pieces(values):
    assert kinks_of(values, np.zeros(3), 1.0, 1.0) is None


@pytest.mark.parametrize("solver", ["rays", "interior_point"])
@pytest.mark.parametrize("loss", ["hinge", "absolute"])
@given(st.integers(0, 10_000), st.sampled_from(["uniform", "levels", "duplicated"]), st.booleans())
@settings(max_examples=3)
def test_kinks_reach_the_plain_optimum(solver, loss, seed, kind, more):
    case = Case(seed, 4, 2, loss, kind, l2=1e-4, weighted=more, constrained=more, rows=300)
    assert_proven(case.problem().solve(solver), case.optimum())


@pytest.mark.parametrize("loss", [TUBE, fm.QuantileLoss(0.9), "absolute"])
@pytest.mark.parametrize("kept", [0.2, 0.01])
def test_rows_that_were_left_out_may_cross_their_kinks(loss, kept, monkeypatch):
    monkeypatch.setattr(piecewise, "_KEPT_SHARE", kept)
    monkeypatch.setattr(piecewise, "_KEPT_EACH", 0)
    risk = fm.EmpiricalRisk(loss, *rows_and_targets(1, 500, 4, labels=False))
    problem = fm.Problem(k_additive=2, objective=risk)
    assert_proven(problem.solve("rays"), problem.solve("clarabel").objective)


@pytest.mark.parametrize("loss", ["squared", "absolute", "logistic", "hinge"])
@pytest.mark.parametrize("constrained", [False, True])
def test_gains_that_are_added_on_the_way_reach_the_plain_optimum(loss, constrained, monkeypatch):
    # The plain program is too slow at the sizes at which gains are no longer listed.
    monkeypatch.setattr("fuzzymeasure._coordinates.mobius._SPARSE_ROWS", 0)
    monkeypatch.setattr(Space, "entries_worth_listing", 0)
    case = Case(3, 6, 3, loss, l2=1e-4, constrained=constrained, rows=60)
    solution = case.problem().solve("interior_point")
    assert_proven(solution, case.optimum())
    assert solution.measure.is_monotone(tolerance=0)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["absolute", "logistic"])
def test_three_additive_measures_on_many_criteria_are_proven(loss):
    rng = np.random.default_rng(0)
    X = rng.random((2000, 14))
    y = (X[:, :3].min(axis=1) + X[:, 3:6].max(axis=1) + X.mean(axis=1)) / 3
    y += rng.normal(0, 0.05, len(y))
    risk = fm.EmpiricalRisk(loss, X, y > 0.5 if loss == "logistic" else y)
    report = fm.Problem(k_additive=3, objective=risk).solve().report
    assert (report.solver, report.status) == ("interior_point", "optimal")


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_targets_unit_does_not_matter(unit):
    X, y = rows_and_targets(0, 100, 4, labels=False)
    plain = fm.Problem(k_additive=2, objective=fm.EmpiricalRisk("absolute", X, y))
    problem = plain.replace(objective=fm.EmpiricalRisk("absolute", X, unit * y), scale=unit)
    solution = problem.solve("interior_point")
    assert solution.report.status == "optimal"
    assert solution.objective / unit == pytest.approx(plain.solve("clarabel").objective, rel=2e-6)


@pytest.mark.parametrize("loss", ["absolute", "squared"])
@pytest.mark.parametrize("k", [2, 3])
def test_an_interaction_that_no_row_sees_does_not_take_over(loss, k):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random((200, 3)), np.eye(3)[rng.integers(3, size=200), :2]])
    y = 20 * X.mean(axis=1) + rng.normal(size=200)  # the last two criteria are never both above 0
    problem = fm.Problem(k_additive=k, objective=fm.EmpiricalRisk(loss, X, y), scale="free")
    solution = problem.solve("interior_point")
    assert solution.report.status == "optimal"
    assert solution.objective == pytest.approx(problem.solve("clarabel").objective, rel=2e-6)
    assert solution.scale < 2 * 20


def test_a_group_penalty_is_refused_and_left_to_the_others():
    risk = fm.EmpiricalRisk("absolute", *rows_and_targets(0, 100, 4, labels=False))
    problem = fm.Problem(k_additive=3, objective=risk + 0.01 * fm.GroupPenalty())
    with pytest.raises(fm.InputError, match="GroupPenalty"):
        problem.solve("interior_point")
    assert_proven(problem.solve(), problem.solve("working_set").objective)


@pytest.mark.parametrize(
    "stated",
    [[fm.Shapley(0) <= 0], [fm.Shapley(0) == 0], [fm.Shapley(0) >= 0.3, fm.Shapley(0) <= 0.3]],
)
@pytest.mark.parametrize("loss", ["hinge", "absolute"])
def test_statements_may_leave_no_interior(loss, stated):
    risk = fm.EmpiricalRisk(loss, *rows_and_targets(0, 300, 6, labels=loss == "hinge"))
    problem = fm.Problem(k_additive=2, objective=risk, constraints=stated)
    solution = problem.solve("interior_point")
    assert solution.report.status == "optimal"
    assert solution.objective == pytest.approx(problem.solve("clarabel").objective, rel=2e-6)


def test_an_unproven_answer_goes_on_to_pivots_where_clarabel_costs_too_much(monkeypatch):
    monkeypatch.setattr("fuzzymeasure._solvers.choice._MOST_FALLBACK_WORK", 0)
    monkeypatch.setattr("fuzzymeasure._solvers.choice._FEW_ROWS", 0)
    monkeypatch.setattr("fuzzymeasure._solvers.newton.interior.InteriorPoint.max_iterations", 2)
    case = Case(0, 4, 3, "absolute", rows=100)
    solution = case.problem().solve()
    assert solution.report.solver == "working_set"
    assert_proven(solution, case.optimum())
