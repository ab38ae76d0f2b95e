"""Smooth and free curves, and their refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import fuzzymeasure as fm
from fuzzymeasure._learning.data.dataset import Dataset
from fuzzymeasure._learning.scaling.additive import AdditiveFit
from fuzzymeasure._learning.scaling.bases import level_basis, ordered_basis
from fuzzymeasure._learning.scaling.knots import with_knots
from fuzzymeasure._learning.scaling.leave_one_out import left_out_losses
from fuzzymeasure._measures.integrals import choquet_slopes
from tests.tables.loans import AMOUNTS, LABELS, X


def additive_fit(targets, signs, counts=False):
    sample = fm.ChoquetRegressor()._sample(Dataset(X[["income", "age", "region"]], targets))
    bases = [ordered_basis(with_knots(sample, place), 6) for place in (0, 1)]
    bases.append(level_basis(sample.values[:, 2], 4))
    fit = AdditiveFit(bases, [*signs, 0], sample, "counts" if counts else "plain")
    fit.improve(12)
    return fit


@pytest.mark.parametrize(
    ("targets", "counts"), [(AMOUNTS, False), (LABELS, False), (np.exp(AMOUNTS / 2).round(), True)]
)
def test_the_additive_fit_is_the_constrained_optimum(targets, counts):
    fit = additive_fit(targets, [1, -1], counts)
    bounds = [(0, None)] * 5 + [(None, None)] + [(None, 0)] * 5 + [(None, None)] * 5
    found = minimize(fit._objective, np.zeros(16), bounds=bounds, method="SLSQP", tol=1e-12)
    assert_allclose(fit.coefficients, found.x, atol=2e-3)
    assert (fit.coefficients[6:11] == 0).any()


def test_the_left_out_losses_are_those_of_refits_without_each_row():
    fit = additive_fit(AMOUNTS, [0, 0])
    scores, variances = fit.design.scores(fit.coefficients), fit.design.variances(fit.covariance)
    design, targets = fit.design.scores(np.eye(16)), fit.targets
    for row, loss in enumerate(left_out_losses(fit, scores, variances)[:5]):
        rest, aims = np.delete(design, row, 0), np.delete(targets, row)
        best = np.linalg.solve(rest.T @ rest + fit.dispersion / 2 * fit._precision, rest.T @ aims)
        assert loss == pytest.approx((design[row] @ best - targets[row]) ** 2, rel=1e-5)


def test_a_free_curve_finds_the_u():
    curve = fm.CriteriaScaler(directions={"age": "free"}).fit(X, AMOUNTS).curves_["age"]
    assert_allclose(curve, ((curve.index - 50) / 30) ** 2, atol=0.12)


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("kind", "targets"), [(fm.ChoquetRegressorCV, AMOUNTS), (fm.ChoquetClassifierCV, LABELS)]
)
@pytest.mark.parametrize("scaling", ["adaptive", "rank"])
def test_cross_validation_frees_the_u_and_nothing_else(kind, targets, scaling):
    model = kind(1, scaling=scaling, cv=2).fit(X, targets)
    assert model.directions_.tolist() == ["increasing", "decreasing", "free", "free", "increasing"]
    plain = getattr(fm, kind.__name__.removesuffix("CV"))(**model.best_params_).fit(X, targets)
    assert_allclose(plain.explain(X), model.explain(X), atol=1e-6)
    stated = kind(1, scaling=scaling, cv=2, directions={"age": "increasing"}).fit(X, targets)
    assert stated.scaler_.curves_["age"].is_monotonic_increasing


def test_noise_and_sharp_bends_are_seldom_called_free():
    words = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = rng.random((400, 4))
        targets = 3 * (rows[:, 0] > 0.8) + rows[:, 1] ** 4 + rng.normal(0, 0.5, 400)
        words += fm.CriteriaScaler("smooth").fit(rows, targets).directions_.tolist()
        fm.ChoquetRegressor(1).fit(rows, targets)  # which must not warn of a turn
    assert words.count("free") <= 2


def test_a_plain_estimator_warns_of_a_u_and_keeps_its_model():
    with pytest.warns(fm.FuzzyMeasureWarning, match="turns with 'age'.*'free'"):
        fm.ChoquetRegressor().fit(X, AMOUNTS)
    rows, targets = X[["debt", "age"]], 2 * ((X.age - 50) / 30) ** 2 - X.debt / 25
    with pytest.warns(fm.FuzzyMeasureWarning, match="turns with 'age':"):
        model = fm.ChoquetRegressor().fit(rows, targets)
    stated = fm.ChoquetRegressor(directions=model.directions_).fit(rows, targets)
    assert_allclose(model.predict(rows), stated.predict(rows))


def bottleneck(seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((1000, 3))
    return rows, np.minimum(rows[:, 0] ** 3, rows[:, 1]) + 0.2 * rows[:, 2] + rng.normal(
        0, 0.02, 1000
    )


def test_refits_mend_the_curves_that_an_interaction_bends():
    errors = [
        1
        - fm.ChoquetRegressor(scaling="smooth", refits=n).fit(*bottleneck(0)).score(*bottleneck(1))
        for n in (0, 3)
    ]
    assert errors[1] < 0.5 * errors[0]
    assert fm.ChoquetRegressorCV(2, cv=3).fit(*bottleneck(0)).best_params_["refits"] >= 2


def test_interaction_cost_is_a_weight_in_the_penalty():
    rows, targets = bottleneck(0)
    penalty = fm.MobiusPenalty(2, weights=lambda subset: 50 if len(subset) > 1 else 1)
    by_hand = fm.ChoquetRegressor(penalty=penalty, alpha=0.001).fit(rows, targets)
    model = fm.ChoquetRegressor(interaction_cost=50, alpha=0.001).fit(rows, targets)
    assert_allclose(model.predict(rows), by_hand.predict(rows), atol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"refits": 1}, "scaling='smooth'"),
        ({"refits": -1}, "refits"),
        ({"interaction_cost": 2, "penalty": None}, "interaction_cost needs"),
    ],
)
def test_bad_refinements_are_named(arguments, message):
    with pytest.raises(fm.InputError, match=message):
        fm.ChoquetRegressor(**arguments).fit(X, AMOUNTS)


def test_the_slopes_are_the_derivatives_of_the_integral():
    measure, rows = (
        fm.FuzzyMeasure.random(4, random_state=0),
        np.random.default_rng(0).random((300, 4)),
    )
    steps = [measure.choquet(rows + 1e-8 * unit) - measure.choquet(rows) for unit in np.eye(4)]
    assert_allclose(choquet_slopes(measure._storage, rows), np.transpose(steps) / 1e-8, atol=1e-6)


def test_a_turn_off_the_middle_is_warned_of():
    rng = np.random.default_rng(0)
    column = rng.uniform(-1, 1, (2000, 1))
    with pytest.warns(fm.FuzzyMeasureWarning, match="turns with 0"):
        fm.ChoquetRegressor().fit(column, (column[:, 0] + 0.5) ** 2 + rng.normal(0, 0.05, 2000))
