"""No weight of a path costs the others their solutions."""

import pickle

import numpy as np
import pytest
from scipy.special import entr

import fuzzymeasure as fm
from tests.plain_program import Case

L1 = fm.MobiusPenalty(1)
CASE = Case(k=2, loss="logistic", constrained=True)


def heavy_path(problem, weights, **settings):
    with pytest.warns(fm.FuzzyMeasureWarning, match="γ is 0 at the weights 1000, 10,"):
        return problem.solve_path(L1, weights, **settings)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_the_weights_around_heavy_ones_are_solved_as_if_alone(solver):
    path = heavy_path(CASE.problem(), [1e-3, 10, 1e-4, 1000], solver=solver)
    assert [each.scale > 0 for each in path] == [True, False, True, False]
    for weight, solution in zip([1e-3, 1e-4], path[::2], strict=True):
        plain = Case(k=2, loss="logistic", constrained=True, l1=weight)
        assert solution.objective == pytest.approx(plain.optimum(), rel=1e-6)


@pytest.mark.parametrize(("k", "loss"), [(2, "logistic"), (3, "logistic"), (2, "squared")])
def test_a_fine_path_that_keeps_its_hessian_reaches_each_optimum(k, loss):
    weights = np.geomspace(1e-2, 1e-4, 25)
    path = Case(k=k, loss=loss, weighted=True).problem().solve_path(L1, weights)
    assert {each.report.status for each in path} == {"optimal"}
    for weight, solution in zip(weights[::6], path[::6], strict=True):
        plain = Case(k=k, loss=loss, weighted=True, l1=weight)
        assert solution.objective == pytest.approx(plain.optimum(), rel=1e-6)


@pytest.mark.parametrize("constraint", [fm.Shapley(0) >= 0.4, fm.Variance() <= 0.1])
def test_a_scale_of_0_has_the_best_constant_score_and_no_measure(constraint):
    problem, share = CASE.problem().replace(constraints=[constraint]), CASE.data()[1].mean()
    heavy = pickle.loads(pickle.dumps(heavy_path(problem, [10, 1000])[0]))
    constant = pytest.approx(entr(share) + entr(1 - share))
    assert (heavy.scale, heavy.report.status, heavy.objective) == (0, "optimal", constant)
    assert (heavy.evaluate(problem.objective), heavy.evaluate(L1)) == (constant, 0)
    assert not isinstance(heavy.measure, fm.FuzzyMeasure)
    assert not heavy.measure.to_values(order="binary").any()
    assert np.isnan([heavy.threshold, *map(heavy.evaluate, [fm.Shapley(0), fm.Variance()])]).all()
    assert not heavy.duals[0] > 0
    assert "scale=0" in repr(heavy)
    assert problem.solve(warm_start=heavy).objective == pytest.approx(problem.solve().objective)


class FailsAt(fm.Solver):
    def __init__(self, *calls):
        self.failing, self.calls = calls, 0

    def iterates(self, model):
        self.calls += 1
        if self.calls in self.failing:
            raise RuntimeError("out of luck")
        x = model.start()
        while True:
            yield x
            x = model.project(x - 0.2 * model.gradient(x))


@pytest.mark.parametrize("failing", [1, 2, 3])
def test_a_solver_that_fails_at_one_weight_keeps_the_others(failing):
    problem, weights = Case(k=2, m=2).problem(), [2, 1, 0.5]
    with pytest.warns(fm.FuzzyMeasureWarning, match=f"weight {weights[failing - 1]} failed.*luck"):
        path = problem.solve_path(fm.MobiusPenalty(2), weights, solver=FailsAt(failing))
    failed = path.pop(failing - 1)
    assert failed.report.status == "failed"
    assert np.isnan([failed.scale, failed.objective, failed.evaluate(problem.objective)]).all()
    assert not failed.measure.to_values(order="binary").any()
    del weights[failing - 1]
    plain = [Case(k=2, m=2, l2=weight).optimum() for weight in weights]
    assert [each.objective for each in path] == pytest.approx(plain, rel=1e-5)


def test_a_weight_too_light_to_limit_the_objective_keeps_the_others():
    unknown = fm.Unknown("u", low=1)
    with pytest.warns(fm.FuzzyMeasureWarning, match="weight 0.5 failed.*without end"):
        light, heavy = fm.Problem(3, objective=-unknown).solve_path(unknown, [0.5, 3])
    assert (light.report.status, heavy.objective) == ("failed", pytest.approx(2))


def test_a_path_that_fails_throughout_raises():
    with pytest.raises(fm.SolverError, match="out of luck"):
        Case(k=2, m=2).problem().solve_path(L1, [1, 2], solver=FailsAt(1, 2))


def test_a_kept_hessian_does_not_stall_on_a_few_separable_rows():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random((300, 2)), np.arange(300) < 3])
    y = (X[:, 0] + rng.normal(0, 0.5, 300) > 0.5) | (X[:, 2] > 0)
    problem = fm.Problem(k_additive=2, objective=fm.EmpiricalRisk("logistic", X, y))
    penalty, weights = fm.MobiusPenalty(norm=2), [1e-3, 1e-6, 1e-9]
    for weight, found in zip(weights, problem.solve_path(penalty, weights), strict=True):
        alone = problem.replace(objective=problem.objective + weight * penalty).solve()
        assert (found.report.solver, found.report.status) == ("rays", "optimal")
        assert found.objective == pytest.approx(alone.objective, rel=2e-6)
        assert found.report.iterations < 30


@pytest.mark.parametrize(("rows", "unit"), [(40, 1), (25, 1), (40, 1000)])
def test_a_path_from_one_risk_to_another_fits_each_to_its_own_rows(rows, unit):
    rng, weights = np.random.default_rng(0), [0, 0.3, 0.6, 1]
    A, B = unit * rng.random((40, 3)), rng.random((rows, 3))
    a, b = fm.EmpiricalRisk("squared", A, A[:, 0]), fm.EmpiricalRisk("squared", B, B.min(axis=1))
    path = fm.Problem(objective=a).solve_path(b - a, weights)
    for w, solution in zip(weights, path, strict=True):
        alone = fm.Problem(objective=(1 - w) * a + w * b).solve()
        errors = solution.measure.choquet(A) - A[:, 0], solution.measure.choquet(B) - B.min(axis=1)
        objective = (1 - w) * np.mean(errors[0] ** 2) + w * np.mean(errors[1] ** 2)
        assert [solution.objective, objective] == pytest.approx([alone.objective] * 2, 1e-5, 1e-7)
