"""`ChoiceRisk` against the plain program and the definition, and with all that a problem has."""

import pickle

import numpy as np
import pytest

import fuzzymeasure as fm
from tests.choices.plain import (
    FullSoftmax,
    OwnSoftmax,
    choices,
    mean_loss,
    offers,
    optimum,
    ranks_of,
    rows_of,
    solved,
)
from tests.extending.own import ProjectedGradient

X, CHOSEN, SITUATION = DATA = choices()
RISK = fm.ChoiceRisk(*DATA)
SOLVERS = ["rays", "working_set", "proximal_newton", "clarabel", "scs"]


@pytest.mark.sample(12)
@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
@pytest.mark.parametrize("l1", [0, 1e-3])
@pytest.mark.parametrize("l2", [0, 1e-3])
@pytest.mark.parametrize("scale", [None, 4.0])
@pytest.mark.parametrize("shapley", [0, 0.5])
def test_it_reaches_the_optimum_of_the_plain_program(solver, l1, l2, scale, shapley):
    objective = RISK + l1 * fm.MobiusPenalty(1) + l2 * fm.MobiusPenalty(2)
    constraints = [fm.Shapley(0) >= shapley] if shapley else []
    solution = solved(objective, solver, scale=scale, constraints=constraints)
    assert solution.objective == pytest.approx(optimum(*DATA, 2, l1, l2, scale, shapley), rel=2e-6)
    assert solution.threshold is None


@pytest.mark.parametrize("solver", ["auto", "projected_gradient", "interior_point"])
def test_an_unrestricted_measure(solver):
    solution = solved(RISK + 1e-3 * fm.MobiusPenalty(2), solver, k_additive=None)
    assert solution.objective == pytest.approx(optimum(*DATA, k=4, l2=1e-3), rel=2e-6)
    assert solution.report.gap < 1e-6


def test_its_value_is_the_mean_over_the_situations():
    solution = solved(RISK)
    scores = solution.scale * solution.measure.choquet(X)
    assert solution.objective == pytest.approx(mean_loss(scores, CHOSEN, SITUATION), rel=1e-12)
    others, chosen, situation = choices(seed=1)
    scores = solution.scale * solution.measure.choquet(others)
    held_out = solution.evaluate(fm.ChoiceRisk(others, chosen, situation))
    assert held_out == pytest.approx(mean_loss(scores, chosen, situation), rel=1e-12)


def test_a_choice_between_two_is_a_comparison():
    X, chosen, situation = choices(sizes=[2])
    order = np.lexsort([~chosen, situation])
    pairs = solved(fm.PairwiseRisk("logistic", X[order[::2]], X[order[1::2]]))
    ours = solved(fm.ChoiceRisk(X, chosen, situation))
    assert ours.objective == pytest.approx(pairs.objective, rel=1e-9)
    assert ours.scale == pytest.approx(pairs.scale, rel=1e-4)


@pytest.mark.slow
def test_an_additive_measure_is_the_conditional_logit():
    models = pytest.importorskip("statsmodels.discrete.conditional_models")
    X, chosen, situation = choices(count=200, sizes=[2, 3, 4])
    theirs = models.ConditionalLogit(1 * chosen, X, groups=situation).fit(method="newton", disp=0)
    ours = solved(fm.ChoiceRisk(X, chosen, situation), k_additive=1)
    assert (theirs.params > 0).all()
    assert ours.scale * np.array(ours.measure.shapley_values()) == pytest.approx(
        theirs.params, 1e-3
    )
    assert -200 * ours.objective == pytest.approx(theirs.llf, rel=1e-8)


@pytest.mark.parametrize("loss", ["softmax", OwnSoftmax()])
def test_counts_are_repeated_situations(loss):
    counts = np.random.default_rng(0).poisson(0.4 + 2 * CHOSEN)
    assert 0 in [counts[rows].sum() for rows in rows_of(SITUATION)]
    winners = np.repeat(np.arange(counts.size), counts)
    each = [np.flatnonzero(SITUATION[winner] == SITUATION) for winner in winners]
    rows, labels = np.concatenate(each), np.repeat(np.arange(winners.size), [*map(len, each)])
    repeated = solved(fm.ChoiceRisk(X[rows], rows == winners[labels], labels))
    counted = solved(fm.ChoiceRisk(X, counts, SITUATION, loss=loss))
    assert counted.objective == pytest.approx(repeated.objective, rel=1e-8)


@pytest.mark.parametrize("unranked", [None, np.nan, 3])
def test_a_ranking_is_a_series_of_choices(unranked):
    X, utilities, situation = offers()
    ranks = ranks_of(utilities, situation)
    winners = np.flatnonzero(ranks <= (5 if unranked is None else 2))
    each = [np.flatnonzero((situation == situation[w]) & (ranks >= ranks[w])) for w in winners]
    rows, labels = np.concatenate(each), np.repeat(np.arange(winners.size), [*map(len, each)])
    exploded = solved(fm.ChoiceRisk(X[rows], rows == winners[labels], labels))
    given = ranks if unranked is None else np.where(ranks > 2, unranked, ranks)
    ranked = solved(fm.ChoiceRisk.from_ranks(X, given, situation))
    assert 60 * ranked.objective == pytest.approx(winners.size * exploded.objective, rel=1e-8)


def test_the_order_of_the_rows_and_the_labels_change_no_bit():
    order = np.random.default_rng(0).permutation(len(X))
    other = fm.ChoiceRisk(X[order], CHOSEN[order], 7 * SITUATION[order] % 61)
    assert solved(other).measure == solved(RISK).measure


@pytest.mark.parametrize("loss", ["softmax", OwnSoftmax()])
@pytest.mark.parametrize(("factor", "level"), [(1e6, 0), (1e-6, 0), (1, 1e6), (1e3, -1e8)])
def test_the_unit_and_the_level_of_the_data_do_not_matter(loss, factor, level):
    moved = solved(fm.ChoiceRisk(factor * X + level, CHOSEN, SITUATION, loss=loss))
    assert moved.objective == pytest.approx(solved(RISK).objective, rel=1e-7)
    assert factor * moved.scale == pytest.approx(solved(RISK).scale, rel=1e-3)


def test_without_monotonicity_it_fits_at_least_as_well():
    free = solved(RISK, monotone=False)
    assert free.objective == pytest.approx(solved(RISK, "clarabel", monotone=False).objective, 1e-6)
    assert free.objective < solved(RISK).objective


def test_it_can_be_bounded():
    bound = 1.02 * solved(RISK, scale=5.0).objective
    ours, conic = (
        solved(-fm.Shapley(0), solver, scale=5.0, constraints=[bound >= RISK])
        for solver in ("rays", "clarabel")
    )
    assert ours.evaluate(RISK) == pytest.approx(bound, rel=1e-5)
    assert optimum(*DATA, scale=5.0, shapley=-ours.objective) == pytest.approx(bound, rel=1e-5)
    assert ours.objective == pytest.approx(conic.objective, rel=1e-5)


def test_a_path_an_own_solver_and_the_exported_program():
    problem = fm.Problem(k_additive=2, objective=RISK, scale=4.0)
    best = optimum(*DATA, scale=4.0)
    assert problem.solve(ProjectedGradient()).objective == pytest.approx(best, rel=1e-5)
    assert problem.to_cvxpy().problem.solve(solver="CLARABEL") == pytest.approx(best, rel=1e-6)
    path = problem.solve_path(fm.MobiusPenalty(2), [1e-2, 1e-4])
    expected = [optimum(*DATA, scale=4.0, l2=l2) for l2 in (1e-2, 1e-4)]
    assert [each.objective for each in path] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("loss", ["softmax", OwnSoftmax(), FullSoftmax()])
class TestSeparation:
    def test_choices_without_noise_are_separable(self, loss):
        risk = fm.ChoiceRisk(*choices(scale=1e9), loss=loss)
        with pytest.warns(fm.FuzzyMeasureWarning, match="separable"):
            fm.Problem(objective=risk).solve()
        assert solved(risk + 1e-7 * fm.MobiusPenalty(2), k_additive=None).report.gap < 1e-7

    def test_a_flag_that_is_always_chosen_splits_off_its_situations(self, loss):
        flagged = np.column_stack([X, CHOSEN & (SITUATION < 15)])
        risk = fm.ChoiceRisk(flagged, CHOSEN, SITUATION, loss=loss)
        with pytest.warns(fm.FuzzyMeasureWarning, match="quasi-complete"):
            fm.Problem(k_additive=1, objective=risk).solve()

    def test_one_choice_against_the_flag_limits_the_scale(self, loss):
        flag = CHOSEN & (SITUATION < 15)
        flag[np.flatnonzero(~CHOSEN & (SITUATION >= 15))[0]] = True
        data = np.column_stack([X, flag]), CHOSEN, SITUATION
        solution = solved(fm.ChoiceRisk(*data, loss=loss), k_additive=1)
        assert solution.objective == pytest.approx(optimum(*data, k=1), rel=1e-6)

    def test_counts_on_a_second_row_limit_the_scale(self, loss):
        risk = fm.ChoiceRisk([[1, 1], [0, 0], [-1, -1]], [9, 1, 0], ["a"] * 3, loss=loss)
        odds = np.roots([1.9, 0.9, -0.1]).max()  # at which the expected margin is the mean one
        assert solved(risk).scale == pytest.approx(-np.log(odds), rel=1e-3)

    @pytest.mark.parametrize(("sign", "l1"), [(1, 10.0), (-1, 0.0)])
    def test_a_heavy_penalty_or_reversed_criteria_leave_no_scale(self, loss, sign, l1):
        risk = fm.ChoiceRisk(sign * X, CHOSEN, SITUATION, loss=loss)
        with pytest.raises(fm.DegenerateScaleError):
            solved(risk + l1 * fm.MobiusPenalty(1), k_additive=1)


def test_situations_of_one_row_say_nothing():
    risk = fm.ChoiceRisk(X, np.ones(len(X)), np.arange(len(X)))
    assert solved(risk, scale=2.0).objective == 0
    with pytest.raises(fm.DegenerateScaleError):
        solved(risk)


def test_reweighting_equals_the_weights_given_anew():
    rng = np.random.default_rng(0)
    weights, first, second = rng.integers(0, 4, (3, 60))[:, SITUATION]
    ranks = ranks_of(offers()[1], SITUATION)
    for make, outcomes in (fm.ChoiceRisk, 1 + 2 * CHOSEN), (fm.ChoiceRisk.from_ranks, ranks):
        ours = make(X, outcomes, SITUATION, weights)._reweighted(first)._reweighted(second)
        anew = make(X, outcomes, SITUATION, weights * first * second)
        assert solved(ours, scale=3.0).objective == pytest.approx(solved(anew, scale=3.0).objective)


@pytest.mark.parametrize("loss", ["softmax", OwnSoftmax()])
def test_it_is_pickled_and_shown(loss):
    risk = fm.ChoiceRisk(*DATA, loss=loss)
    again = pickle.loads(pickle.dumps(risk))
    assert solved(again).measure == solved(risk).measure
    assert solved(again._reweighted(2 + 0 * SITUATION)).measure == solved(risk).measure
    assert (
        repr(again) == f"ChoiceRisk(<60 situations in {len(X)} rows × 4 criteria>, loss={loss!r})"
    )
    assert b"fuzzymeasure._model" not in pickle.dumps(risk)


def test_the_search_for_interactions_names_the_way_out():
    with pytest.raises(fm.InputError, match="PairwiseRisk"):
        fm.find_interactions(RISK)
