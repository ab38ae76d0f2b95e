"""A user's loss on situations is solved and proven from its values, and a faulty one is refused."""

import warnings

import cvxpy as cp
import numpy as np
import pytest

import fuzzymeasure as fm
from fuzzymeasure._model import choice_fit
from fuzzymeasure._model.choice_loss import Softmax
from fuzzymeasure._model.closed_forms import on_rows
from fuzzymeasure._model.multipliers import Subgradient
from tests.choices.plain import (
    AgainstNothing,
    FullSoftmax,
    OwnSoftmax,
    SquaredShortfall,
    WorstRival,
    choices,
    optimum,
    solved,
)

DATA = choices()
TARGETS = np.tile([[1.0, 1], [0, 0], [0, 0]], (200, 1))


@pytest.mark.parametrize("loss", [OwnSoftmax(), FullSoftmax()])
@pytest.mark.parametrize("penalty", [0, 1e-3 * fm.MobiusPenalty(1), 1e-3 * fm.MobiusPenalty(2)])
def test_a_softmax_of_the_user_equals_ours(loss, penalty):
    theirs, ours = (solved(fm.ChoiceRisk(*DATA, loss=own) + penalty) for own in (loss, "softmax"))
    assert theirs.objective == pytest.approx(ours.objective, rel=1e-9)
    assert isinstance(penalty, int) or theirs.report.gap < 1e-6


@pytest.mark.parametrize("loss", [SquaredShortfall(), AgainstNothing(), WorstRival()])
@pytest.mark.parametrize("scale", [None, 3.0])
def test_other_losses_reach_the_optimum_of_the_plain_program(loss, scale):
    solution = solved(fm.ChoiceRisk(*DATA, loss=loss) + 1e-3 * fm.MobiusPenalty(2), scale=scale)
    best = optimum(*DATA, l2=1e-3, scale=scale, loss=loss.plain)
    assert solution.objective == pytest.approx(best, rel=2e-6)
    fm.check_loss(loss)


def test_only_the_solvers_of_cvxpy_need_an_expression():
    conic = solved(fm.ChoiceRisk(*DATA, loss=FullSoftmax()), "clarabel")
    assert conic.objective == pytest.approx(optimum(*DATA), rel=1e-6)
    with pytest.raises(fm.InputError, match="no method `expression`"):
        solved(fm.ChoiceRisk(*DATA, loss=OwnSoftmax()), "clarabel")


def changed(base=OwnSoftmax, **methods):
    return type("Faulty", (base,), {k: f and staticmethod(f) for k, f in methods.items()})()


def softmax(score, y):
    return OwnSoftmax().value(score, y)


WRONG_SLOPE = changed(slope=lambda s, y: FullSoftmax().slope(1.5 * s, y))


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (changed(value=lambda s, y: 1 - np.exp(-softmax(s, y))), "not convex.*at the scores"),
        (changed(value=lambda s, y: softmax(s, y) - 0.1 * s.var(axis=1)), "not convex"),
        (changed(value=lambda s, y: softmax(s, y).mean()), "must give the shape"),
        (changed(value=lambda s, y: softmax(s, y) + s[:, 3]), "failed on"),
        (changed(value=lambda s, y: softmax(s, y) + s[:, 0] ** 2), "order of a situation's"),
        (changed(value=lambda s, y: softmax(s, y) + s.std()), "depends on other"),
        (WRONG_SLOPE, "slope that is not that of its values"),
        (changed(FullSoftmax, curvature=lambda s, y: 2 * Softmax().curvature(s, y)), "curvature"),
    ],
)
def test_a_faulty_loss_is_refused(loss, message):
    with pytest.raises(fm.InputError, match=message):
        fm.check_loss(loss)
    with pytest.raises(fm.InputError, match=message):
        solved(fm.ChoiceRisk(*DATA, loss=loss))


def test_an_expression_is_compared_with_the_values():
    fm.check_loss(FullSoftmax(), y=np.eye(7))
    fm.check_loss(Softmax())
    with pytest.raises(fm.InputError, match="expression that differs"):
        fm.check_loss(changed(expression=lambda s, y: cp.log_sum_exp(s, axis=1)))


def test_kinks_need_an_expression():
    with pytest.raises(fm.InputError, match=r"kink.*`expression`"):
        solved(fm.ChoiceRisk(*DATA, loss=changed(WorstRival, expression=None)))


def test_a_wrong_slope_that_escapes_the_tests_cannot_pass_the_check(monkeypatch):
    monkeypatch.setattr(choice_fit, "require_sound_choices", lambda losses: None)
    problem = fm.Problem(k_additive=2, objective=fm.ChoiceRisk(*DATA, loss=WRONG_SLOPE), scale=5.0)
    with warnings.catch_warnings(action="ignore"):
        solution = problem.solve("rays")
    error = solution.objective - optimum(*DATA, scale=5.0)
    assert solution.report.status != "optimal"
    assert 1e-5 < error <= solution.report.gap


@pytest.mark.parametrize("loss", [Softmax(), OwnSoftmax(), SquaredShortfall(), WorstRival()])
def test_the_lines_lie_below_the_loss_at_kinks_and_for_any_subgradient(loss):
    rng, losses = np.random.default_rng(0), on_rows(loss, TARGETS)
    scores = rng.integers(-2, 3, 600) + rng.choice([0, 3e-6, 1e-5, 2e-5, 0.3], 600)
    for subgradient in None, Subgradient(3 * rng.normal(size=600)):
        values, slopes, value_errors, slope_errors = losses.lines(scores, subgradient)
        for length in 1e-4, 0.1, 10.0:
            move = length * rng.normal(size=600)
            lines = values - value_errors + slopes * move - slope_errors * np.abs(move)
            above = (losses.values(scores + move) - lines).reshape(-1, 3).sum(axis=1)
            assert above.min() > -1e-13


def test_a_tangent_is_lowered_where_it_cuts_a_loss_that_is_not_convex():
    capped = on_rows(changed(value=lambda s, y: np.minimum(softmax(s, y), 2.0)), TARGETS[:3])
    values, slopes, *_ = capped.lines(np.zeros(3), None)
    assert values.sum() + slopes @ [-3, 0, 0] <= 2.0 + 1e-8 < np.log(3) + 2
