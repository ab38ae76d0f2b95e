"""`Symmetric` leaves the weights of an OWA as the only unknowns, and means what its rows mean."""

import pickle

import cvxpy as cp
import numpy as np
import pytest

import fuzzymeasure as fm
from fuzzymeasure._problem import built_in

SYMMETRIC = [fm.Symmetric()]


def sample(rows, m, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, m)) ** rng.uniform(0.3, 3, (rows, 1))
    return X, 0.7 * np.median(X, axis=1) + 0.3 * X.max(axis=1) + rng.normal(0, 0.03, rows)


X, Y = sample(80, 5)
RISK, LOGISTIC = fm.EmpiricalRisk("squared", X, Y), fm.EmpiricalRisk("logistic", X, Y > 0.6)
OTHER, OWA = (
    fm.FuzzyMeasure.random(5, random_state=0),
    fm.FuzzyMeasure.from_owa([0.4, 0, 0.5, 0.1, 0]),
)
PAIRS = fm.FuzzyMeasure.random(5, k_additive=2, random_state=0)
CASES = {
    "ridge": (LOGISTIC + 1e-3 * fm.MobiusPenalty(2), []),
    "lasso": (LOGISTIC + 1e-3 * fm.MobiusPenalty(1), []),
    "weights": (RISK + 1e-3 * fm.MobiusPenalty(2, lambda s: sum(s)), []),
    "groups": (LOGISTIC + 1e-3 * fm.GroupPenalty(), []),
    "given groups": (RISK + 1e-3 * fm.GroupPenalty([[[0, 1], [1, 2], [3]]]), []),
    "kinks": (fm.EmpiricalRisk("absolute", X, Y), [fm.Orness() <= 0.5]),
    "entropy": (RISK - 0.01 * fm.Entropy(), [fm.Value([1, 4]) >= 0.5]),
    "variance": (fm.Variance(), [fm.Choquet(X[0]) >= X[0].mean() + 0.05]),
    "gains": (fm.Distance(OTHER), [fm.Interaction(0, 3) >= 0.05]),
    "values": (fm.Distance(PAIRS, "binary_alternatives"), [fm.Mobius([2, 3]) <= -0.05]),
    "scores": (fm.Distance(OTHER, "global_scores") + fm.Distance(OWA, "global_scores"), []),
    "submodular": (RISK, [fm.Submodular()]),
    "belief": (RISK, [fm.NonnegativeMobius()]),
    "apart": (RISK, [fm.NoInteraction([(0, 1, 2)])]),
    "bounded gains": (RISK, [fm.MarginalGains(low=0.15, high=0.22)]),
    "tolerant": (RISK, [fm.KTolerant(4)]),
    "interactive": (RISK, [fm.KInteractive(2)]),
    "callback": (RISK + fm.CustomTerm(lambda mu: cp.square(mu.value([0]) - 0.3)), []),
}


def built_in_at_any_size(monkeypatch):
    monkeypatch.setattr(built_in, "_MOST_STATED_COPIES", 0)


@pytest.mark.slow
@pytest.mark.sample(36)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("k", [2, 3, 4, None])
@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_built_in_it_gives_the_optimum_that_its_rows_give(case, k, solver, monkeypatch):
    objective, stated = CASES[case]
    arguments = {"k_additive": k, "objective": objective, "constraints": [*stated, *SYMMETRIC]}
    as_rows = fm.Problem(5, **arguments).solve()
    built_in_at_any_size(monkeypatch)
    solution = fm.Problem(5, **arguments).solve(solver)
    assert np.isnan(solution.duals[len(stated)])
    assert solution.objective == pytest.approx(as_rows.objective, rel=3e-6, abs=1e-8)
    assert solution.evaluate(objective) == pytest.approx(solution.objective)
    assert solution.measure.is_symmetric(tolerance=0)
    assert solution.measure.is_monotone(tolerance=0)
    assert solution.measure.k_additive <= (k or 5)


@pytest.mark.parametrize(
    ("m", "k"),
    [(12, None), (30, None), (60, 2), (60, 5), pytest.param(1000, None, marks=pytest.mark.slow)],
)
def test_it_gives_the_optimum_of_the_plain_program_on_sorted_rows(m, k):
    X, y = sample(200, m)
    risk, stated = fm.EmpiricalRisk("squared", X, y), [fm.Orness() <= 0.6, *SYMMETRIC]
    problem = fm.Problem(k_additive=k, objective=risk, constraints=stated)
    basis = np.eye(m) if k is None else np.vander(np.linspace(-1, 1, m), k)
    weights = basis @ cp.Variable(k or m)
    rules = [weights @ np.linspace(1, 0, m) <= 0.6, weights >= 0, cp.sum(weights) == 1]
    plain = cp.Problem(cp.Minimize(cp.sum_squares(-np.sort(-X) @ weights - y)), rules)
    solution = pickle.loads(pickle.dumps(problem.solve()))
    assert solution.objective == pytest.approx(plain.solve(cp.CLARABEL) / len(y), rel=1e-6)
    assert solution.duals[0] == pytest.approx(rules[0].dual_value / len(y), rel=1e-3, abs=1e-8)
    assert solution.evaluate(risk) == pytest.approx(solution.objective)
    assert np.mean((solution.measure.choquet(X) - y) ** 2) == pytest.approx(solution.objective)
    assert solution.measure.k_additive <= (k or m)
    assert problem.solve(warm_start=solution).report.iterations <= 2


def test_a_conflict_names_it_and_ranges_and_samples_keep_it():
    problem = fm.Problem(30, constraints={"owa": fm.Symmetric(), "strict": fm.Orness() <= 0.2})
    assert problem.range(fm.Value([4])) == pytest.approx((0, 0.2))
    assert all(mu.is_symmetric() and mu.orness() < 0.2 for mu in problem.sample(5, random_state=0))
    with pytest.raises(fm.InfeasibleError, match='meets "owa" meets "first"') as info:
        problem.replace(constraints={"owa": fm.Symmetric(), "first": fm.Shapley(0) >= 0.1}).solve()
    assert info.value.conflict == ["owa", "first"]


def test_each_member_of_a_variable_is_an_owa():
    X, y = sample(200, 30)
    panel, half = fm.MeasureVariable(30, members=[0, 1]), np.arange(200) % 2
    risk = fm.EmpiricalRisk("squared", panel.scores(X, member=half), y)
    solution = fm.Problem(objective=risk, constraints=[fm.Symmetric(of=panel)]).solve()
    panel, solution = pickle.loads(pickle.dumps((panel, solution)))
    for member, measure in solution[panel].items():
        own = X[half == member], y[half == member]
        alone = fm.Problem(objective=fm.EmpiricalRisk("squared", *own), constraints=SYMMETRIC)
        assert measure.choquet(own[0]) == pytest.approx(
            alone.solve().measure.choquet(own[0]), abs=1e-4
        )


def test_a_penalty_pulls_another_measure_toward_it(monkeypatch):
    owa, other = fm.MeasureVariable(5, k_additive=3), fm.MeasureVariable(5, k_additive=2)
    objective = fm.EmpiricalRisk("squared", other.scores(X), X[:, :2].min(axis=1))
    objective += fm.EmpiricalRisk("squared", owa.scores(X), Y) + fm.MobiusPenalty(2, of=owa - other)
    as_rows = fm.Problem(objective=objective, constraints=[fm.Symmetric(of=owa)]).solve()
    built_in_at_any_size(monkeypatch)
    solution = fm.Problem(objective=objective, constraints=[fm.Symmetric(of=owa)]).solve()
    assert solution.objective == pytest.approx(as_rows.objective, rel=2e-6)


@pytest.mark.parametrize("settings", [{"k_additive": None, "penalty": None}, {"k_additive": 4}])
def test_an_estimator_fits_explains_and_saves_it(settings):
    X, y = sample(60, 30)
    model = fm.ChoquetRegressor(**settings, constraints=SYMMETRIC).fit(X, y)
    assert model.measure_.is_symmetric(tolerance=0)
    assert model.score(X, y) > 0.85
    assert "built in" in model.summary()
    assert model.feature_importances_ == pytest.approx(np.full(30, 1 / 30), abs=0.02)
    opened = fm.ChoquetRegressor.from_json(model.to_json())
    parts = opened.explain(X[:3], baseline=X[3:9]).sum(axis=1)
    assert parts.to_numpy() == pytest.approx(model.predict(X[:3]) - model.predict(X[3:9]).mean())


def test_at_a_scale_of_0_the_mean_stands_in():
    X, _ = sample(50, 20)
    model = fm.ChoquetRegressor(None, penalty=None, directions="increasing", constraints=SYMMETRIC)
    with pytest.warns(fm.FuzzyMeasureWarning):
        model.fit(X, -X.mean(axis=1))
    assert (model.scale_, model.measure_.variance()) == pytest.approx((0, 0))


@pytest.mark.parametrize(
    ("m", "arguments", "message"),
    [
        (1001, {}, "past the limit of 1,000"),
        (30, {"k_additive": 17}, "limit of k_additive is 16"),
        (30, {"objective": fm.MobiusPenalty()}, "penalty=None"),
        (200, {"k_additive": 3, "objective": fm.GroupPenalty()}, "lower k_additive"),
    ],
)
def test_what_cannot_work_is_refused_at_once(m, arguments, message):
    with pytest.raises(fm.SizeLimitError, match=message):
        fm.Problem(m, **arguments, constraints=SYMMETRIC)
