"""What ChoquetChoiceModel learns and reports, against statsmodels and known chances."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold

import fuzzymeasure as fm
from fuzzymeasure._learning.choices import search
from tests.choices.trips import (
    CRITERIA,
    DIRECTIONS,
    IN_ONE_TURN,
    MODES,
    excess_loss,
    keys,
    linear,
    own_tastes,
    trips,
)

LOGIT = {"k_additive": 1, "scaling": "minmax", "alpha": 0}
SMOOTH = {"k_additive": 1, "scaling": "smooth", "alpha": 1e-5}


def fit(table, columns=CRITERIA, person=False, directions=DIRECTIONS, **arguments):
    model = fm.ChoquetChoiceModel(directions=directions, **arguments)
    return model.fit(table[columns], table.chosen, **keys(table, person))


@pytest.fixture(scope="module")
def table():
    return trips()


@pytest.fixture(scope="module")
def logit(table):
    return fit(table, **LOGIT)


@pytest.fixture(scope="module")
def reference(table):
    discrete = pytest.importorskip("statsmodels.discrete.conditional_models")
    design = table[CRITERIA].join(pd.get_dummies(table["mode"], drop_first=True, dtype=float))
    model = discrete.ConditionalLogit(table.chosen * 1, design, groups=table.trip)
    result = model.fit(method="newton")
    return result, (design @ result.params).groupby(table.trip).transform(softmax)


def test_with_nothing_to_tune_it_is_the_conditional_logit(table, logit, reference):
    result, chances = reference
    assert logit.cv_results_.empty
    assert logit.directions_["comfort"] == "increasing"
    assert logit.predict_proba(table[CRITERIA], **keys(table)) == pytest.approx(chances, abs=1e-5)
    null = -np.log(table.groupby("trip").size()).sum()
    assert logit.log_likelihoods_.tolist() == pytest.approx([null, result.llf, result.llf])
    assert logit.score(table[CRITERIA], table.chosen, **keys(table)) == pytest.approx(
        result.llf / 300
    )
    constants = (logit.constants_ - logit.constants_["bus"])[1:]
    assert constants.tolist() == pytest.approx(result.params[3:].tolist(), abs=1e-4)
    assert f"this model        {result.llf:.1f}  {1 - result.llf / null:.3f}" in logit.summary()


def test_without_smooth_curves_a_column_that_turns_gets_the_sign_of_the_logit():
    table = trips(utility=lambda t: linear(t) - ((t.time - 60) / 15) ** 2)
    found = fit(table, directions="auto", **LOGIT)
    signs = (DIRECTIONS | {"time": word} for word in ("increasing", "decreasing"))
    best = max(
        fit(table, directions=each, **LOGIT).log_likelihoods_["population"] for each in signs
    )
    assert found.log_likelihoods_["population"] == pytest.approx(best)


def test_explanations_are_the_terms_of_the_logit(table, logit, reference):
    terms = table[CRITERIA] * reference[0].params[CRITERIA]
    terms -= terms.groupby(table.trip).transform("mean")
    parts = logit.explain(table[CRITERIA], **keys(table))
    pd.testing.assert_frame_equal(parts[CRITERIA], terms, atol=1e-4)
    sizes = terms.abs().sum()
    assert logit.feature_importances_ == pytest.approx(sizes / sizes.sum(), abs=1e-4)


def test_shares_and_elasticities_follow_the_formulas_of_the_logit(table, logit, reference):
    result, chances = reference
    observed = table.groupby("mode").chosen.sum() / 300
    assert logit.shares(table[CRITERIA], **keys(table)).to_dict() == pytest.approx(
        dict(observed), abs=1e-5
    )
    rest = table[table["mode"] != "car"]
    scaled = chances[rest.index] / chances[rest.index].groupby(rest.trip).transform("sum")
    weights = rest.trip % 3
    expected = (scaled * weights).groupby(rest["mode"]).sum() / 300
    shares = logit.shares(rest[CRITERIA], **keys(rest), sample_weight=weights)
    assert shares.to_dict() == pytest.approx(dict(expected), abs=1e-5)

    p, x = (
        table.assign(v=v).pivot_table("v", "trip", "mode", fill_value=0)
        for v in (chances, table.price)
    )
    expected = result.params["price"] * (np.diag((p * x).sum()) - (p * x).T @ p) / p.sum()
    found = logit.elasticities(table[CRITERIA], "price", **keys(table))
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), rel=0.03)


def test_it_finds_a_complementary_pair():
    def both(t):
        return 7 * np.minimum((12 - t.price) / 10, t.comfort) - 0.02 * t.time

    model = fit(trips(700, both), scaling="minmax")
    assert model.measure_.interaction_matrix().loc["price", "comfort"] > 0.6
    assert excess_loss(model, trips(500, both, seed=1)) < 0.015
    additive = fit(trips(700, both), **model.best_params_ | {"k_additive": 1})
    assert model.log_likelihoods_["additive"] == pytest.approx(
        additive.log_likelihoods_["population"]
    )


def test_it_learns_a_step_a_turn_levels_and_gaps():
    def bent(t):
        seat = t.seat.map({"soft": 1, "hard": 0, "none": -1})
        return -2 * (t.price > 7) - ((t.time - 50) / 18) ** 2 + seat + 2 * t.comfort.clip(0.2)

    train, test = (
        t.assign(comfort=t.comfort.where(t.comfort > 0.2))
        for t in (trips(1200, bent), trips(500, bent, seed=1))
    )
    model = fit(train, [*CRITERIA, "seat"], directions="auto", **SMOOTH)
    assert model.directions_.tolist() == ["decreasing", "free", "increasing", "free"]
    assert model.scaler_.curves_["seat"].sort_values().index.tolist() == ["none", "hard", "soft"]
    assert model.scaler_.missing_utilities_["comfort"] < 0.25
    assert excess_loss(model, test, [*CRITERIA, "seat"]) < 0.03


def test_meaningless_labels_get_little_importance():
    table = trips(600)
    table["shop"] = np.random.default_rng(0).integers(80, size=len(table)).astype(str) + "x"
    assert fit(table, [*CRITERIA, "shop"], **SMOOTH).feature_importances_[-1] < 0.05


def test_alternatives_differ_only_where_that_pays():
    def by_mode(t):
        car = t["mode"] == "car"
        return -0.6 * t.price * ~car - 0.1 * t.time * car + car * (t.trip % 7 - 1) / 2

    arguments = {"scaling": "smooth", "k_additive": [1], "alpha": [1e-4, 1e-5]}
    assert not fit(trips(600), **arguments).measures_
    train, test = (
        t.assign(income=t.trip % 7) for t in (trips(600, by_mode), trips(seed=1, utility=by_mode))
    )
    model = fit(train, [*CRITERIA, "income"], **arguments)
    assert list(model.measures_) == list(model.scalers_) == list(MODES)
    assert model.measures_["car"].shapley_values()["time"] > 0
    assert excess_loss(model, test, [*CRITERIA, "income"]) < 0.04


@IN_ONE_TURN
def test_people_get_their_own_tastes_and_strangers_the_populations():
    train, test = trips(600, own_tastes, people=20), trips(300, own_tastes, people=20, seed=1)
    model, pooled = fit(train, person=True, **LOGIT), fit(train, **LOGIT)
    assert excess_loss(model, test, person=True) < excess_loss(pooled, test) / 3
    price = pd.Series(
        {who: mu.shapley_values()["price"] for who, mu in model.person_measures_.items()}
    )
    assert price[1::2].min() > price[::2].max()
    assert (model.person_constants_.idxmax(axis=1) == MODES[np.arange(20) % 3]).mean() >= 0.9
    mixed = test.assign(person=test.person.where(test.person < 10, test.person + 100))
    own, common = (m.predict_proba(test[CRITERIA], **keys(test, True)) for m in (model, pooled))
    expected = np.where(test.person < 10, own, common)
    assert model.predict_proba(mixed[CRITERIA], **keys(mixed, True)) == pytest.approx(expected)


@pytest.mark.parametrize("people", [pytest.param(10, marks=pytest.mark.slow), 200])
def test_people_who_are_alike_or_seen_once_lose_little(people):
    train, test = trips(200, people=people), trips(people=people, seed=1)
    model = fit(train, person=True, **LOGIT)
    assert excess_loss(model, test, person=True) < excess_loss(model, test) + 0.01


@IN_ONE_TURN
def test_a_stated_direction_holds_for_everyone_against_the_data_and_beyond_them():
    def contrary(t):
        return own_tastes(t) + 0.8 * t.price * ((t["mode"] == "car") | (t.person < 2))

    table = trips(200, contrary, people=6)
    model = fit(table, person=True, per_alternative=True, **SMOOTH | {"k_additive": 2})
    prices = np.linspace(-5, 30, 15)
    table = table.assign(person=table.trip % 8)  # with two strangers
    for mode in MODES:
        rows = table["mode"] == mode
        tables = (table[CRITERIA].assign(price=table.price.mask(rows, price)) for price in prices)
        chances = np.array([model.predict_proba(X, **keys(table, True))[rows] for X in tables])
        assert np.diff(chances, axis=0).max() <= 1e-12
    assert (chances[-1] < chances[0] - 0.1).any()


@IN_ONE_TURN
def test_folds_keep_people_whole(monkeypatch):
    seen, on_fold = [], search._on_fold

    def watched(fitter, test, candidates):
        seen.append((set(fitter.offers.person), set(test.person)))
        return on_fold(fitter, test, candidates)

    monkeypatch.setattr(search, "_on_fold", watched)
    fit(trips(100, own_tastes, people=6), person=True, cv=3, **LOGIT | {"alpha": [1e-3, 1]})
    assert {(len(train), len(test), len(train | test)) for train, test in seen} == {(4, 2, 6)}


def test_held_out_losses_are_those_of_separate_fits(table):
    splits = list(GroupKFold(2).split(table, groups=table.trip))
    model = fit(table, cv=splits, per_alternative=False, **SMOOTH | {"alpha": [1e-3, 1]})
    for alpha, loss in model.cv_results_[["alpha", "loss"]].to_numpy():
        parts = [
            (fit(table.iloc[a], **SMOOTH | {"alpha": alpha}), table.iloc[b]) for a, b in splits
        ]
        scores = [each.score(t[CRITERIA], t.chosen, **keys(t)) for each, t in parts]
        assert loss == pytest.approx(-np.mean(scores), abs=1e-3)
    assert model.alpha_ == 1e-3
    with pytest.raises(fm.InputError, match="both trains and tests on the group of row"):
        fit(table, cv=list(KFold(3, shuffle=True, random_state=0).split(table)))


@pytest.mark.parametrize("scaling", ["rank", "ecdf", "learned", {"rank": 1, "smooth": 1}])
def test_every_scaling_comes_near_a_linear_truth(table, scaling):
    model = fit(table, **SMOOTH | {"scaling": scaling})
    assert excess_loss(model, trips(seed=1)) < 0.03


@pytest.mark.slow
@IN_ONE_TURN
def test_a_self_tuned_fit_ignores_the_order_of_rows_and_the_workers(capsys):
    table = trips(150, own_tastes, people=10)
    model = fit(table, person=True)
    assert not capsys.readouterr().err
    shuffled = table.sample(frac=1, random_state=0)
    other = clone(model).set_params(n_jobs=2, verbose=True)
    other.fit(shuffled[CRITERIA], table.chosen, **keys(table, True))  # matched by their labels
    assert {"Cross-validating", "Pulling"} <= set(capsys.readouterr().err.replace(":", "").split())
    assert other.cv_results_.loss.tolist() == pytest.approx(
        model.cv_results_.loss.tolist(), abs=1e-4
    )
    ours, theirs = (m.predict_proba(table[CRITERIA], **keys(table, True)) for m in (model, other))
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("person", [False, True])
def test_attributes_that_are_set_by_hand_are_matched_by_label(table, person):
    model = fit(table, person=person, per_alternative=True, **SMOOTH)
    expected = model.predict_proba(table[CRITERIA], **keys(table, person))
    for name in ("measures_", "person_measures_"):
        own = reversed(getattr(model, name).items())
        setattr(model, name, {label: mu._reordered(CRITERIA[::-1]) for label, mu in own})
    model.constants_ = model.constants_[::-1]
    found = model.predict_proba(table[CRITERIA], **keys(table, person))
    np.testing.assert_allclose(found, expected)


def test_a_measure_and_a_new_constant_can_be_set_by_hand(table):
    model, rows = fit(table, **LOGIT), table[CRITERIA][:2]
    weights = {name: float(name == CRITERIA[0]) for name in reversed(CRITERIA)}
    model.measure_, model.scale_ = fm.FuzzyMeasure.from_weights(weights), 2.0
    model.constants_["tram"] = 0.7
    scores = 2 * model.scaler_.transform(rows)[:, 0] + [0.7, model.constants_[MODES[0]]]
    found = model.predict_proba(rows, [0, 0], ["tram", MODES[0]])
    np.testing.assert_allclose(found, softmax(scores))

    model.measure_ = fm.FuzzyMeasure.from_weights([0.5, 0.5])
    with pytest.raises(fm.InputError, match="measure_ must be a FuzzyMeasure on the criteria"):
        model.predict_proba(rows, [0, 0], MODES[:2])
