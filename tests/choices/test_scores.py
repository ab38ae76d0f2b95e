"""Choices on scores that are built from variables."""

import cvxpy as cp
import numpy as np
import pytest

import fuzzymeasure as fm
from tests.choices.plain import OwnSoftmax, choices, ranks_of, rows_of, softmax_in_cvxpy, solved

X, CHOSEN, SITUATION = choices(count=80)
BRANDS = np.eye(3)[np.random.default_rng(0).integers(0, 3, len(X))]
OFFSETS, LEVELS = np.sin(np.arange(len(X))), 1e6 * np.cos(SITUATION)[:, np.newaxis]


def fitted(scores, chosen=CHOSEN, loss="softmax"):
    return solved(fm.ChoiceRisk(scores, chosen, SITUATION, loss=loss), k_additive=None)


@pytest.mark.parametrize("loss", ["softmax", OwnSoftmax()])
@pytest.mark.parametrize("levels", [0, 1e6, LEVELS], ids=["none", "one", "one a situation"])
def test_a_measure_with_brands_and_offsets_at_any_level(loss, levels):
    tastes, brands = fm.MeasureVariable(4, 1, scale="free"), fm.LinearVariable(3)
    scores = tastes.scores(X + levels) + brands.scores(BRANDS + levels * np.arange(3)) + OFFSETS
    plain = X @ cp.Variable(4, nonneg=True) + BRANDS @ cp.Variable(3) + OFFSETS
    each = [softmax_in_cvxpy(plain[rows], 1.0 * CHOSEN[rows]) for rows in rows_of(SITUATION)]
    best = cp.Problem(cp.Minimize(cp.mean(cp.hstack(each)))).solve(solver="CLARABEL")
    assert fitted(scores, loss=loss).objective == pytest.approx(best, rel=1e-6)


def test_members_that_nothing_couples_are_separate_fits():
    tastes, person = fm.MeasureVariable(4, 2, scale="free", members=[0, 1]), SITUATION % 2
    apart = [
        solved(fm.ChoiceRisk(X, CHOSEN, SITUATION, person == each)).objective for each in (0, 1)
    ]
    together = fitted(tastes.scores(X, member=person))
    assert together.objective == pytest.approx(np.mean(apart), rel=1e-6)


@pytest.mark.parametrize("loss", ["softmax", OwnSoftmax()])
@pytest.mark.parametrize(("scale", "ridge"), [("free", 0), ("free", 1e-3), (3.0, 0)])
def test_a_brand_that_is_never_chosen_has_no_best_coefficient(loss, scale, ridge):
    tastes, brand = fm.MeasureVariable(4, 2, scale=scale), fm.LinearVariable(1)

    def solved_with(rows, pull=0):
        scores = tastes.scores(X) + brand.scores(rows[:, np.newaxis])
        penalty = ridge * fm.MobiusPenalty(2, of=tastes) + pull * fm.MobiusPenalty(2, of=brand)
        stated = [fm.Shapley(0, of=tastes) <= 0.3]
        objective = fm.ChoiceRisk(scores, CHOSEN, SITUATION, loss=loss) + penalty
        return solved(objective, k_additive=None, constraints=stated)[brand].item()

    never = ~CHOSEN & (SITUATION < 15)
    with pytest.warns(fm.FuzzyMeasureWarning, match="quasi-complete"):
        solved_with(never)
    assert -20 < solved_with(never, pull=1e-6) < -5
    assert -5 < solved_with(never | (SITUATION == 20) | (CHOSEN & (SITUATION > 77))) < 0


@pytest.mark.parametrize("seed", [4, 5, 23, 31])
def test_a_column_that_decides_some_choices_by_a_narrow_margin_has_no_best_coefficient(seed):
    """The measure's best scale is 0 for the last two seeds."""
    rng = np.random.default_rng(seed)
    table, best = rng.random((60, 3, 4)), rng.integers(3, size=60)
    table[10:, :, 0], best[:10] = 0.5, table[:10, :, 0].argmax(axis=1)
    rows, chosen = table.reshape(-1, 4), (np.arange(3) == best[:, np.newaxis]).ravel()
    tastes, slope = fm.MeasureVariable(3, 2, scale="free"), fm.LinearVariable(1)
    scores = tastes.scores(rows[:, 1:]) + slope.scores(rows[:, :1])
    with pytest.warns(fm.FuzzyMeasureWarning, match="quasi-complete"):
        fm.Problem(objective=fm.ChoiceRisk(scores, chosen, np.arange(180) // 3)).solve()


def test_a_member_who_makes_no_error_has_no_best_scale():
    tastes, person = fm.MeasureVariable(4, 1, scale="free", members=[0, 1]), 1 * (SITUATION < 20)
    chosen = np.where(person, ranks_of(X[:, 0], SITUATION) == 1, CHOSEN)
    with pytest.warns(fm.FuzzyMeasureWarning, match="quasi-complete"):
        fitted(tastes.scores(X, member=person), chosen)


def test_a_threshold_of_another_risk_does_not_act_on_the_choices():
    def objective(level):
        ratings = fm.EmpiricalRisk("logistic", X + level, CHOSEN)
        return solved(ratings + fm.ChoiceRisk(X + level, CHOSEN, SITUATION)).objective

    assert objective(1e6) == pytest.approx(objective(0), rel=1e-7)
