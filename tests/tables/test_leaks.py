"""No row is tested on itself, and no column earns importance from a row's own target."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import fuzzymeasure as fm
from fuzzymeasure._learning.data.dataset import Dataset
from fuzzymeasure._learning.scaling.additive import AdditiveFit
from fuzzymeasure._learning.scaling.bases import level_basis, ordered_basis
from fuzzymeasure._learning.scaling.knots import with_knots
from fuzzymeasure._learning.scaling.leave_one_out import left_out_changes

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.random((1080, 4)), columns=list("abcd"))
TARGETS = ROWS.a + RNG.normal(0, 0.3, len(ROWS))
X, Y = ROWS[:80], TARGETS[:80]
QUICK = {"k_additive": 1, "alpha": 0.01, "scaling": "rank"}


def held_out(rows, targets, weights=None, groups=None):
    """Return for each fold the labels of the rows that it tests."""
    folds = []

    def scorer(estimator, rows, targets, sample_weight=None):
        folds.append(set(rows.index))
        return 0.0

    fm.ChoquetRegressorCV(scoring=scorer, **QUICK).fit(rows, targets, weights, groups)
    return folds


@pytest.mark.parametrize("rows", [X, X.round()])
@pytest.mark.parametrize("weights", [np.full(80, 10), 1 + np.arange(80) % 7, np.linspace(1, 2, 80)])
def test_a_weighted_row_is_tested_in_one_fold(rows, weights):
    folds = held_out(rows, Y.round(1), weights)
    assert sorted(row for fold in folds for row in fold) == list(range(80))


def test_the_copies_of_a_row_are_held_out_as_the_weighted_row_is():
    counts = 1 + np.arange(80) % 4
    copies = np.repeat(np.arange(80), counts)
    assert held_out(X.iloc[copies], Y.iloc[copies]) == held_out(X, Y, counts)


def test_a_group_is_one_group_however_it_is_spelled():
    groups = [(i // 4, float(i // 4), str(i // 4), f"{i // 4}.0")[i % 4] for i in range(80)]
    for fold in held_out(X, Y, groups=pd.Series(groups, dtype=object)):
        assert 4 * len({row // 4 for row in fold}) == len(fold)


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        ([(np.arange(50), np.arange(49, 80))], None, "tests on row 49"),
        (list(KFold(2).split(X)), np.arange(80) % 10, "tests on the group of row 0"),
    ],
)
def test_folds_whose_sides_overlap_are_refused(cv, groups, message):
    with pytest.raises(fm.InputError, match=message):
        fm.ChoquetRegressorCV(cv=cv, **QUICK).fit(X, Y, groups=groups)


@pytest.mark.slow
@pytest.mark.parametrize("model", [fm.ChoquetRegressorCV(), fm.ChoquetRegressor(scaling="smooth")])
def test_the_weights_of_a_survey_are_no_more_evidence(model):
    plain = model.fit(X, Y).score(ROWS[80:], TARGETS[80:])
    weighted = model.fit(X, Y, np.full(80, 25)).score(ROWS[80:], TARGETS[80:])
    assert weighted == pytest.approx(plain, abs=0.01)


@pytest.mark.sample(6)
@pytest.mark.parametrize("class_weight", [None, "balanced", {True: 2}, {True: 0.3}])
@pytest.mark.parametrize("total", [0.11, 1, 37.5, 1e9])
def test_weights_that_are_not_whole_are_relative(total, class_weight):
    weights = np.sqrt(np.arange(80)) / np.sqrt(np.arange(80)).sum()
    model = fm.ChoquetClassifier(class_weight=class_weight, scaling="smooth")
    expected = model.fit(X, Y > 0.5, 79 * weights).predict_proba(X)
    assert_allclose(model.fit(X, Y > 0.5, total * weights).predict_proba(X), expected, atol=1e-6)


def test_class_weights_that_are_not_whole_are_relative():
    small, large = (
        fm.ChoquetClassifier(class_weight={False: 0.3 * unit, True: 0.7 * unit}).fit(X, Y > 0.5)
        for unit in (0.01, 5)
    )
    assert_allclose(small.predict_proba(X), large.predict_proba(X), atol=1e-6)


def with_labels(seed, effect=0.0, size=4):
    rng = np.random.default_rng(seed)
    who = np.arange(240) // size
    rows = pd.DataFrame({"x": rng.normal(size=240), "who": [f"p{i}" for i in who]})
    return rows, rows.x + effect * rng.normal(size=240)[who] + rng.normal(size=240)


FITS = {
    "plain": lambda X, y: fm.ChoquetRegressor().fit(X, y),
    "classes": lambda X, y: fm.ChoquetClassifier().fit(X, y > 0),
    "weights": lambda X, y: fm.ChoquetRegressor().fit(X, y, np.full(len(y), 10)),
    "refits": lambda X, y: fm.ChoquetRegressor(scaling="smooth", refits=1).fit(X, y),
    "pipeline": lambda X, y: make_pipeline(
        fm.CriteriaScaler(), fm.ChoquetRegressor(scaling=None)
    ).fit(X, y)[-1],
}


@pytest.mark.slow
@pytest.mark.parametrize("fit", FITS)
def test_labels_that_say_nothing_get_no_more_importance_than_chance_gives(fit):
    """Fitted to the plain utilities, they take a third."""
    shares = [FITS[fit](*with_labels(seed)).feature_importances_[1] for seed in range(6)]
    assert np.mean(shares) < 0.12


def test_labels_that_matter_keep_their_importance():
    shares = [FITS["plain"](*with_labels(seed, 1.0)).feature_importances_[1] for seed in range(6)]
    assert np.mean(shares) == pytest.approx(0.46, abs=0.05)


def test_levels_with_many_rows_are_fitted_as_they_are_predicted():
    rows, targets = with_labels(0, 2.0, size=60)
    scaler = fm.CriteriaScaler()
    assert_allclose(scaler.fit_transform(rows, targets), scaler.transform(rows))


def test_the_left_out_effects_are_those_of_refits_without_each_row():
    sample = fm.ChoquetRegressor()._sample(Dataset(*with_labels(0)))
    bases = [
        ordered_basis(with_knots(sample, 0), 4),
        level_basis(sample.values[:, 1], sample.columns.level_count(sample.columns.names[1])),
    ]
    fit = AdditiveFit(bases, [0, 0], sample, "plain")
    fit.improve(3)
    changes = left_out_changes(fit, bases, np.isnan(sample.values))[1]
    design, part = fit.design.scores(np.eye(fit.design.size)), fit.design.parts[1]
    centred = design[:, part] - design[:, part].mean(axis=0)
    for row in range(0, 240, 50):
        rest, aims = np.delete(design, row, 0), np.delete(fit.targets, row)
        best = np.linalg.solve(rest.T @ rest + fit.dispersion / 2 * fit._precision, rest.T @ aims)
        assert changes[row] == pytest.approx(
            centred[row] @ (best - fit.coefficients)[part], rel=1e-5
        )
