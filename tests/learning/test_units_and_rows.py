"""What an estimator does must not hang on the unit of a target, or on how its rows are ordered."""

import cvxpy as cp
import pytest
from sklearn.datasets import load_diabetes

import fuzzymeasure as fm

X, y = load_diabetes(return_X_y=True, as_frame=True)
X, y = X[["bmi", "bp", "s5"]].set_axis(X.index + 1), y.set_axis(y.index + 1)


@pytest.mark.parametrize("unit", [1e-2, 1e3])
def test_the_automatic_penalty_follows_the_unit_of_a_custom_loss(unit):
    own = fm.ChoquetRegressor(loss=fm.CustomLoss(lambda score, y: cp.abs(score - y)))
    built_in = fm.ChoquetRegressor(loss="absolute").fit(X, y)
    assert own.fit(X, unit * y).scale_ / unit == pytest.approx(built_in.scale_, rel=0.01)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (fm.ChoquetRegressor(), y),
        (fm.ChoquetClassifier(), y > 140),
        (fm.ChoquetOrdinalClassifier(), y // 120),
    ],
)
def test_score_matches_rows_as_fit_does(model, target):
    assert model.fit(X, target).score(X, target[::-1]) == model.score(X, target) > 0.4
