"""The posterior against importance sampling, and the next question against its definition."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_expit, log_softmax, softmax

import fuzzymeasure as fm
from fuzzymeasure._walk import sampler
from tests.analysis import plain
from tests.analysis.test_sampling import all_measures

SETS = plain.subsets(3, 2)
X = np.random.default_rng(0).random((12, 3))
X = (X - X.min()) / np.ptp(X)
SCORES = X @ [0.7, 0.2, 0.1]
ORDER = np.argsort(-SCORES)
BETTER, WORSE, COUNTS = ORDER[[0, 1, 2, 3, 4, 8]], ORDER[[5, 7, 9, 6, 11, 4]], [1, 3, 1, 2.5, 1, 1]
PAIRS = fm.PairwiseRisk("logistic", X[BETTER], X[WORSE], COUNTS)
SITUATIONS = np.repeat([0, 1, 2, 3], [2, 3, 3, 4])
CHOSEN = np.array([0, 2, 1, 0, 0, 3, 1, 0, 0, 0, 1, 0])
LABELS = (np.median(SCORES) < SCORES) ^ (np.arange(12) == 0)


def problem_of(objective, **options):
    return fm.Problem(3, k_additive=2, objective=objective, **options)


class Prior:
    """Independent draws from the stated prior, by rejection and without the package."""

    def __init__(self, scale=None):
        self.rng, self.mobius = np.random.default_rng(1), all_measures(tuple(SETS), 3)
        self.integrals = self.mobius @ plain.minima(X, SETS).T
        self.scales = scale or self.rng.lognormal(np.log(10), 1, (len(self.mobius), 1))
        self.scores = self.scales * self.integrals

    def of_pairs(self):
        return log_expit(self.scores[:, BETTER] - self.scores[:, WORSE]) @ COUNTS

    def of_choices(self):
        each = [log_softmax(self.scores[:, s == SITUATIONS], axis=1) for s in range(4)]
        return np.hstack(each) @ CHOSEN

    def of_labels(self, low, high, offset=0.0):
        """Integrate over the threshold on a grid."""
        margins = (self.scores - self.scales * b + offset for b in np.linspace(low, high, 101))
        each = [log_expit(own * (2 * LABELS - 1)).sum(axis=1) for own in margins]
        return np.logaddexp.reduce(each)

    def assert_gives(self, log_likelihood, problem):
        """Compare the first two moments, within 4.5 standard errors of both samples."""
        measures = problem.posterior(3000)
        ours, weights = plain.coefficients(measures, SETS), softmax(log_likelihood)
        ours, theirs = (np.hstack([m, m**2]) for m in (ours, self.mobius))
        error = ours.std(axis=0) * np.sqrt(2 / len(ours) + weights @ weights)
        assert np.abs((ours.mean(axis=0) - weights @ theirs) / error).max() < 4.5
        assert np.abs((ours.mean(axis=0) - theirs.mean(axis=0)) / error).max() > 10


@pytest.mark.parametrize("scale", [None, 25.0])
def test_comparisons_agree_with_importance_sampling(scale):
    prior = Prior(scale)
    prior.assert_gives(prior.of_pairs(), problem_of(PAIRS, scale=scale or "free"))


def test_the_prior_of_the_scale_follows_the_unit_of_the_table():
    prior, rows = Prior(), 1000 + 500 * X
    risk = fm.PairwiseRisk("logistic", rows[BETTER], rows[WORSE], COUNTS)
    prior.scores /= np.ptp(X[[*BETTER, *WORSE]])
    prior.assert_gives(prior.of_pairs(), problem_of(risk))


def test_counted_choices_and_comparisons_multiply_their_likelihoods():
    prior, choices = Prior(), fm.ChoiceRisk(X, CHOSEN, SITUATIONS)
    prior.assert_gives(prior.of_choices() + prior.of_pairs(), problem_of(choices + PAIRS))


def test_a_ranking_is_a_series_of_choices():
    prior, ranked = Prior(), ORDER[::2]
    risk = fm.ChoiceRisk.from_ranks(X[ranked], np.arange(1, 7), np.zeros(6))
    scores = prior.scores[:, ranked] / np.ptp(X[ranked])
    each = [log_softmax(scores[:, i:], axis=1)[:, 0] for i in range(5)]
    prior.assert_gives(sum(each), problem_of(risk))


@pytest.mark.slow
@pytest.mark.parametrize("bounds", [None, (0.55, 0.9)])
def test_labels_agree_with_integration_over_the_threshold(bounds):
    prior, offset = Prior(), np.linspace(-1, 2, 12)
    risk = fm.EmpiricalRisk("logistic", X, LABELS, offset=offset)
    problem = problem_of(risk, threshold_bounds=bounds)
    prior.assert_gives(prior.of_labels(*bounds or (-1, 2), offset), problem)


def test_many_balanced_labels_narrow_the_threshold_without_stopping_the_walk():
    rows = np.random.default_rng(0).random((200, 3))
    scores = rows @ [0.7, 0.2, 0.1]
    measures = problem_of(fm.EmpiricalRisk("logistic", rows, scores > np.median(scores))).posterior(
        50
    )
    assert_allclose(plain.coefficients(measures, SETS).mean(0), [0.7, 0.2, 0.1, 0, 0, 0], atol=0.06)


def test_constraints_cut_the_prior_of_the_measure_and_of_the_scale():
    prior, mu = Prior(), fm.MeasureVariable(3, k_additive=2, scale="free")
    risk = fm.PairwiseRisk("logistic", mu.scores(X[BETTER]), mu.scores(X[WORSE]), COUNTS)
    problem = fm.Problem(objective=risk, constraints=[fm.Mobius([0, 1], of=mu) >= 0, mu.scale <= 6])
    allowed = (prior.mobius[:, 3] >= 0) & (prior.scales[:, 0] <= 6)
    prior.assert_gives(np.where(allowed, prior.of_pairs(), -np.inf), problem)


@pytest.mark.parametrize("k", [2, pytest.param(None, marks=pytest.mark.slow)])
def test_200_answers_on_six_criteria_leave_1000_effective_draws(k):
    rng, truth = np.random.default_rng(0), fm.FuzzyMeasure.random(6, k_additive=k, random_state=0)
    a, b = rng.random((2, 200, 6))
    wins = ((truth.choquet(a) > truth.choquet(b)) ^ (rng.random(200) < 0.1))[:, np.newaxis]
    risk = fm.PairwiseRisk("logistic", np.where(wins, a, b), np.where(wins, b, a))
    measures = fm.Problem(6, k_additive=k, objective=risk).posterior(2000)
    values = np.array([mu.to_values(order="binary")[1:-1] for mu in measures])
    of_chains = values.reshape(5, 400, -1).mean(axis=0)
    assert (400 * values.var(axis=0) / of_chains.var(axis=0)).min() > 1000
    errors = values.mean(axis=0) - truth.to_values(order="binary")[1:-1]
    assert np.abs(errors / values.std(axis=0)).max() < 4


def test_a_walk_that_does_not_settle_warns(monkeypatch):
    monkeypatch.setattr(sampler, "_MOST_PHASES", 1)
    with pytest.warns(UserWarning, match="cannot be trusted to follow the posterior"):
        fm.Problem(3, objective=PAIRS).posterior(10)


def test_a_pickled_problem_gives_the_same_draws():
    problem = fm.Problem(3, k_additive=1, objective=PAIRS)
    assert pickle.loads(pickle.dumps(problem)).posterior(5, 1) == problem.posterior(5, 1)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (None, "needs answers"),
        (PAIRS + fm.MobiusPenalty(1), "would ignore the objective's MobiusPenalty"),
        (fm.PairwiseRisk("hinge", X[:2], X[2:4]), "probability of each answer"),
        (PAIRS + 7 * fm.ChoiceRisk(X, CHOSEN, SITUATIONS), "unequal factors"),
        (fm.PairwiseRisk("logistic", X[:1], X[1:2], [1e9]), "total weight"),
    ],
)
def test_an_objective_that_is_no_likelihood_is_refused(objective, message):
    with pytest.raises((fm.InputError, fm.SizeLimitError), match=message):
        fm.Problem(3, objective=objective).posterior(10)


def test_the_rows_that_stand_in_for_a_dask_array_are_not_taken_for_all():
    rows, labels = map(pytest.importorskip("dask.array").from_array, (X, LABELS))
    with pytest.raises(fm.InputError, match="from rows in memory"):
        problem_of(fm.EmpiricalRisk("logistic", rows, labels)).posterior(10)


def test_a_list_of_measures_gives_what_its_problem_does():
    case = plain.Case(0)
    direct = fm.rank_acceptability(case.problem(), case.rows, 900, random_state=2)
    listed = fm.rank_acceptability(case.problem().sample(900, 2), case.rows)
    for table in ("shares", "wins", "standard_errors"):
        assert_allclose(getattr(listed, table), getattr(direct, table))
    assert (listed.n_samples, listed.question) == (900, direct.question)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("error", [0, 0.1])
def test_no_question_has_a_higher_value_of_information(seed, error):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet(np.ones(4), 8)
    measures = [fm.FuzzyMeasure.random(4, k_additive=2, random_state=rng) for _ in range(30)]
    scores = np.array([mu.choquet(rows) for mu in measures])

    def value(a, b):
        says_a = np.where(scores[:, a] > scores[:, b], 1 - error, error)
        return (says_a @ scores).max() + ((1 - says_a) @ scores).max()

    first, second = fm.rank_acceptability(measures, rows).question
    assert value(first, second) == pytest.approx(max(value(*p) for p in combinations(range(8), 2)))
    assert scores[:, first].mean() >= scores[:, second].mean()


def test_measures_are_matched_by_name_and_a_certain_choice_needs_no_question():
    cars = pd.DataFrame({"b": [0, 1, 1], "a": [1, 0, 0]}, ["x", "y", "twin"])
    likes_a = fm.FuzzyMeasure.from_mobius({"a": 0.9, "b": 0.1})
    likes_b = fm.FuzzyMeasure.from_mobius({"b": 0.8, "a": 0.2})
    ranks = fm.rank_acceptability([likes_a, likes_b], cars)
    assert ranks.shares[1].tolist() == [0.5, 0.5, 0.5]
    assert pickle.loads(pickle.dumps(ranks)).question == ("x", "y")
    assert fm.rank_acceptability([likes_b, likes_b], cars).question is None


ONE = fm.FuzzyMeasure.random(3, random_state=0)


@pytest.mark.parametrize(
    ("measures", "options", "message"),
    [
        ([], {}, "list of measures.*got none"),
        (ONE, {}, "list of measures.*got FuzzyMeasure"),
        ([ONE, 0.5], {}, "item 1 is of the type float"),
        ([ONE, fm.FuzzyMeasure.random(2, random_state=0)], {}, "same criteria"),
        ([ONE], {"n_samples": 50}, "n_samples is 50"),
    ],
)
def test_a_bad_list_of_measures_is_named(measures, options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.rank_acceptability(measures, X, **options)


def test_alternatives_may_be_named_by_several_levels():
    cars = pd.DataFrame(np.eye(2), pd.MultiIndex.from_tuples([("x", 1), ("x", 2)]), ["a", "b"])
    assert {*fm.rank_acceptability(fm.Problem(["a", "b"]), cars, 50).question} == {*cars.index}
