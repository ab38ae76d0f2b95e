"""The bootstrap of a problem, against fits to rows that are really repeated, and against theory."""

import pickle
from dataclasses import replace

import cvxpy as cp
import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fuzzymeasure as fm
from fuzzymeasure._analysis.resampling import draws, problems

RNG = np.random.default_rng(0)
NAMES = ["a", "b", "c"]
X = pd.DataFrame(RNG.random((120, 3)), columns=NAMES, index=np.arange(120) + 500)
SCORE = 0.4 * X.a + 0.3 * X.c + 0.3 * X[["a", "b"]].min(axis=1)
Y = SCORE + RNG.normal(0, 0.1, 120)
PERSON, TRIP = np.arange(120) // 15, np.arange(120) // 3
RANKS = (5 * SCORE + RNG.gumbel(size=120)).groupby(TRIP).rank(ascending=False)
RISK = fm.EmpiricalRisk("squared", X, Y)
PROBLEM = fm.Problem(k_additive=2, objective=RISK)
TASTES = fm.MeasureVariable(NAMES, 2, members=range(8), name="tastes")
PULL = 0.01 * fm.MobiusPenalty(2, of=TASTES - TASTES.mean())
PEOPLE = fm.Problem(objective=fm.EmpiricalRisk("squared", TASTES.scores(X, PERSON), Y) + PULL)


@pytest.fixture
def resampled(monkeypatch):
    """Return the intervals if each resample draws the units so many times."""

    def intervals(times, *arguments, **options):
        monkeypatch.setattr(draws, "times_drawn", lambda *_: np.asarray(times))
        return fm.bootstrap(*arguments, n_resamples=2, **options)

    return intervals


def shapley_of(objective, **options):
    measure = fm.Problem(k_additive=2, objective=objective, **options).solve().measure
    return pytest.approx(measure.shapley_values().to_numpy(), abs=1e-4)


def mean_of(y, name="mean", weights=None):
    variable = fm.LinearVariable(["one"], name=name)
    ones = pd.DataFrame({"one": np.ones(len(y))})
    return variable, fm.EmpiricalRisk("squared", variable.scores(ones), y, weights)


def width(table):
    return (table.high - table.low).to_numpy()


BY_POSITION = fm.CustomLoss(lambda s, y: cp.multiply(np.linspace(1, 2, 120), cp.square(s - y)))


@pytest.mark.parametrize(
    "make",
    [
        lambda X, y, w: fm.EmpiricalRisk("squared", X, y, w),
        lambda X, y, w: fm.EmpiricalRisk("logistic", X, y > 0.45, w),
        lambda X, y, w: fm.PairwiseRisk("logistic", X, np.outer(1 - y, np.ones(3)), w),
    ],
)
def test_a_resample_is_the_fit_to_repeated_rows_with_their_weights(resampled, make):
    rng = np.random.default_rng(1)
    given = rng.integers(120, size=150)  # so that equal rows are merged
    rows, y = X.to_numpy()[given], Y.to_numpy()[given]
    weights, times = rng.choice([0, 0.5, 3], 150), rng.poisson(1, 150)
    found = resampled(times, fm.Problem(k_additive=2, objective=make(rows, y, weights))).shapley
    again = np.repeat(np.arange(150), times)
    assert found.low.to_numpy() == shapley_of(make(rows[again], y[again], weights[again]))
    assert found.estimate.to_numpy() == shapley_of(make(rows, y, weights))


def test_a_loss_with_data_by_position_keeps_its_rows(resampled):
    times = np.random.default_rng(1).poisson(1, 120)
    problem = PROBLEM.replace(objective=fm.EmpiricalRisk(BY_POSITION, X, Y))
    plain = fm.EmpiricalRisk("squared", X, Y, times * np.linspace(1, 2, 120))
    assert resampled(times, problem).shapley.low.to_numpy() == shapley_of(plain)


def test_whole_rankings_are_drawn(resampled):
    times = np.random.default_rng(1).poisson(1, 40)
    problem = PROBLEM.replace(objective=fm.ChoiceRisk.from_ranks(X, RANKS, TRIP))
    expected = shapley_of(fm.ChoiceRisk.from_ranks(X, RANKS, TRIP, times[TRIP]))
    assert resampled(times, problem).shapley.low.to_numpy() == expected


def test_the_repeats_that_counts_stand_for_are_drawn():
    brand = fm.LinearVariable(["x"])
    risk = fm.ChoiceRisk(brand.scores([[1], [0]]), [3e8, 1e8], [0, 0])
    problem = pickle.loads(pickle.dumps(fm.Problem(objective=risk)))
    found = fm.bootstrap(problem, brand, n_resamples=60, confidence=0.68).quantities
    assert found.estimate.item() == pytest.approx(np.log(3))
    assert width(found) == pytest.approx(2 * np.sqrt(1 / 3e8 + 1 / 1e8), rel=0.35)


def test_equal_rows_count_one_by_one_and_those_without_weight_not_at_all():
    mean, risk = mean_of(np.repeat([0, 1, 7], [50, 50, 300]), weights=np.arange(400) < 100)
    found = fm.bootstrap(fm.Problem(objective=risk), mean, n_resamples=100, confidence=0.68)
    assert width(found.quantities) == pytest.approx(0.1, rel=0.25)


def test_risks_on_the_same_rows_or_groups_share_their_draws():
    (first, one), (second, other) = mean_of(Y.to_numpy()), mean_of(Y.to_numpy(), "other")
    problem = fm.Problem(objective=one + other)
    for groups in (None, PERSON, {other: PERSON, one: PERSON}):
        found = fm.bootstrap(problem, [first, first - second], groups=groups, n_resamples=5)
        assert list(width(found.quantities) > 1e-4) == [True, False]
    apart = fm.bootstrap(
        problem, first - second, groups={one: PERSON, other: ~PERSON}, n_resamples=5
    )
    assert width(apart.quantities) > 1e-3


def test_risks_of_other_lengths_keep_their_own_numbers_of_rows():
    (few, one), (_, other) = mean_of([0, 1]), mean_of(Y.to_numpy(), "other")
    found = fm.bootstrap(fm.Problem(objective=one + other), few, n_resamples=30).quantities
    assert found.iloc[0].tolist() == pytest.approx([0.5, 0, 1], abs=1e-6)


def test_a_risk_in_a_constraint_is_resampled(resampled):
    times = np.random.default_rng(1).poisson(1, 120)
    problem = fm.Problem(k_additive=2, objective=fm.Shapley("a"), constraints=[RISK <= 0.015])
    again = fm.EmpiricalRisk("squared", X, Y, times) <= 0.015
    expected = shapley_of(fm.Shapley("a"), constraints=[again])
    assert resampled(times, problem).shapley.low.to_numpy() == expected


def test_groups_are_matched_by_label():
    groups = pd.Series(PERSON, X.index)
    first, second = (
        fm.bootstrap(PROBLEM, groups=each, n_resamples=3).shapley
        for each in ([("p", i) for i in PERSON], groups.sample(frac=1, random_state=0))
    )
    assert first.equals(second)


@pytest.mark.parametrize("kind", ["ratings", "ranks", "counts"])
def test_a_member_that_is_drawn_twice_becomes_two(resampled, kind):
    def problem_of(rows, person, trip):
        tastes = fm.MeasureVariable(NAMES, 2, scale="free", members=np.unique(person))
        own = fm.LinearVariable(["z"], members=np.unique(person))
        table = X.assign(z=np.arange(120) % 3 == 0).iloc[rows].reset_index(drop=True)
        scores, ranks = tastes.scores(table, person) + own.scores(table, person), RANKS.values[rows]
        risk = {
            "ratings": lambda: fm.EmpiricalRisk("squared", scores, Y.values[rows]),
            "ranks": lambda: fm.ChoiceRisk.from_ranks(scores, ranks, trip),
            "counts": lambda: fm.ChoiceRisk(scores, 3 - ranks, trip),
        }[kind]()
        pulls = sum(fm.MobiusPenalty(2, of=each - each.mean()) for each in (tastes, own))
        return fm.Problem(objective=risk + 0.01 * pulls), tastes, own

    # Each household has two people, so the number of members changes too.
    times, households = [3, 0, 1, 1], PERSON // 2
    problem, tastes, own = problem_of(np.arange(120), PERSON, TRIP)
    found = resampled(times, problem, [tastes.mean().scale, own.mean()], groups=households)
    rows = np.concatenate([np.flatnonzero(households == i) for i in np.repeat(range(4), times)])
    problem, tastes, own = problem_of(rows, np.arange(150) // 15, np.arange(150) // 3)
    solution = problem.solve()
    expected = [solution.evaluate(tastes.mean().scale), solution[own.mean()].item()]
    assert found.quantities.low.tolist() == pytest.approx(expected, abs=2e-3)
    shapley = solution[tastes.mean()].shapley_values().tolist()
    assert found.shapley.low.tolist() == pytest.approx(shapley, abs=1e-3)


def test_a_member_without_rows_in_a_resample_has_no_value(resampled):
    wanted = [fm.Shapley("a", of=TASTES[0]), TASTES.scores(X[:2], [0, 1]), TASTES[1].scale]
    with pytest.warns(fm.FuzzyMeasureWarning, match="a member without rows"):
        found = resampled(PERSON > 0, PEOPLE, wanted).quantities
    assert list(np.isinf(width(found))) == [True, True, False, False]


def test_quantities_are_labelled_and_estimated_as_the_solution_has_them():
    mu = fm.MeasureVariable(NAMES, 2, scale="free", name="mu")
    extra = fm.LinearVariable(["a", "b"], members=["p", "q"], name="extra")
    scores = mu.scores(X) + extra.scores(X**2, ["p", "q"] * 60) + fm.Unknown("level")
    problem = fm.Problem(objective=fm.EmpiricalRisk("squared", scores, Y))
    solution, lead = problem.solve(), fm.Shapley("a") - fm.Shapley("b")
    wanted = {"lead": lead, "level": fm.Unknown("level"), "new": mu.scores(X[:2]), "x": extra}
    found = fm.bootstrap(problem, quantities=wanted, n_resamples=10)
    expected = np.hstack(
        [*map(solution.evaluate, list(wanted.values())[:3]), *solution[extra].values]
    )
    labels = ["lead", "level", "new[500]", "new[501]", "x[p, a]", "x[p, b]", "x[q, a]", "x[q, b]"]
    assert found.quantities.estimate.to_dict() == pytest.approx(
        dict(zip(labels, expected, strict=True))
    )
    assert (width(found.quantities) > 0).all()
    assert found.interactions.estimate["a", "b"] == pytest.approx(
        solution[mu].interaction(["a", "b"])
    )
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    alone = fm.bootstrap(problem, mu.scale, n_resamples=2).quantities
    assert list(alone.index) == ["mu.scale"]


def test_a_scale_of_zero_widens_only_what_it_leaves_undefined():
    useful, useless = (fm.MeasureVariable(NAMES, 1, scale="free") for _ in range(2))
    scores = useful.scores(X) + useless.scores(X.to_numpy()[::-1] - 0.5)
    y = X.mean(axis=1) - X.to_numpy()[::-1].mean(axis=1)
    problem = fm.Problem(objective=fm.EmpiricalRisk("squared", scores, y))
    wanted = [fm.Shapley("a", of=useless), useless.scale, fm.Shapley("a", of=useful)]
    with pytest.warns(fm.FuzzyMeasureWarning, match="a scale of 0") as caught:
        found = fm.bootstrap(problem, wanted, n_resamples=20)
    assert len(caught) == 1
    assert list(np.isinf(width(found.quantities))) == [True, False, False]
    with pytest.raises(fm.InputError, match="no single measure"):
        found.shapley  # noqa: B018
    with pytest.raises(fm.InputError, match="give quantities"):
        fm.bootstrap(problem)


FEW = fm.EmpiricalRisk("logistic", X[:9], Y[:9].rank().isin([4, 8, 9]))


@pytest.mark.parametrize(
    ("problem", "fault"),
    [
        (PROBLEM.replace(constraints=RISK - 1.001 * PROBLEM.solve().objective <= 0), "be met"),
        (fm.Problem(k_additive=1, objective=FEW), "no finite optimum; 1 with only one class"),
    ],
)
def test_resamples_without_an_answer_widen_the_intervals_with_one_warning(problem, fault):
    with pytest.warns(fm.FuzzyMeasureWarning, match=f"of 12 resamples .*{fault}") as caught:
        found = fm.bootstrap(problem, n_resamples=12).shapley
    assert len(caught) == 1
    assert width(found) == pytest.approx(1)


def test_an_answer_that_is_not_optimal_is_not_used(monkeypatch):
    solution = PROBLEM.solve()
    unproven = replace(solution, report=replace(solution.report, status="inaccurate"))
    monkeypatch.setattr(problems, "solve", lambda *_, **__: unproven)
    with pytest.warns(fm.FuzzyMeasureWarning, match="2 with a solve that is not optimal"):
        assert width(fm.bootstrap(PROBLEM, n_resamples=2).interactions) == pytest.approx(2)


def with_term(term):
    return PROBLEM.replace(objective=RISK + term)


SHARES = PROBLEM.replace(objective=fm.ChoiceRisk(X, 1 / RANKS, TRIP))


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (fm.Problem(NAMES), {}, "no risk"),
        (with_term(fm.CustomTerm(lambda mu: cp.sum(mu.choquet(X)))), {}, "rows inside"),
        (fm.Problem.from_sorting(X, Y > 0.5, margin=0.1), {}, "rows inside"),
        (with_term(fm.EmpiricalRisk("squared", X**2, Y**2)), {}, "equally many rows"),
        (with_term(fm.EmpiricalRisk("squared", X[:9], Y[:9])), {"groups": PERSON}, "risk: labels"),
        (PROBLEM, {"groups": {}}, "no labels for"),
        (PROBLEM, {"groups": PERSON[1:]}, "119 entries for 120 rows"),
        (PROBLEM, {"groups": [None, *PERSON[1:]]}, "missing value at row 0"),
        (PROBLEM, {"groups": 0 * PERSON}, "only one of the groups"),
        (SHARES, {}, "not whole numbers"),
        (SHARES, {"groups": np.arange(120) // 4}, "splits a situation"),
        (PEOPLE, {"groups": PERSON, "quantities": TASTES[0].scale}, "single member"),
        (PEOPLE, {"groups": PERSON, "quantities": TASTES.scores(X, PERSON)}, "single member"),
        (PEOPLE.replace(constraints=fm.Orness(of=TASTES[0]) >= 0), {"groups": PERSON}, "single"),
        (
            fm.Problem(objective=fm.EmpiricalRisk(BY_POSITION, TASTES.scores(X, PERSON), Y)),
            {"groups": PERSON},
            "data by position",
        ),
        (PROBLEM, {"quantities": "a"}, "quantities must hold"),
        (PROBLEM, {"quantities": fm.Shapley("d")}, "'d'"),
        (PROBLEM, {"X": X, "y": Y}, "holds its own data"),
        (PROBLEM, {"X": RISK, "quantities": RISK}, "twice"),
        (fm.ChoquetRegressor(), {"X": X, "y": Y, "quantities": RISK}, "only a Problem"),
        (fm.ChoquetRegressor(), {}, "takes X and y"),
    ],
)
def test_what_cannot_be_resampled_is_refused(problem, options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.bootstrap(problem, **options)


@pytest.mark.slow
def test_rows_on_a_cluster_are_refused():
    rows = pytest.importorskip("dask.array").from_array(X.to_numpy(), chunks=(60, 3))
    with pytest.raises(fm.InputError, match="compute"):
        fm.bootstrap(fm.Problem(objective=fm.EmpiricalRisk("squared", rows, Y.to_numpy())))


@pytest.mark.parametrize("backend", ["threading", pytest.param("loky", marks=pytest.mark.slow)])
def test_workers_do_not_change_the_result(backend):
    options = {"quantities": fm.Orness(of=TASTES.mean()), "groups": PERSON, "n_resamples": 4}
    alone = fm.bootstrap(PEOPLE, **options)
    with joblib.parallel_config(backend):
        shared = fm.bootstrap(PEOPLE, n_jobs=2, **options)
    assert shared.quantities.equals(alone.quantities)
    assert shared.shapley.equals(alone.shapley)


@pytest.mark.slow
def test_the_interval_of_a_mean_over_few_groups_is_about_students():
    means = stats.norm.ppf((np.arange(8) + 0.5) / 8)
    mean, risk = mean_of(means[PERSON])
    found = fm.bootstrap(
        fm.Problem(objective=risk), mean, groups=PERSON, n_resamples=400, confidence=0.9
    )
    students = 2 * stats.t.ppf(0.95, 7) * stats.sem(means)  # plain percentiles give 0.81 of it
    assert width(found.quantities) == pytest.approx(students, rel=0.1)
