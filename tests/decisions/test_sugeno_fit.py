"""`fit_sugeno_integral`, against every measure on a small scale and against a linear program."""

import pickle
from functools import cache
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzymeasure as fm
from tests.brute_force import mask, smallest_gain, subsets

GRADES = ["bad", "poor", "fair", "good"]


def wavy(score, y):
    return np.sin(9 * score * (1 + y))


def wrong(score, y):
    return score != y


LOSSES = {
    "absolute": lambda s, y: np.abs(s - y),
    "squared": lambda s, y: (s - y) ** 2,
    fm.QuantileLoss(0.8): lambda s, y: np.maximum(0.8 * (y - s), 0.2 * (s - y)),
    wavy: wavy,
    wrong: wrong,
}


@cache
def all_measures(m, count):
    """Return every monotone table of the places 0 … count − 1, from the first to the last."""
    inner = np.array([*product(range(count), repeat=2**m - 2)], dtype=int)
    tables = np.column_stack([np.zeros(len(inner), int), inner, np.full(len(inner), count - 1)])
    rises = [tables[:, s] <= tables[:, s | 1 << i] for s in range(2**m) for i in range(m)]
    return tables[np.all(rises, axis=0)]


def sugeno(tables, X):
    terms = [np.minimum(tables[..., [mask(s)]], X[:, s].min(1)) for s in subsets(X.shape[1])[1:]]
    return np.max(terms, axis=0)


def sample(rows, m, count=None, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, m))
    y = fm.FuzzyMeasure.random(m, random_state=seed).sugeno(X) + noise * rng.normal(size=rows)
    return tuple(np.rint(a * (count - 1)) / (count - 1) if count else a for a in (X, y.clip(0, 1)))


def graded(rows=60):
    X, y = sample(rows, 3, 4)
    names = np.array(GRADES, dtype=object)
    frame = pd.DataFrame(names[np.rint(3 * X).astype(int)], columns=list("abc"))
    return frame, pd.Series(names[np.rint(3 * y).astype(int)])


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([*LOSSES]), st.booleans())
def test_no_measure_on_the_levels_is_better(seed, m, loss, is_on_levels):
    rng = np.random.default_rng(seed)
    levels, rows = np.r_[0, np.sort(rng.random(rng.integers(4))), 1], rng.integers(1, 30)
    data = rng.choice(levels, (rows, m + 1)) if is_on_levels else rng.random((rows, m + 1))
    X, y, weights = data[:, 1:], data[:, 0], np.r_[1, rng.integers(0, 4, rows - 1)]
    fit = fm.fit_sugeno_integral(X, y, loss, levels, sample_weight=weights)
    values = fit.measure.to_values(order="binary")
    tables = np.vstack([values, levels[all_measures(m, levels.size)]])
    risks = np.average(LOSSES[loss](sugeno(tables, X), y), axis=1, weights=weights)
    assert (tables[1:] == values).all(axis=1).any()
    assert [risks[0], risks.min()] == pytest.approx([fit.objective] * 2, abs=1e-12)
    assert fit.report.status == "optimal"


@pytest.mark.parametrize("noise", [0.1, 1])
def test_a_larger_fit_matches_the_linear_program(noise):
    X, y = sample(400, 7, 6, noise)
    levels, rises = np.arange(6) / 5, cp.Variable((128, 5), bounds=[0, 1])
    smaller, i = np.nonzero(np.arange(128)[:, None] >> np.arange(7) & 1 == 0)
    constraints = [rises[smaller] <= rises[smaller | 1 << i], rises[:, 1:] <= rises[:, :-1]]
    risk = np.mean(y**2)
    for j in range(5):
        changes = (levels[j + 1] - y) ** 2 - (levels[j] - y) ** 2
        risk += rises[(levels[j + 1] <= X) @ (1 << np.arange(7)), j] @ changes / len(y)
    program = cp.Problem(cp.Minimize(risk), [*constraints, rises[0] == 0, rises[-1] == 1])
    fit = fm.fit_sugeno_integral(X, y, "squared")
    assert fit.objective == pytest.approx(program.solve(solver=cp.HIGHS))
    assert smallest_gain(fit.measure.to_values(order="binary")) >= 0


def test_twelve_criteria_without_noise_are_fitted_exactly():
    X = np.random.default_rng(0).integers(0, 11, (10_000, 12)) / 10
    y = fm.FuzzyMeasure.random(12, k_additive=2, random_state=0).sugeno(X).round(1)
    np.testing.assert_array_equal(fm.fit_sugeno_integral(X, y).predict(X), y)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([*LOSSES]), st.integers(2, 20))
def test_the_gap_of_thinned_levels_covers_the_fit_on_all(seed, m, loss, count):
    X, y = sample(25, m, noise=0.05, seed=seed)
    whole, thinned = (fm.fit_sugeno_integral(X, y, loss, levels) for levels in (None, count))
    assert -1e-12 <= thinned.objective - whole.objective <= thinned.report.gap
    assert np.unique(thinned.measure.to_values(order="binary")).size <= count


def test_the_gap_shrinks_with_the_spacing_and_covers_values_between_the_data():
    X, y = sample(200, 2)
    grid = np.linspace(0, 1, 101)
    least = np.mean((sugeno(grid[all_measures(2, 101)], X) - y) ** 2, axis=1).min()
    coarse, fine = (fm.fit_sugeno_integral(X, y, "squared", count) for count in (10, 100))
    assert all(fit.objective - fit.report.gap <= least for fit in (coarse, fine))
    assert fine.report.gap < coarse.report.gap / 5
    assert coarse.report.status == "inaccurate"


@pytest.mark.parametrize("unit", [1e-12, 1, 1e3])
def test_the_status_of_thinned_levels_does_not_depend_on_the_unit_of_the_loss(unit):
    X, y = sample(50, 3)
    for targets, status in ((y, "inaccurate"), (X[:, :2].min(axis=1), "optimal")):
        fit = fm.fit_sugeno_integral(X, targets, lambda s, y: unit * abs(s - y), 8)
        assert fit.report.status == status


def test_levels_that_are_thinned_unasked_give_a_warning(monkeypatch):
    monkeypatch.setattr("fuzzymeasure._sugeno.fit.MAX_NODES", 8 * 20)
    with pytest.warns(fm.FuzzyMeasureWarning, match="uses 21 of the .* pass levels=21"):
        fit = fm.fit_sugeno_integral(*sample(50, 3))
    assert fit.measure == fm.fit_sugeno_integral(*sample(50, 3), levels=21).measure


def test_losses_that_drown_the_others_give_a_warning():
    with pytest.warns(fm.FuzzyMeasureWarning, match="rounding of the largest losses"):
        fm.fit_sugeno_integral(*sample(50, 3, 5, 0), lambda s, y: abs(s - y) + 1e18 * (s > y))


def test_ties_give_the_short_rules_that_made_the_data():
    X = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (150, 8)), columns=list("abcdefgh"))
    y = np.maximum(X[["a", "b"]].min(axis=1), X["c"].clip(upper=3))
    assert fm.fit_sugeno_integral(X, y, levels=range(1, 6)).rules["rule"].tolist() == [
        "if a ≥ t and b ≥ t then y ≥ t, for t up to 5",
        "if c ≥ t then y ≥ t, for t up to 3",
    ]


@given(st.integers(0, 10**6), st.sampled_from([None, 5]))
def test_the_order_of_rows_and_columns_and_the_form_of_weights_change_nothing(seed, count):
    X, y = sample(20, 5, count, seed=seed)
    X, rng = pd.DataFrame(X, columns=list("abcde")), np.random.default_rng(seed)
    weights = rng.integers(1, 4, 20)
    fit = fm.fit_sugeno_integral(X, y, sample_weight=weights / 7)
    rows = rng.permutation(np.repeat(np.arange(20), weights))
    assert fm.fit_sugeno_integral(X.iloc[rows, rng.permutation(5)], y[rows]).measure == fit.measure


def test_the_rules_give_the_integral_and_none_is_spare():
    X, y = sample(200, 4, 5)
    fit, grid = fm.fit_sugeno_integral(X, y), np.array([*product(np.arange(5) / 4, repeat=4)])
    each = [np.minimum(grid[:, s].min(1), level) for s, level, _ in fit.rules.to_numpy()]
    np.testing.assert_array_equal(np.max(each, axis=0), fit.predict(grid))
    assert all((np.delete(each, i, 0).max(0) < each[i]).any() for i in range(len(each)))


def test_grades_give_the_same_fit_however_they_are_held():
    (X, y), ordered = graded(), pd.CategoricalDtype(GRADES, ordered=True)
    numbers = fm.fit_sugeno_integral(
        pd.DataFrame(sample(60, 3, 4)[0], columns=X.columns), sample(60, 3, 4)[1]
    )
    marks = dict(zip(GRADES, (4, 3, 2, 1), strict=True))
    fits = [
        fm.fit_sugeno_integral(X, y, levels=GRADES),
        fm.fit_sugeno_integral(X.astype("category"), y.tolist(), levels=GRADES),
        fm.fit_sugeno_integral(X.astype(ordered), y.astype(ordered)),
        fm.fit_sugeno_integral(
            X.set_axis(X.index + 9), y.set_axis(X.index + 9)[::-1], levels=GRADES
        ),
        fm.fit_sugeno_integral(X.map(marks.get), y.map(marks), levels=[4, 3, 2, 1]),
    ]
    assert all(fit.measure == numbers.measure for fit in fits)
    predicted = pickle.loads(pickle.dumps(fits[0])).predict(X[["c", "a", "b"]].assign(note="x"))
    assert predicted.dtype == ordered
    np.testing.assert_array_equal(predicted.codes / 3, numbers.predict(sample(60, 3, 4)[0]))


def test_numbers_that_differ_by_rounding_are_one_level():
    X, y = sample(100, 3, 11)
    rounded = fm.fit_sugeno_integral(np.float32(X), y, wrong, np.linspace(0, 1, 11))
    assert rounded.objective == pytest.approx(fm.fit_sugeno_integral(X, y, wrong).objective)


def test_other_scales_of_the_score():
    (X, y), tables = sample(40, 3, 4), all_measures(3, 4) / 3
    labels = pd.Categorical(np.where(y > 0.5, "yes", "no"), ["no", "yes"], ordered=True)
    margins = np.where(y > 0.5, 1, -1) * (2 * sugeno(tables, X) - 1)
    fit = fm.fit_sugeno_integral(graded(40)[0], labels, "logistic", GRADES)
    assert fit.objective == pytest.approx(np.log1p(np.exp(-margins)).mean(axis=1).min())
    means = sugeno(tables, X := X.clip(1 / 3)).clip(1e-300)
    least = (means - y * np.log(means)).mean(axis=1).min()
    assert fm.fit_sugeno_integral(X, y, "poisson").objective == pytest.approx(least)


X, Y = sample(8, 2, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((4 * X, Y), "Column 0 of X holds .* levels="),
        ((X, Y - 2), "y holds"),
        ((X, Y[1:]), "y has 7 entries"),
        ((X[:0], Y[:0]), "X has no rows"),
        ((X, Y * np.nan), "y has a missing value"),
        (([["a"], [None]], ["a", "b"], "absolute", ["a", "b"]), "X has a missing value at row 1"),
        (graded(), "y holds '.*levels="),
        ((*graded(), "absolute", GRADES[:3]), "holds 'good'"),
        ((X, Y, "absolute", ["bad", "bad"]), "levels must be"),
        ((X, Y, "absolute", []), "levels must be"),
        ((X, Y, "absolute", 1), "levels must be"),
        ((X, Y, "l1"), "loss must be"),
        ((X, Y, lambda s, y: np.log(s)), "loss is not finite"),
        ((X, Y, lambda s, y: np.mean(s)), "one number per row"),
        ((X, Y, fm.CustomLoss(lambda s, y: cp.abs(s - y.mean()))), "each row's own"),
        (
            ({"a": pd.Categorical([1, 2], [2, 1], True)}, pd.Categorical([1, 2], ordered=True)),
            "two orders",
        ),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(fm.InputError, match=message):
        fm.fit_sugeno_integral(*arguments)


@pytest.mark.parametrize(
    ("m", "levels", "message"),
    [(17, None, "is 16"), (16, 18, "levels=17"), (12, np.linspace(0, 1, 258), "levels=257")],
)
def test_sizes_past_the_limit_are_refused(m, levels, message):
    with pytest.raises(fm.SizeLimitError, match=message):
        fm.fit_sugeno_integral(np.zeros((2, m)), [0, 1], levels=levels)
