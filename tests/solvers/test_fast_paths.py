"""What users bring stays on our solvers, and CVXPY never sees the rows."""

import cvxpy as cp
import numpy as np
import pytest

import fuzzymeasure as fm
from tests import brute_force
from tests.plain_program import Case, rows_and_targets

LOGISTIC = fm.CustomLoss(lambda s, t: cp.logistic(-cp.multiply(t, s)), labels=True)
TUBE = fm.CustomLoss(lambda s, y: cp.pos(cp.abs(s - y) - 0.02))
RIDGE = 1e-4 * fm.MobiusPenalty(norm=2)


def singles(mu):
    return cp.hstack([mu.mobius([name]) for name in mu.criteria])


def spread(mu):
    return cp.norm2(singles(mu) - cp.Variable())


@pytest.fixture
def program_sizes(monkeypatch):
    """The number of variables and constraints of each program that CVXPY compiles."""
    sizes, compiled = [], cp.Problem.get_problem_data

    def counted(problem, *arguments, **keywords):
        data, *rest = compiled(problem, *arguments, **keywords)
        sizes.append(sum(data["A"].shape))
        return data, *rest

    monkeypatch.setattr(cp.Problem, "get_problem_data", counted)
    return sizes


@pytest.mark.parametrize(
    ("loss", "rows"), [(LOGISTIC, 500), pytest.param(TUBE, 3000, marks=pytest.mark.slow)]
)
def test_a_custom_loss_runs_on_our_solvers(loss, rows, program_sizes):
    X, y = rows_and_targets(0, rows, 8, loss.labels)
    problem = fm.Problem(k_additive=2, objective=fm.EmpiricalRisk(loss, X, y) + RIDGE)
    ours = problem.solve()
    assert (ours.report.solver, ours.report.status, program_sizes) == ("rays", "optimal", [])
    assert ours.report.gap >= ours.objective - problem.solve("clarabel").objective - 1e-12


@pytest.mark.parametrize(
    ("term", "constraints"),
    [
        (1e-3 * fm.CustomTerm(spread, scaled=True), []),
        (0, [fm.CustomConstraint(lambda mu: cp.norm2(singles(mu)) <= 2, scaled=True)]),
        (0, [fm.CustomConstraint(lambda mu: spread(mu) <= 0.1, scaled=True)]),
    ],
)
def test_the_program_of_a_callback_does_not_grow_with_the_rows(term, constraints, program_sizes):
    largest = []
    for rows in (300, 3000):
        risk = fm.EmpiricalRisk("logistic", *rows_and_targets(0, rows, 5, True))
        problem = fm.Problem(k_additive=2, objective=risk + RIDGE + term, constraints=constraints)
        report = problem.solve().report
        assert (report.solver, report.status) == ("proximal_newton", "optimal")
        assert report.gap < 1e-6
        largest.append(max(program_sizes))
    assert largest[0] == largest[1] < 300


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "constraints"),
    [
        (0, [fm.Shapley(0) >= 0.2, fm.Shapley(1) <= 0.03]),
        (0.01 * fm.Variance(), []),
        (0.01 * fm.Distance(fm.FuzzyMeasure.random(10, random_state=0)), []),
        (0.01 * fm.Orness(), []),
    ],
)
def test_unrestricted_measures_need_no_dense_matrix_for_more_terms(term, constraints):
    risk = fm.EmpiricalRisk("squared", *rows_and_targets(0, 500, 10, False))
    solution = fm.Problem(objective=risk + term, constraints=constraints).solve()
    assert (solution.report.solver, solution.report.status) == ("projected_gradient", "optimal")
    assert solution.report.gap < 1e-7
    assert all(price > 0 for price in solution.duals.values())


@pytest.mark.slow
def test_statements_alone_select_a_large_unrestricted_measure():
    count, share = 15, 0.2
    problem = fm.Problem(count, objective=fm.Variance(), constraints=[fm.Shapley(0) >= share])
    solution = problem.solve()
    # The least variance at given Shapley values is that of the additive measure with those weights.
    weights = np.append(share, np.full(count - 1, (1 - share) / (count - 1)))
    assert solution.report.status == "optimal"
    assert solution.objective == pytest.approx(
        fm.FuzzyMeasure.from_weights(weights).variance(), rel=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize("l1", [1e-6, 1e-3])
def test_the_l1_penalty_takes_few_steps_whatever_its_weight(l1):
    case = Case(m=7, loss="logistic", rows=300, l1=l1, constrained=True)
    solution = case.problem().solve("interior_point")
    assert solution.report.status == "optimal"
    assert solution.report.iterations < 50
    assert solution.objective == pytest.approx(case.optimum(), rel=2e-6)
    assert brute_force.smallest_gain(solution.measure.to_values(order="binary")) >= 0
