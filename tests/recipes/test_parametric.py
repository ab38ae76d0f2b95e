"""`Problem.solve_family`, against the definitions of λ-measures and WOWA, and against grids."""

import json
import pickle
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzymeasure as fm
from fuzzymeasure._measures.distorted import LambdaMeasure

FAMILIES = ["lambda", "wowa"]
RNG = np.random.default_rng(0)
X = RNG.random((60, 3))
Y = 0.6 * X[:, :2].min(axis=1) + 0.4 * X[:, 1:].max(axis=1) + 0.02 * RNG.normal(size=60)
RISK = fm.EmpiricalRisk("squared", X, Y)
LABELS = np.median(Y) < Y + 0.2 * RNG.normal(size=60)


def integral(rows, parameters):
    """Return the Choquet integral from the textbook definition of either family."""
    order, count = np.argsort(-rows), rows.shape[1]
    if "lambda_" in parameters:
        lam, densities = parameters["lambda_"], np.asarray(parameters["densities"])
        values = (np.cumprod(1 + lam * densities[order], axis=1) - 1) / lam
    else:
        levels = np.asarray(parameters["weights"])[order].cumsum(axis=1)
        heights = np.append(0, np.cumsum(parameters["owa_weights"]))
        values = np.interp(levels, np.linspace(0, 1, count + 1), heights)
    return (np.diff(values, prepend=0) * np.take_along_axis(rows, order, axis=1)).sum(axis=1)


def planted(family, count, seed, rows=300):
    rng = np.random.default_rng(seed)
    weights, lam = rng.dirichlet([2] * count), np.expm1(rng.choice([-1, 1]) * rng.uniform(0.5, 4))
    parameters = {"weights": weights, "owa_weights": rng.dirichlet([1] * count)}
    if family == "lambda":
        parameters = {"densities": ((1 + lam) ** weights - 1) / lam, "lambda_": lam}
    return (data := rng.random((rows, count))), integral(data, parameters), parameters


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_a_planted_measure_on_8_criteria_is_recovered(family, seed):
    rows, y, truth = planted(family, 8, seed)
    solution = fm.Problem(objective=fm.EmpiricalRisk("squared", rows, y)).solve_family(family)
    assert solution.report.status == "optimal"
    for name, value in truth.items():
        assert np.asarray(solution.parameters[name]) == pytest.approx(value, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_measure_on_50_criteria_is_recovered_used_and_saved(family):
    rows, y, truth = planted(family, 50, 0, rows=700)
    frame = pd.DataFrame(rows).add_prefix("c")
    risk = fm.EmpiricalRisk("squared", frame[:600], y[:600])
    solution = fm.Problem(k_additive=1, objective=risk).solve_family(family)
    mu = solution.measure
    assert mu.choquet(frame[frame.columns[::-1]]) == pytest.approx(y, abs=1e-6)
    pair = integral(1.0 * (np.arange(50) < 2)[np.newaxis], truth)[0]
    assert mu.value(["c0", "c1"]) == pytest.approx(pair, abs=1e-6)
    assert solution.evaluate(fm.Value(["c0", "c1"])) == pytest.approx(pair, abs=1e-6)
    assert mu.is_monotone()
    assert "50-additive" in solution._repr_html_()
    copy = pickle.loads(pickle.dumps(solution))
    assert copy.measure == mu == fm.FuzzyMeasure.from_json(mu.to_json())
    assert integral(rows, copy.parameters) == pytest.approx(y, abs=1e-6)
    if family == "lambda":
        assert mu.veto().mean() == pytest.approx(1 - mu.orness())
    for listing in (mu.conjugate, mu.to_frame, mu.variance, lambda: mu.is_k_tolerant(2)):
        with pytest.raises(fm.SizeLimitError):
            listing()
    with pytest.raises(fm.SizeLimitError, match="1 × 50 expressions"):
        mu.choquet(cp.Variable(50))
    with pytest.raises(fm.InputError, match=r"weights.* sum to 1"):
        fm.FuzzyMeasure.from_json(json.dumps(json.loads(mu.to_json()) | {"weights": [1] * 50}))


@pytest.mark.parametrize("exponent", [-30.0, -1.0, 0.0, 4.0])
def test_the_closed_forms_of_a_lambda_measure_match_its_table(exponent):
    storage = LambdaMeasure(np.array([0.1, 0.0, 0.2, 0.3, 0.4]), np.array([exponent]))
    mu = fm.FuzzyMeasure._from_storage(tuple(range(5)), storage)
    table = fm.FuzzyMeasure.from_values(storage.values, order="binary")
    for method in ("shapley_values", "banzhaf_values", "interaction_matrix", "orness", "veto"):
        ours, theirs = (np.asarray(getattr(each, method)()) for each in (mu, table))
        assert ours == pytest.approx(theirs, abs=1e-12)
    for method in ("value", "mobius", "interaction"):
        assert getattr(mu, method)([0, 2, 4]) == pytest.approx(getattr(table, method)([0, 2, 4]))


@pytest.fixture(scope="module")
def grid():
    """Some λ-measures on 3 criteria, spread over the whole family."""
    shares = [(a, b, 8 - a - b) for a, b in product(range(1, 7), repeat=2) if a + b < 8]
    lambdas = np.expm1(np.linspace(-3, 3, 9))
    return [fm.FuzzyMeasure.from_sugeno_lambda(s, lambda_=lam) for s in shares for lam in lambdas]


def largest_error(mu):
    return cp.max(cp.abs(mu.choquet(X) - Y))


def squared_error(mu):
    return np.mean((mu.choquet(X) - Y) ** 2)


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        (RISK, squared_error),
        (fm.EmpiricalRisk("absolute", X, Y), lambda mu: np.abs(mu.choquet(X) - Y).mean()),
        pytest.param(
            fm.CustomTerm(largest_error),
            lambda mu: np.abs(mu.choquet(X) - Y).max(),
            marks=pytest.mark.slow,
        ),
        (fm.Variance(), lambda mu: mu.variance()),
        (-fm.Entropy(), lambda mu: -mu.entropy()),
        (
            RISK + 0.01 * fm.MobiusPenalty(),
            lambda mu: squared_error(mu) + 0.01 * np.abs(mu.to_mobius(order="binary")).sum(),
        ),
    ],
)
def test_no_lambda_measure_on_a_grid_is_better_under_statements(grid, objective, value):
    stated = {"first": fm.Shapley(0) >= 0.45, "demanding": fm.Orness() <= 0.45}
    problem = fm.Problem(3, objective=objective, constraints=stated)
    solution = problem.solve_family("lambda")
    mu = fm.FuzzyMeasure.from_sugeno_lambda(solution.parameters["densities"])
    assert solution.measure.choquet(X) == pytest.approx(mu.choquet(X))
    assert mu.shapley_values()[0] >= 0.45 - 1e-7
    assert mu.orness() <= 0.45 + 1e-7
    assert solution.objective == pytest.approx(value(mu))
    allowed = [each for each in grid if each.orness() <= 0.45 <= each.shapley_values()[0]]
    assert solution.objective <= min(map(value, allowed))
    bound = solution.objective - solution.report.gap
    assert bound == pytest.approx(problem.solve().objective, rel=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_free_scale_gives_a_local_answer_with_the_convex_bound(family):
    problem = fm.Problem(objective=fm.EmpiricalRisk("logistic", X, LABELS))
    solution = problem.solve_family(family)
    scores = solution.scale * (integral(X, solution.parameters) - solution.threshold)
    loss = np.logaddexp(0, np.where(LABELS, -scores, scores)).mean()
    assert (solution.report.status, solution.objective) == ("local", pytest.approx(loss))
    assert loss - solution.report.gap == pytest.approx(problem.solve().objective, rel=1e-5)
    assert loss < problem.replace(k_additive=1).solve().objective
    with pytest.raises(fm.DegenerateScaleError):
        fm.Problem(objective=fm.EmpiricalRisk("logistic", X, ~LABELS)).solve_family(family)


def test_an_optimum_that_is_proven_only_nearby_is_no_bound():
    flagged = np.column_stack([flag := X[:, 0] > 0.8, X[:, 1:]])
    problem = fm.Problem(objective=fm.EmpiricalRisk("logistic", flagged, LABELS | flag))
    with pytest.warns(fm.FuzzyMeasureWarning, match="do not limit the scale"):
        assert problem.solve().objective > 0.1
    solution = problem.solve_family("lambda")
    assert (solution.report.status, solution.report.gap) == ("local", solution.objective)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"criteria": 3, "k_additive": 1}, "k_additive=1.*Leave it out"),
        ({"criteria": 3, "interactions": [(0, 1)]}, "interactions"),
        ({"criteria": [fm.MeasureVariable(3, 2)]}, "k_additive=2"),
        ({"criteria": 30, "k_additive": 2}, "k_additive=2.*Set k_additive=1"),
    ],
)
def test_a_limit_on_interactions_is_not_dropped_in_silence(arguments, message):
    with pytest.warns(fm.FuzzyMeasureWarning, match=f"ignores {message}"):
        fm.Problem(**arguments).solve_family("lambda")


def test_a_symmetric_wowa_is_proven_to_be_the_best_owa():
    problem = fm.Problem(objective=RISK, constraints=[fm.Symmetric()])
    solution = problem.solve_family("wowa")
    assert solution.report.status == "optimal"
    assert solution.objective == pytest.approx(problem.solve().objective, rel=1e-5)


@pytest.mark.slow
def test_a_term_that_is_flat_at_the_mean_proves_nothing():
    problem = fm.Problem(13, objective=-fm.Mobius(range(8)))
    assert problem.solve_family("lambda").objective < -0.99


def test_a_dual_is_the_rate_at_which_the_objective_falls():
    tight, loose = (
        fm.Problem(objective=RISK, constraints={"a": fm.Value(0) == end}).solve_family("lambda")
        for end in (0.5, 0.499)
    )
    assert tight.duals == {"a": pytest.approx((tight.objective - loose.objective) / 1e-3, rel=0.02)}


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_a_ranking_is_met_by_at_least_the_planted_margin(family):
    rows, y, _ = planted(family, 5, 1, rows=12)
    stated = fm.ranking_constraints(rows, ranking := np.argsort(-y), margin=fm.Margin())
    solution = fm.Problem(objective=-fm.Margin(), constraints=stated).solve_family(family)
    leads = -np.diff(integral(rows, solution.parameters)[ranking])
    assert leads.min() == pytest.approx(-solution.objective, abs=1e-6)
    assert leads.min() >= np.diff(np.sort(y)).min()


def test_a_declared_measure_works_beside_a_linear_variable():
    rows, y, truth = planted("lambda", 4, 2, rows=50)
    mu, slope, z = fm.MeasureVariable(4), fm.LinearVariable(["z"]), np.linspace(0, 1, 50)
    risk = fm.EmpiricalRisk("squared", mu.scores(rows) + slope.scores(z), y + 2 * z)
    solution = fm.Problem(objective=risk).solve_family("lambda")
    assert solution[slope]["z"] == pytest.approx(2)
    assert solution[mu].choquet(rows) == pytest.approx(integral(rows, truth), abs=1e-6)


def test_conflicts_are_named_and_say_whether_they_are_proven():
    stated = {"a": fm.Interaction(0, 1) >= 0.1, "b": fm.Interaction(1, 2) <= -0.1}
    with pytest.raises(fm.InfeasibleError, match=r"No λ-measure was found.*local") as caught:
        fm.Problem(3, constraints=stated | {"c": fm.Orness() <= 0.99}).solve_family("lambda")
    assert caught.value.conflict == ["a", "b"]
    with pytest.raises(fm.InfeasibleError, match="No measure meets"):
        fm.Problem(3, constraints=[fm.Shapley(i) >= 0.6 for i in (0, 1)]).solve_family("wowa")


def test_a_time_limit_returns_a_member_of_the_family():
    with pytest.warns(fm.FuzzyMeasureWarning, match="time limit"):
        solution = fm.Problem(objective=RISK).solve_family("wowa", time_limit=1e-9)
    assert solution.report.status == "time_limit"
    assert solution.objective == pytest.approx(np.mean((integral(X, solution.parameters) - Y) ** 2))


@pytest.mark.parametrize(
    ("arguments", "family", "error", "message"),
    [
        ({"criteria": 3}, "owa", fm.InputError, "family"),
        ({"criteria": 3, "monotone": False}, "wowa", fm.InputError, "monotone=False"),
        ({"constraints": {"fit": RISK <= 1}}, "wowa", fm.InputError, 'linear constraints.*"fit"'),
        ({"criteria": [fm.MeasureVariable(2) for _ in "ab"]}, "wowa", fm.InputError, "one measure"),
        ({"criteria": 50}, "lambda", fm.SizeLimitError, "k_additive=1 and call .*solve_family"),
        ({"criteria": 101, "k_additive": 1}, "lambda", fm.SizeLimitError, "100 criteria"),
        (
            {"criteria": 30, "k_additive": 1, "objective": fm.Shapley(0)},
            "wowa",
            fm.SizeLimitError,
            "14 criteria",
        ),
    ],
)
def test_bad_input_is_named(arguments, family, error, message):
    with pytest.raises(error, match=message):
        fm.Problem(**arguments).solve_family(family)
