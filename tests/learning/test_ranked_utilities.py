"""`learn_utilities`: from raw columns and a ranking to curves and a measure."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau

import fuzzymeasure as fm

DIRECTIONS = {"price": "decreasing", "power": "increasing", "room": "increasing"}
# No weighted sum of any utilities has a > b and d > c, since the pairs differ only in z.
CROSSED = pd.DataFrame([[0, 1, 1], [1, 0, 1], [1, 0, 0], [0, 1, 0]], [*"dcab"], [*"xyz"])


def cars(seed, count=120):
    """Return raw columns, and the scores of someone with bent utilities and one strong pair."""
    rng = np.random.default_rng(seed)
    shares = rng.random((count, 3))
    raw = pd.DataFrame(shares * [-3e4, 150, 2] + [4e4, 50, 1], columns=list(DIRECTIONS))
    price, power, room = (shares ** rng.permutation([0.3, 1, 3])).T
    scores = 0.2 * price + 0.1 * power + 0.2 * room + 0.5 * np.minimum(price, power)
    return raw, pd.Series(scores)


def best_first(scores, count=25):
    return list(scores[:count].sort_values(ascending=False).index)


def learned_scores(raw, ranking, **arguments):
    scaler, problem = fm.learn_utilities(raw, ranking, **arguments)
    return pd.Series(problem.solve().measure.choquet(scaler.transform(raw)), raw.index)


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_the_ranking_is_reproduced_and_carries_over_to_other_rows(seed):
    raw, truth = cars(seed)
    scores = learned_scores(raw, ranking := best_first(truth), directions=DIRECTIONS)
    assert (np.diff(scores[ranking]) < 0).all()
    assert kendalltau(scores[25:], truth[25:]).statistic > 0.75


def test_curves_fit_where_straight_lines_do_not_and_the_problem_is_ready_for_use():
    raw, truth = cars(0)
    before, ranking = raw.copy(), best_first(truth)
    straight = fm.CriteriaScaler("minmax", directions=DIRECTIONS).fit_transform(raw)
    stated = fm.ranking_constraints(straight, ranking, margin=1e-6)
    with pytest.raises(fm.InfeasibleError):
        fm.Problem(k_additive=2, constraints=stated).solve()

    scaler, problem = fm.learn_utilities(raw, ranking, directions=DIRECTIONS)
    assert raw.equals(before)
    assert list(problem.constraints) == list(stated)
    for name, curve in scaler.curves_.items():
        rising = curve.to_numpy()[:: -1 if name == "price" else 1]
        assert (np.diff(rising) > 0).all()
        assert rising[[0, -1]] == pytest.approx([0, 1])
    utilities, solution = scaler.transform(raw), problem.solve()
    leads = -np.diff(solution.measure.choquet(utilities)[ranking])
    assert leads.min() == pytest.approx(-solution.objective, rel=1e-4)
    assert fm.minimax_regret(problem, utilities[:25]).choice == ranking[0]
    for copy in (pickle.loads(pickle.dumps(scaler)), fm.CriteriaScaler.from_json(scaler.to_json())):
        assert np.array_equal(copy.transform(raw), utilities)


def test_units_and_the_form_of_the_ranking_make_no_difference():
    raw, truth = cars(1)
    plain = learned_scores(raw, best_first(truth, 12), directions=DIRECTIONS)
    ranks = truth[:12].rank(ascending=False)
    other = learned_scores(raw[raw.columns[::-1]] * 1000, ranks, directions=DIRECTIONS)
    assert other.to_numpy() == pytest.approx(plain.to_numpy(), abs=0.01)


def test_ties_gaps_ordered_categories_and_unstated_directions():
    raw, truth = cars(2)
    first, second, third, *rest = ranking = best_first(truth, 15)
    raw["trim"] = pd.Categorical(["base", "full"] * 60, ["base", "full"], ordered=True)
    raw.loc[rest[3], "room"] = np.nan
    scores = learned_scores(raw, [first, [second, third], *rest])
    assert scores[second] == pytest.approx(scores[third], abs=1e-6)
    assert (np.delete(np.diff(scores[ranking]), 1) < 0).all()


def test_a_dominated_alternative_that_ranks_higher_is_a_proven_conflict():
    rows = pd.DataFrame([[9, 9], [2, 3], [8, 1], [4, 3], [0, 0]], [*"abcde"])
    with pytest.raises(fm.InfeasibleError, match="'b' is ranked above 'd'") as caught:
        fm.learn_utilities(rows, [*"abcde"], directions="increasing")
    assert caught.value.conflict == ["b > c", "c > d"]
    with pytest.raises(fm.InfeasibleError, match="only for the directions guessed for 0, 1"):
        fm.learn_utilities(rows, [*"abcde"])


def test_a_conflict_that_no_curves_resolve_is_named_and_an_interaction_resolves_it():
    with pytest.raises(fm.InfeasibleError, match="does not prove") as caught:
        fm.learn_utilities(CROSSED, [*"dcab"], directions="increasing", k_additive=1)
    assert caught.value.conflict == ["d > c", "a > b"]
    for k in (2, None):
        scores = learned_scores(CROSSED, [*"dcab"], directions="increasing", k_additive=k)
        assert (np.diff(scores) < 0).all()


@pytest.mark.slow
def test_a_ranking_that_needs_more_than_pairs_is_reproduced():
    rng = np.random.default_rng(4)
    raw = pd.DataFrame(rng.random((40, 4)))
    own = raw.to_numpy() ** np.exp(rng.uniform(-1, 1, 4))
    ranking = np.argsort(-own.reshape(-1, 2, 2).min(axis=2).max(axis=1) - 0.1 * own.mean(axis=1))
    scores = learned_scores(raw, ranking, directions="increasing", k_additive=None)
    assert (np.diff(scores[ranking]) < -1e-3).all()


@pytest.mark.parametrize(
    ("rows", "ranking", "arguments", "error", "message"),
    [
        (CROSSED, ["a", "e"], {}, fm.InputError, "ranking holds 'e'"),
        (CROSSED, [["a", "b"]], {}, fm.InputError, "ties all"),
        (CROSSED, [*"ab"], {"directions": {"w": "increasing"}}, fm.InputError, "directions"),
        (CROSSED, [*"ab"], {"directions": "free"}, fm.InputError, "monotone"),
        (CROSSED.assign(z=[*"uvuv"]), [*"ab"], {}, fm.InputError, "'z'.*unordered"),
        (CROSSED.assign(z=np.inf), [*"ab"], {}, fm.InputError, "alternatives.*'z'.*infinite"),
        (CROSSED, [*"ab"], {"indifference": -1}, fm.InputError, "indifference"),
        (CROSSED, [*"ab"], {"k_additive": 0}, fm.InputError, "k_additive"),
        (np.eye(21), [0, 1], {}, fm.SizeLimitError, "20 criteria"),
        (np.ones((1002, 2)), range(1002), {}, fm.SizeLimitError, "1,000 statements"),
    ],
)
def test_bad_input_is_named(rows, ranking, arguments, error, message):
    with pytest.raises(error, match=message):
        fm.learn_utilities(rows, ranking, **arguments)


def test_a_ranking_of_rows_that_lost_their_names_says_how_to_keep_them():
    flats = pd.DataFrame({"area": [40, 70, 55], "light": [3, 1, 2]}, index=["a", "b", "c"])
    scaler = fm.CriteriaScaler("ecdf")
    with pytest.raises(fm.InputError, match=r"only numbers.*set_output"):
        fm.ranking_constraints(scaler.fit_transform(flats), ["a", "b"])
    named = scaler.set_output(transform="pandas").fit_transform(flats)
    assert list(fm.ranking_constraints(named, ["a", "b"])) == ["a > b"]
    with pytest.raises(fm.InputError, match=r"no alternative\.$"):
        fm.ranking_constraints(named, ["a", "z"])
