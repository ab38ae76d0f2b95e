import cvxpy as cp
import numpy as np
import pytest

import fuzzymeasure as fm
from tests.learning import data

X = data.rows()


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_targets_without_noise_give_back_their_model(loss):
    y = 1000 + 250 * data.TRUTH.choquet(X)
    model = fm.ChoquetRegressor(loss=loss, penalty=None, scaling=None).fit(X, y)
    found, truth = (mu.to_values(order="binary") for mu in (model.measure_, data.TRUTH))
    np.testing.assert_allclose(found, truth, atol=1e-4)
    assert (model.intercept_, model.scale_) == pytest.approx((1000, 250), rel=1e-4)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-5)
    assert "y = 1000 + 250 * C(x)" in model.summary()


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_the_target_does_not_change_the_fit(penalty, unit):
    y, model = data.amounts(X), fm.ChoquetRegressor(penalty=penalty, alpha=0.01)
    plain = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X, unit * (y + 5)).predict(X) / unit - 5, plain, atol=1e-8)


def test_a_loss_object_sees_the_targets_in_their_own_unit():
    y = 100 * data.amounts(X)
    loss = fm.CustomLoss(lambda score, y: cp.square(score - (y + 7)))
    custom, plain = fm.ChoquetRegressor(loss=loss).fit(X, y), fm.ChoquetRegressor().fit(X, y)
    np.testing.assert_allclose(custom.predict(X), plain.predict(X) + 7, atol=0.01)


@pytest.mark.parametrize("y", [np.full(len(X), 0.1), -data.amounts(X)])
def test_a_target_that_does_not_rise_is_predicted_by_its_mean(y):
    with pytest.warns(fm.FuzzyMeasureWarning, match="scale is 0"):
        model = fm.ChoquetRegressor(directions="increasing").fit(X, y)
    np.testing.assert_allclose(model.predict(X), y.mean())


def test_a_classification_loss_is_refused():
    with pytest.raises(fm.InputError, match="loss must be 'squared'"):
        fm.ChoquetRegressor(loss="hinge").fit(X, data.labels(X))
