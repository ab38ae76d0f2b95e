"""Among pairs, `Submodular` and `Supermodular` remove rays, and mean what their rows mean."""

import cvxpy as cp
import numpy as np
import pytest

import fuzzymeasure as fm
from fuzzymeasure._problem import built_in
from tests import brute_force
from tests.interactions import planted

SIGNS = {-1: fm.Submodular, 1: fm.Supermodular}
PAIRS = [(0, 3), (1, 4), (2, 5), (0, 1)]


def plain_optimum(X, y, sign, lasso, loosening=0.0):
    m, pairs = X.shape[1], brute_force.subsets(X.shape[1], 2)[1 + X.shape[1] :]
    singles, joint = cp.Variable(m), cp.Variable(len(pairs))
    scores = X @ singles + np.column_stack([X[:, s].min(axis=1) for s in pairs]) @ joint
    holds = np.array([[i in s for s in pairs] for i in range(m)], float)
    objective = cp.sum_squares(scores - y) / len(y) + lasso * (cp.norm1(singles) + cp.norm1(joint))
    rules = [cp.sum(singles) + cp.sum(joint) == 1, singles >= holds @ cp.neg(joint)]
    program = cp.Problem(cp.Minimize(objective), [*rules, sign * joint >= -loosening])
    return program.solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("lasso", [0, 1e-3])
def test_the_optimum_and_the_dual_are_those_of_the_plain_program(sign, lasso):
    X, y = planted.sample(150, 16, PAIRS)
    objective = fm.EmpiricalRisk("squared", X, y) + lasso * fm.MobiusPenalty(1)
    solution = fm.Problem(k_additive=2, objective=objective, constraints=[SIGNS[sign]()]).solve()
    least, measure = plain_optimum(X, y, sign, lasso), solution.measure
    assert solution.report.solver == "rays"
    assert solution.objective == pytest.approx(least, rel=1e-6)
    assert (sign * measure.interaction_matrix().to_numpy() >= 0).all()
    assert measure.is_monotone(tolerance=0)
    rate = (least - plain_optimum(X, y, sign, lasso, 1e-6)) / 1e-6
    assert solution.duals[0] == pytest.approx(rate, rel=1e-2)


@pytest.mark.sample(6)
@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("family", [{"k_additive": 2}, {"interactions": PAIRS}])
@pytest.mark.parametrize("solver", ["auto", "working_set", "clarabel", "proximal_newton"])
@pytest.mark.parametrize("term", [fm.MobiusPenalty(1), fm.MobiusPenalty(2)])
def test_built_in_they_give_what_their_rows_give(sign, family, solver, term, monkeypatch):
    X, y = planted.sample(150, 6, PAIRS, noise=0.1)
    arguments = {
        "objective": fm.EmpiricalRisk("logistic", X, y > np.median(y)) + 1e-3 * term,
        "constraints": [fm.Shapley(3) >= 0.3, SIGNS[sign]()],
    }
    as_rows = fm.Problem(**family, **arguments).solve("working_set")
    monkeypatch.setattr(built_in, "_MOST_STATED_PAIRS", 0)
    solution = fm.Problem(**family, **arguments).solve(solver)
    assert solution.objective == pytest.approx(as_rows.objective, rel=2e-6)
    assert solution.duals[0] == pytest.approx(as_rows.duals[0], abs=1e-3)
    # Where a single criterion has no weight, its rows share their multipliers with monotonicity.
    assert 0 < solution.duals[1] <= as_rows.duals[1] + 1e-3


@pytest.mark.parametrize("sign", SIGNS)
def test_each_member_keeps_the_sign_and_adds_to_the_dual(sign, monkeypatch):
    X, y = planted.sample(200, 6, PAIRS)
    tastes = fm.MeasureVariable(6, k_additive=2, members=[0, 1])
    risk = fm.EmpiricalRisk("squared", tastes.scores(X, member=np.arange(200) % 2), y)
    as_rows = fm.Problem(objective=risk, constraints=[SIGNS[sign](of=tastes)]).solve()
    monkeypatch.setattr(built_in, "_MOST_STATED_PAIRS", 0)
    solution = fm.Problem(objective=risk, constraints=[SIGNS[sign](of=tastes)]).solve()
    assert solution.objective == pytest.approx(as_rows.objective, rel=2e-6)
    assert solution.duals[0] == pytest.approx(as_rows.duals[0], rel=1e-2)


def test_both_signs_leave_an_additive_measure():
    risk = fm.EmpiricalRisk("squared", *planted.sample(100, 30))
    both = fm.Problem(k_additive=2, objective=risk, constraints=[s() for s in SIGNS.values()])
    additive = fm.Problem(k_additive=1, objective=risk).solve()
    assert both.solve().objective == pytest.approx(additive.objective, rel=1e-6)


@pytest.mark.parametrize("sign", SIGNS)
def test_a_conflict_names_the_sign_and_a_range_keeps_it(sign):
    problem = fm.Problem(60, k_additive=2, constraints={"shape": SIGNS[sign]()})
    assert problem.range(sign * fm.Interaction(0, 9)) == pytest.approx((0, 1), abs=1e-8)
    against = {"pair": sign * fm.Interaction(0, 9) <= -0.1, "idle": fm.Shapley(0) >= 0}
    with pytest.raises(fm.InfeasibleError, match=r'"pair" by 0.1,.* dropping "shape"') as info:
        problem.replace(constraints=problem.constraints | against).solve()
    assert info.value.conflict == ["shape", "pair"]


def test_samples_keep_the_sign():
    stated = [fm.Submodular(), fm.NoInteraction(PAIRS[:3])]
    measures = fm.Problem(25, k_additive=2, constraints=stated).sample(20, random_state=0)
    assert all(mu.is_submodular(tolerance=0) and mu.mobius([0, 3]) < 0 for mu in measures)
