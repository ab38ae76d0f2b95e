"""Rank acceptability, extreme ranks, minimax regret and strict preferences."""

import itertools
import pickle
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fuzzymeasure as fm
from fuzzymeasure._analysis import extreme_ranks
from fuzzymeasure._solvers import conflict_search, tableau
from fuzzymeasure._solvers.linear import LinearProgram
from tests.analysis.plain import Case

CASES = [
    Case(0),
    Case(1, k=None),
    Case(2, k=3),
    Case(3, k=1),
    Case(4, whole=True),
    Case(5, count=3, k=None, whole=True),
]
ANALYSES = [
    partial(fm.rank_acceptability, n_samples=10),
    fm.extreme_ranks,
    fm.minimax_regret,
    partial(fm.preference_relations, strict=True),
]
CARS = pd.DataFrame([[1, 0], [0, 1], [0.3, 0.3], [0.3, 0.3]], list("abcd"), ["price", "comfort"])


def test_the_shares_of_two_criteria_are_lengths_of_intervals():
    ranks = fm.rank_acceptability(fm.Problem(CARS.columns, k_additive=1), CARS)
    # With the weight w on price, a scores w, b scores 1 − w, and the twins 0.3.
    expected = [[0.5, 0.2, 0, 0.3]] * 2 + [[0, 0.6, 0.4, 0]] * 2
    assert_allclose(ranks.shares, expected, atol=0.02)
    assert ranks.shares.columns.tolist() == [1, 2, 3, 4]
    assert_allclose(ranks.wins.loc["a"], [0, 0.5, 0.7, 0.7], atol=0.02)
    assert ranks.wins.loc["c", "d"] == 0


def test_the_shares_are_those_of_the_sample_with_the_same_seed():
    case = CASES[0]
    scores = np.array([mu.choquet(case.rows) for mu in case.problem().sample(500, 3)])
    ranks = fm.rank_acceptability(case.problem(), 100 + 20 * case.rows, 500, random_state=3)
    taken = pd.DataFrame(scores).rank(axis=1, method="min", ascending=False)
    assert_allclose(ranks.shares, np.transpose([(taken == r).mean() for r in range(1, 8)]))


@pytest.mark.slow
def test_the_standard_errors_say_how_much_seeds_differ():
    case = Case(0, count=3)
    runs = [
        fm.rank_acceptability(case.problem(), case.rows, 2000, random_state=s) for s in range(12)
    ]
    spread = np.var([run.shares for run in runs], axis=0, ddof=1).sum()
    assert np.mean([(run.standard_errors**2).sum().sum() for run in runs]) == pytest.approx(
        spread, rel=0.4
    )


def without_highs(monkeypatch):
    monkeypatch.setattr(extreme_ranks._Search, "_bound_leads", None)


def by_highs(problem, rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extreme_ranks, "_DENSE_ENTRIES", 0)
        return fm.extreme_ranks(problem, rows)


@pytest.mark.parametrize(
    "case", [*CASES, pytest.param(Case(6, count=5, size=16, ranked=5), marks=pytest.mark.slow)]
)
def test_extreme_ranks_equal_plain_integer_programs(case, monkeypatch):
    other = by_highs(case.problem(), case.rows)
    without_highs(monkeypatch)
    size, table = len(case.rows), fm.extreme_ranks(case.problem(), case.rows)
    assert_array_equal(table, other)
    for a in range(size):
        above = np.delete(case.design - case.design[a], a, axis=0)
        expected = size - case.most_met(-above, 0), 1 + case.most_met(above, 1e-4)
        assert tuple(table.loc[a]) == expected
    assert table.attrs["unsettled"] == []


@pytest.mark.parametrize("ends", [{}, {"low": -0.3, "high": -0.2}])
def test_extreme_ranks_take_equalities_and_unknowns(ends, monkeypatch):
    rows, shift = CASES[0].rows, fm.Unknown("shift", **ends)
    stated = [fm.Shapley(0) == fm.Shapley(1) + shift, fm.Shapley(2) <= -shift]
    problem = fm.Problem(4, k_additive=3, constraints=stated)
    expected = by_highs(problem, rows)
    without_highs(monkeypatch)
    assert_array_equal(fm.extreme_ranks(problem, rows), expected)


@pytest.mark.parametrize("answer", [0, tableau.FEASIBLE, tableau.STALLED])
def test_a_simplex_method_that_errs_changes_no_rank(answer, monkeypatch):
    case, calls = CASES[0], itertools.count(1)
    expected = fm.extreme_ranks(case.problem(), case.rows)

    def erring(*arguments):
        return tableau.dual_simplex(*arguments) if next(calls) % 3 else answer

    monkeypatch.setattr(conflict_search, "dual_simplex", erring)
    assert_array_equal(fm.extreme_ranks(case.problem(), case.rows), expected)


def test_a_search_that_is_cut_short_anywhere_gives_true_bounds(monkeypatch):
    case = Case(6, count=5, size=24, ranked=5)
    exact = fm.extreme_ranks(case.problem(), case.rows)
    without_highs(monkeypatch)
    for nodes in (1, 3):
        ticks = itertools.count(step=1 / (nodes + 0.5))
        monkeypatch.setattr(conflict_search, "monotonic", ticks.__next__)
        compared = extreme_ranks.Alternatives.of(case.problem(), case.rows)
        search = extreme_ranks._Search(case.problem()._extremes(), compared, np.inf)
        method = conflict_search.ConflictSearch(LinearProgram(search._extremes.model)).most_met
        for end, a in np.ndindex(2, 24):
            search._solve(method, end, a, 1.0)
        signed = exact.to_numpy().T * [[-1], [1]]
        assert ((search.reached <= signed) & (signed <= search.bounds)).all()
        assert (search.reached < search.bounds).any()


def test_a_time_limit_gives_bounds_and_says_so():
    case = Case(0, size=12)
    with pytest.warns(fm.FuzzyMeasureWarning, match="time_limit ended"):
        bounds = fm.extreme_ranks(case.problem(), case.rows, time_limit=1e-6)
    exact = fm.extreme_ranks(case.problem(), case.rows, time_limit=600)
    assert (bounds.best <= exact.best).all()
    assert (bounds.worst >= exact.worst).all()
    assert set(exact.index[(bounds != exact).any(axis=1)]) <= set(bounds.attrs["unsettled"])


@pytest.mark.parametrize("case", CASES[1::2])
def test_regrets_equal_plain_linear_programs(case):
    regret = fm.minimax_regret(case.problem(), case.rows)
    expected = np.array([[case.greatest(b - a) for b in case.design] for a in case.design])
    assert_allclose(regret.pairwise, expected, atol=1e-6)
    assert regret.worst[regret.choice] == pytest.approx(expected.max(axis=1).min(), abs=1e-6)
    if regret.question:
        assert expected[regret.question] == pytest.approx(regret.worst.min(), abs=1e-6)
    else:
        assert regret.worst.min() == 0


@pytest.mark.parametrize("case", [Case(0, size=9), Case(2, count=3, k=None, size=8, whole=True)])
def test_what_is_read_later_or_pickled_equals_plain_linear_programs(case):
    expected = np.array([[case.greatest(b - a) for b in case.design] for a in case.design]).round(9)
    worst, regret = expected.max(axis=1), fm.minimax_regret(case.problem(), case.rows)
    choice = np.lexsort([expected.sum(axis=1).round(7), worst])[0]
    assert regret.choice == choice
    assert regret.question == ((choice, expected[choice].argmax()) if worst.min() else None)
    assert regret.at_stake == pytest.approx(worst.min(), abs=1e-6)
    assert_allclose(regret.worst, worst, atol=1e-6)
    twin = pickle.loads(pickle.dumps(regret))
    assert_allclose(twin.pairwise, expected, atol=1e-6)
    assert twin.settled
    assert repr(twin) == repr(regret)


def test_a_time_limit_gives_a_bound_on_the_regret_and_says_so():
    case = CASES[0]
    with pytest.warns(fm.FuzzyMeasureWarning, match="time_limit ended"):
        regret = fm.minimax_regret(case.problem(), case.rows, time_limit=1e-9)
    worst = [max(case.greatest(b - a) for b in case.design) for a in case.design]
    assert not pickle.loads(pickle.dumps(regret)).settled
    assert regret.at_stake >= worst[regret.choice]
    assert_allclose(regret.worst, worst, atol=1e-6)


def test_the_regrets_are_those_of_a_parameter_at_the_time_of_the_call():
    least = cp.Parameter(value=0.8)
    stated = [fm.CustomConstraint(lambda mu: mu.shapley("price") >= least)]
    regret = fm.minimax_regret(fm.Problem(CARS.columns, k_additive=1, constraints=stated), CARS[:3])
    least.value = 0.0
    assert regret.pairwise.loc["c", "b"] == pytest.approx(-0.1, abs=1e-5)


@pytest.mark.parametrize("case", CASES[::2])
def test_questions_never_repeat_and_end_at_the_true_best(case):
    problem, asked = fm.Problem(case.count, k_additive=case.k), []
    while (regret := fm.minimax_regret(problem, case.rows)).question:
        assert set(regret.question) not in asked
        asked.append(set(regret.question))
        answer = sorted(regret.question, key=lambda a: -case.scores[a])
        stated = problem.constraints | fm.ranking_constraints(case.rows, answer)
        problem = problem.replace(constraints=stated)
    assert case.scores[regret.choice] == pytest.approx(case.scores.max())


@pytest.mark.parametrize("case", CASES[::2])
def test_strict_preferences_equal_the_programs_of_robust_ordinal_regression(case):
    problem, everyone = case.problem(margin=fm.Margin()), range(len(case.rows))
    margins = np.array([[case.largest_margin(a, b) for b in everyone] for a in everyone])
    if margins[0, 0] < 1e-7:
        with pytest.raises(fm.InfeasibleError):
            fm.preference_relations(problem, case.rows, strict=True)
        return
    strict = fm.preference_relations(problem, case.rows, strict=True)
    assert_array_equal(strict.possible, margins > 1e-7)
    assert_array_equal(strict.necessary, fm.preference_relations(problem, case.rows).necessary)
    assert not strict.possible.to_numpy()[case.ranking[1:], case.ranking[:-1]].any()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_strictness_does_not_depend_on_the_unit(unit):
    def possible(rows):
        stated = fm.ranking_constraints(rows, CASES[0].ranking, margin=fm.Margin())
        problem = fm.Problem(4, k_additive=2, constraints=stated)
        return fm.preference_relations(problem, rows, strict=True).possible

    assert_array_equal(possible(unit * CASES[0].rows), possible(CASES[0].rows))


def test_without_a_margin_strictness_changes_nothing():
    problem, rows = CASES[0].problem(), CASES[0].rows
    strict = fm.preference_relations(problem, rows, strict=True)
    assert_array_equal(strict.possible, fm.preference_relations(problem, rows).possible)


def test_a_cycle_of_strict_preferences_is_a_conflict():
    stated = fm.ranking_constraints(CARS, list("abc"), margin=fm.Margin())
    stated |= fm.ranking_constraints(CARS, list("ba"), margin=fm.Margin())
    with pytest.raises(fm.InfeasibleError, match="only as ties") as raised:
        fm.preference_relations(fm.Problem(CARS.columns, constraints=stated), CARS, strict=True)
    assert raised.value.conflict == ["a > b", "b > a"]


@pytest.mark.slow
@settings(max_examples=4)
@given(st.integers(0, 999), st.sampled_from([1, 2, None]), st.booleans())
def test_a_sample_obeys_the_extreme_ranks_and_the_necessary_preferences(seed, k, whole):
    case = Case(seed, count=3, k=k, size=6, whole=whole)
    ranks = fm.rank_acceptability(case.problem(), case.rows, 400)
    table, places = fm.extreme_ranks(case.problem(), case.rows), np.arange(1, 7)
    inside = (table[["best"]].to_numpy() <= places) & (places <= table[["worst"]].to_numpy())
    assert not ranks.shares.to_numpy()[~inside].any()
    assert_allclose(ranks.shares.sum(axis=1), 1)
    necessary = fm.preference_relations(case.problem(), case.rows).necessary.to_numpy()
    assert not ranks.wins.to_numpy().T[necessary].any()


@pytest.mark.parametrize("analysis", [*ANALYSES, lambda problem, _: problem.sample(1)])
def test_contradictory_statements_are_named(analysis):
    stated = {"idle": fm.Orness() <= 1, "much": fm.Shapley(0) >= 0.7, "more": fm.Shapley(1) >= 0.6}
    with pytest.raises(fm.InfeasibleError) as raised:
        analysis(fm.Problem(2, constraints=stated), np.eye(2))
    assert raised.value.conflict == ["much", "more"]


@pytest.mark.parametrize("analysis", ANALYSES[:3])
def test_too_many_alternatives_are_refused(analysis):
    with pytest.raises(fm.SizeLimitError, match="5,000"):
        analysis(fm.Problem(2), np.zeros((5000, 2)))


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("rows", [CARS, CARS[:1]])
def test_progress_is_shown_only_when_asked(analysis, rows, capsys):
    analysis(fm.Problem(CARS.columns), rows)
    assert not capsys.readouterr().err
    analysis(fm.Problem(CARS.columns), rows, verbose=True)
    assert capsys.readouterr().err


def test_the_regret_takes_any_convex_constraint():
    problem = fm.Problem(CARS.columns, k_additive=1, constraints=[fm.Variance() <= 0.01])
    low, high = problem.range(fm.Shapley("price"))
    assert fm.minimax_regret(problem, CARS).pairwise.loc["b", "a"] == pytest.approx(
        high - low, 1e-4
    )
    with pytest.raises(fm.InputError, match="only linear"):
        fm.extreme_ranks(problem, CARS)


@pytest.mark.parametrize("unit", [1e4, 1e7])
def test_one_margin_may_serve_scores_in_euros_and_importances(unit):
    case = CASES[0]
    stated = fm.ranking_constraints(unit * case.rows, case.ranking, margin=fm.Margin())
    stated["some"] = fm.Shapley(0) >= fm.Margin()
    problem = fm.Problem(4, k_additive=2, constraints=stated)
    possible = fm.preference_relations(problem, unit * case.rows, strict=True).possible
    assert not possible.to_numpy()[case.ranking[1:], case.ranking[:-1]].any()


def test_a_large_offset_breaks_no_tie():
    def table(rows):
        problem = fm.Problem(3, k_additive=2, constraints=fm.ranking_constraints(rows, [0, 1, 2]))
        return fm.extreme_ranks(problem, rows)

    rows = np.random.default_rng(0).random((6, 3))
    assert_array_equal(table(rows + 1e9), table(rows))


@pytest.mark.filterwarnings("ignore:time_limit ended")
@pytest.mark.parametrize("seconds", [0.003, 0.01, 0.03, 0.1])
def test_a_time_limit_may_fall_anywhere(seconds):
    case = Case(0, count=6, size=14)
    table = fm.extreme_ranks(case.problem(), case.rows, time_limit=seconds)
    ranks = pd.Series(case.scores).rank(ascending=False)
    assert ((table.best <= ranks) & (ranks <= table.worst)).all()
