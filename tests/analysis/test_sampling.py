"""Uniform measures, against rejection sampling and known distributions."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fuzzymeasure as fm
from fuzzymeasure._walk import billiard, sampler
from tests.analysis import plain

S = fm.Shapley


def shapley_values(problem, count=2000, seed=0):
    return np.array(
        [measure.shapley_values().to_numpy() for measure in problem.sample(count, seed)]
    )


def assert_alike(ours, theirs):
    """Successive draws of a chain correlate a little, so the test's level is far out."""
    assert min(stats.ks_2samp(a, b).pvalue for a, b in zip(ours.T, theirs.T, strict=True)) > 1e-5


@cache
def all_measures(sets, count):
    """Draw all coefficients but the first from a box that holds every measure."""
    rng, sizes = np.random.default_rng(0), np.array([len(s) for s in sets[1:]])
    drawn = rng.uniform(1 - np.minimum(sizes, 3), 1, (1_500_000, len(sizes)))
    drawn = np.column_stack([1 - drawn.sum(axis=1), drawn])
    for gain in plain.gains(count, sets):
        drawn = drawn[drawn @ gain >= 0]
    return drawn


def by_rejection(sets, count, keep=lambda drawn: True):
    drawn = all_measures(tuple(sets), count)
    drawn = drawn[np.broadcast_to(keep(drawn), len(drawn))]
    assert len(drawn) > 1000
    return drawn


@pytest.mark.parametrize("k", [1, 2, None])
def test_three_criteria_agree_with_rejection_sampling(k):
    sets, (a, b) = plain.subsets(3, k), ([0.9, 0.2, 0.5], [0.3, 0.7, 0.6])
    lead = np.subtract(*plain.minima([a, b], sets))
    problem = fm.Problem(3, k_additive=k, constraints=[fm.Choquet(a) >= fm.Choquet(b)])
    ours = plain.coefficients(problem.sample(3000), sets)
    assert_alike(ours, by_rejection(sets, 3, lambda drawn: drawn @ lead >= 0))


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [[(0, 1), (1, 3)], [(0, 1, 2)]])
def test_chosen_interactions_agree_with_rejection_sampling(chosen):
    count = 1 + max(map(max, chosen))
    sets = [s for s in plain.subsets(count, 3) if len(s) == 1 or any({*s} <= {*c} for c in chosen)]
    ours = plain.coefficients(fm.Problem(count, interactions=chosen).sample(3000), sets)
    assert_alike(ours, by_rejection(sets, count))


def test_weights_have_the_moments_of_the_simplex():
    weights = shapley_values(fm.Problem(12, k_additive=1), 4000)
    assert_allclose(weights.mean(axis=0), 1 / 12, atol=0.007)
    assert weights.var(axis=0).mean() == pytest.approx(11 / (144 * 13), rel=0.05)


def test_ranked_weights_have_the_rank_order_centroid():
    problem = fm.Problem(6, k_additive=1, constraints=[S(i) >= S(i + 1) for i in range(5)])
    centroid = np.cumsum(1 / np.arange(6, 0, -1))[::-1] / 6
    assert_allclose(shapley_values(problem).mean(axis=0), centroid, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("belief", [False, True])
def test_the_pairs_of_many_criteria_follow_the_simplex_of_their_sizes(belief):
    # For given signs of the pairs, their sizes and the least gains are uniform on a simplex.
    problem = fm.Problem(10, k_additive=2, constraints=[fm.NonnegativeMobius()] * belief)
    pairs = np.array([mu.interaction_matrix().to_numpy()[0, 1:] for mu in problem.sample(1500)])
    assert stats.kstest(np.abs(pairs[:, 0]), stats.beta(1, 54).cdf).pvalue > 1e-5
    assert np.abs(pairs).mean() == pytest.approx(1 / 55, rel=0.04)
    assert (pairs > 0).mean() == pytest.approx(1 if belief else 0.5, abs=0.03)


@pytest.mark.parametrize(
    "flat",
    [
        [S(0) == S(1)],
        [S(0) >= S(1), S(1) >= S(0)],
        [(S(0) - S(1)).between(0, 1e-6)],
        [S(0) == fm.Unknown("both"), S(1) == fm.Unknown("both")],
    ],
)
def test_a_flat_or_thin_polytope_is_uniform_on_its_hull(flat):
    weights = shapley_values(fm.Problem(4, k_additive=1, constraints=flat))
    assert_allclose(weights[:, 0], weights[:, 1], atol=1.001e-6)
    merged = np.column_stack([2 * weights[:, 0], weights[:, 2:]])
    assert_alike(merged, np.random.default_rng(0).dirichlet(np.ones(3), 5000))


def test_a_thin_polytope_is_uniform_across_too():
    problem = fm.Problem(4, k_additive=2, constraints=[(S(0) - S(1)).between(0, 1e-6)])
    weights = shapley_values(problem, 1000)
    assert stats.kstest(1e6 * (weights[:, 0] - weights[:, 1]), "uniform").pvalue > 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("k", [2, 3, None])
def test_a_criterion_without_importance_leaves_the_measures_of_the_others(k):
    measures = fm.Problem(4, k_additive=k, constraints=[S(3) <= 0]).sample(1500)
    sets = plain.subsets(3, min(k or 3, 3))
    assert_alike(plain.coefficients(measures, sets), by_rejection(sets, 3))
    drawn = plain.coefficients(measures[:50], plain.subsets(4, None))
    assert (drawn @ plain.gains(4, plain.subsets(4, None)).T).min() >= -1e-15


def test_one_point_is_drawn_again_and_again():
    problem = fm.Problem(2, k_additive=1, constraints=[S(0) >= 0.3, S(1) >= 0.7])
    assert_allclose(shapley_values(problem, 3), [[0.3, 0.7]] * 3)
    assert_allclose(shapley_values(fm.Problem(1), 2), 1)


@pytest.mark.parametrize(
    "stated",
    [
        [S(0) >= S(1) + fm.Margin()],
        [S(0) >= fm.Unknown("limit"), S(1) <= fm.Unknown("limit")],
        [S(0) >= S(1) + fm.Unknown("lead", low=0), fm.Unknown("idle") >= S(2)],
    ],
)
def test_a_measure_counts_once_however_much_room_it_leaves_the_unknowns(stated):
    expected = np.random.default_rng(0).dirichlet(np.ones(3), 9000)
    ours = shapley_values(fm.Problem(3, k_additive=1, constraints=stated))
    assert_alike(ours, expected[expected[:, 0] >= expected[:, 1]])


@pytest.mark.slow
def test_a_long_ranking_is_sampled_all_over():
    case = plain.Case(0, count=5, size=13, ranked=13)
    drawn = plain.coefficients(case.problem().sample(800), case.sets)
    assert (drawn @ case.walls.T).min() >= -1e-12
    assert_allclose(drawn.sum(axis=1), 1)
    other = plain.coefficients(case.problem(margin=fm.Margin()).sample(800, 1), case.sets)
    assert_alike(drawn, other)


def test_a_seed_gives_the_same_sample_whatever_was_asked_before():
    problem = plain.Case(0).problem()
    first = problem.sample(5, random_state=7)
    problem.range(S(1))
    assert problem.sample(5, random_state=7) == first != problem.sample(5, random_state=8)


def test_a_walk_that_does_not_mix_warns(monkeypatch):
    monkeypatch.setattr(billiard, "_TIMES", (0.001, 0.003))
    monkeypatch.setattr(sampler, "_MOST_PHASES", 3)
    with pytest.warns(fm.FuzzyMeasureWarning, match="cannot be trusted"):
        fm.Problem(4, k_additive=2).sample(100)


@pytest.mark.parametrize("steps", [6, 40])
def test_chains_that_stick_or_drift_are_doubted(steps):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((steps, sampler.CHAINS, 3))
    assert not sampler._doubt(noise)
    assert "hardly mix" in sampler._doubt(noise[:1] + 0.1 * noise)
    assert "drifting" in sampler._doubt(noise + np.linspace(-0.4, 0.4, steps)[:, None, None])


def test_set_functions_are_sampled_only_where_they_are_bounded():
    with pytest.raises(fm.InputError, match="unbounded"):
        fm.Problem(2, k_additive=1, monotone=False).sample(1)
    problem = fm.Problem(2, k_additive=1, monotone=False, constraints=[S(0).between(-1, 3)])
    assert stats.kstest(shapley_values(problem, 500)[:, 0], stats.uniform(-1, 4).cdf).pvalue > 1e-5


@pytest.mark.parametrize(
    ("problem", "count", "error", "message"),
    [
        (fm.Problem(3), 0, fm.InputError, "n_samples"),
        (fm.Problem(3), 10**9, fm.SizeLimitError, "n_samples"),
        (fm.Problem(12), 1, fm.SizeLimitError, "4,095"),
        (fm.Problem(3, constraints={"even": fm.Variance() <= 0.1}), 1, fm.InputError, "'even'"),
    ],
)
def test_what_cannot_be_sampled_is_refused(problem, count, error, message):
    with pytest.raises(error, match=message):
        problem.sample(count)


@pytest.mark.parametrize("case", [(1, 8, 2, 10, 10), (0, 5, None, 25, 25)])
def test_the_largest_margin_leaves_something_to_sample(case):
    case = plain.Case(*case)
    largest = case.problem(margin=fm.Margin()).range(fm.Margin())[1]
    drawn = plain.coefficients(case.problem(margin=largest).sample(20), case.sets)
    assert (drawn @ case.stated.T).min() >= largest - 1e-7


@pytest.mark.slow
def test_many_sorted_examples_are_sampled():
    case, limits = plain.Case(0, size=600), [fm.Unknown("low"), fm.Unknown("high")]
    classes = np.digitize(case.scores, np.quantile(case.scores, [1 / 3, 2 / 3]))
    pairs = list(zip(map(fm.Choquet, case.rows), classes, strict=True))
    stated = [score >= limits[c - 1] for score, c in pairs if c > 0]
    stated += [score <= limits[c] for score, c in pairs if c < 2]
    for measure in fm.Problem(4, k_additive=2, constraints=stated).sample(30):
        assert (np.diff(classes[np.argsort(measure.choquet(case.rows))]) >= 0).all()
