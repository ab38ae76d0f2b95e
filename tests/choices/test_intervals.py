"""The intervals of ChoquetChoiceModel, against a sandwich that is written out plainly."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import fuzzymeasure as fm
from fuzzymeasure._learning.choices import intervals
from tests.choices.trips import CRITERIA, DIRECTIONS, IN_ONE_TURN, keys, own_tastes, trips

TABLE = trips(240, own_tastes, people=12)


def fit(table=TABLE, person=False, weights=None, **arguments):
    arguments = {"k_additive": 2, "scaling": "minmax", "alpha": 0} | arguments
    model = fm.ChoquetChoiceModel(directions=DIRECTIONS, **arguments)
    return model.fit(table[CRITERIA], table.chosen, **keys(table, person), sample_weight=weights)


def errors(model):
    return np.concatenate([table.error for table in model.intervals()])


def plain_errors(model, clusters):
    sets = [s for k in range(model.k_additive_) for s in combinations(CRITERIA, k + 1)]
    utilities = pd.DataFrame(np.asarray(model.scaler_.transform(TABLE[CRITERIA])), TABLE.index)
    minima = [utilities[list(map(CRITERIA.index, s))].min(axis=1) for s in sets]
    design = pd.concat([*minima, TABLE["mode"] == "car", TABLE["mode"] == "rail"], axis=1) * 1.0
    p = model.predict_proba(TABLE[CRITERIA], **keys(TABLE))
    design -= design.mul(p, axis=0).groupby(TABLE.trip).transform("sum")
    bread = np.linalg.inv(design.to_numpy().T * p @ design.to_numpy())
    sums = design[TABLE.chosen].groupby(clusters).sum().to_numpy()
    covariance = (bread @ sums.T @ sums @ bread * len(sums) / (len(sums) - 1))[:-2, :-2]

    def indices(mobius):
        mu = fm.SetFunction.from_mobius(dict(zip(sets, mobius / mobius.sum(), strict=True)))
        pairs = mu.interaction_matrix().to_numpy()[np.triu_indices(3, 1)]
        return np.append(mu.shapley_values(), pairs if len(sets) > 3 else [])

    mobius = model.scale_ * np.array([model.measure_.mobius(s) for s in sets])
    slopes = optimize.approx_fprime(mobius, indices)
    return np.sqrt(np.diag(slopes @ covariance @ slopes.T))


@pytest.mark.parametrize("k", [1, 2, 3])
def test_without_people_each_choice_is_a_cluster(k):
    model = fit(k_additive=k)
    assert errors(model) == pytest.approx(plain_errors(model, TABLE.trip), rel=1e-3)
    assert "take 240 choices as independent" in model.summary()


@IN_ONE_TURN
def test_a_plain_summary_has_intervals_that_respect_the_people():
    model = fit(person=True)
    assert errors(model) == pytest.approx(plain_errors(model, TABLE.person), rel=1e-3)
    assert errors(model)[0] > 1.5 * errors(fit())[0]
    estimate, error, low, high = model.intervals(0.5)[0].loc["price"]
    assert (low, high) == pytest.approx(stats.t.interval(0.5, 11, estimate, error))
    shapley, pairs = model.intervals()
    assert "[{low:.3f}, {high:.3f}]".format(**shapley.loc["price"]) in model.summary()
    assert "[{low:+.3f}, {high:+.3f}]".format(**pairs.loc["price", "comfort"]) in model.summary()
    assert "take 12 people as independent" in model.summary()
    with pytest.raises(fm.InputError, match="confidence must lie between"):
        model.intervals(95)


def test_whole_weights_are_more_choices_and_others_are_not():
    bounds = dict.fromkeys(CRITERIA, (0, 100))  # or the weights would move the knots
    once, four, other = (
        errors(fit(weights=np.full(len(TABLE), weight), k_additive=1, bounds=bounds))
        for weight in (1, 4, 4.5)
    )
    assert (four, other) == (pytest.approx(once / 2, rel=5e-3), pytest.approx(once))


def test_learned_curves_widen_them_and_parts_of_the_rows_change_nothing(monkeypatch):
    smooth = errors(fit(scaling="smooth", alpha=1e-5))
    assert smooth[:3].sum() > 1.2 * errors(fit())[:3].sum()
    monkeypatch.setattr(intervals, "_ENTRIES", 1000)
    assert errors(fit(scaling="smooth", alpha=1e-5)) == pytest.approx(smooth)


def test_a_column_for_which_the_constants_can_stand_gets_the_widest_interval():
    X = TABLE[CRITERIA].assign(car=TABLE["mode"] == "car")
    model = fm.ChoquetChoiceModel(1, scaling="minmax", alpha=0).fit(X, TABLE.chosen, **keys(TABLE))
    assert model.intervals()[0].loc["car", ["low", "high"]].tolist() == [0, 1]


def test_a_measure_that_is_too_large_says_why_it_has_none(monkeypatch):
    monkeypatch.setattr(intervals, "_MOST_COEFFICIENTS", 5)
    assert "There are no intervals" in fm.ChoquetChoiceModel.from_json(fit().to_json()).summary()
