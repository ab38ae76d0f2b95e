"""ChoquetChoiceModel on awkward tables, and saved and drawn."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

import fuzzymeasure as fm
from tests.choices.trips import CRITERIA, DIRECTIONS, IN_ONE_TURN, MODES, keys, own_tastes, trips
from tests.saved.test_catalogue import modules_named_by

TABLE = trips(120, people=6)
X = TABLE[CRITERIA]
FIXED = {"k_additive": 2, "scaling": "smooth", "alpha": 1e-3, "directions": DIRECTIONS}


def fit(table=TABLE, settings=None, **given):
    data = {"X": table[CRITERIA], "chosen": table.chosen, **keys(table)} | given
    return fm.ChoquetChoiceModel(**FIXED | (settings or {})).fit(**data)


def chances(model):
    return model.predict_proba(X, **keys(TABLE))


@pytest.fixture(scope="module")
def plain():
    return fit()


@pytest.fixture(scope="module")
@IN_ONE_TURN
def full():
    table = trips(120, own_tastes, people=6)
    table["comfort"] = table.comfort.where(table.trip % 9 > 0)
    table["mode"] = table["mode"].replace({"bus": "_$bus$"})
    data = {"X": table[[*CRITERIA, "seat"]], **keys(table, True)}
    return fit(table, {"per_alternative": True}, **data), data


def test_counts_weights_and_repeats_are_one_thing():
    twice = TABLE[TABLE.trip < 40]
    other = twice.assign(trip=twice.trip + 1000, chosen=~twice.trip.duplicated())
    counts = TABLE.chosen + other.chosen.astype(int).reindex(TABLE.index, fill_value=0)
    repeated = fit(pd.concat([TABLE, other], ignore_index=True))
    assert chances(fit(chosen=counts)) == pytest.approx(chances(repeated), abs=1e-5)
    repeated = fit(pd.concat([TABLE, twice.assign(trip=twice.trip + 1000)], ignore_index=True))
    weighted = fit(sample_weight={trip: 1 + (trip < 40) for trip in range(120)})
    assert chances(weighted) == pytest.approx(chances(repeated), abs=1e-5)
    assert weighted.n_choices_ == 160


def test_rows_of_no_weight_leave_no_trace(plain):
    others = TABLE.assign(trip=TABLE.trip + 1000, price=-TABLE.price, mode="tram")
    table = pd.concat([others, TABLE], ignore_index=True)
    model = fit(table, sample_weight=table.trip < 1000)
    assert model.constants_.to_dict() == pytest.approx(plain.constants_.to_dict())
    assert chances(model) == pytest.approx(chances(plain))


def test_arrays_and_labels_of_other_kinds_give_the_same_model(plain):
    values, pairs = X.to_numpy(copy=True), list(zip(TABLE.person, TABLE.trip // 6, strict=True))
    values.setflags(write=False)
    labels = {"situation": pairs, "alternative": pd.Categorical(TABLE["mode"], [*MODES, "tram"])}
    model = fm.ChoquetChoiceModel(**FIXED | {"directions": {0: "decreasing", 1: "decreasing"}})
    model.fit(values, TABLE.chosen.tolist(), **labels)
    assert model.predict_proba(values, **labels) == pytest.approx(chances(plain), abs=1e-6)
    assert model.predict_proba(values[:1], [0], ["car"]).tolist() == [1]


def test_one_label_for_all_rows_is_like_none():
    ours, theirs = (fit(alternative=labels) for labels in (["bus"] * len(X), None))
    assert ours.constants_.to_dict() == {"bus": 0}
    assert ours.log_likelihoods_.tolist() == pytest.approx(theirs.log_likelihoods_.tolist())


def test_an_alternative_that_nobody_chose_keeps_a_small_chance():
    table = TABLE[~TABLE.trip.isin(TABLE.trip[TABLE.chosen & (TABLE["mode"] == "bus")])]
    assert 0 < fit(table).shares(table[CRITERIA], **keys(table))["bus"] < 0.01


def test_a_new_alternative_or_level_gets_the_mean_and_a_warning(full):
    model, data = full
    rows = data["X"].iloc[:2].assign(seat=["soft", "bunk"])
    with pytest.warns(fm.FuzzyMeasureWarning) as caught:
        parts = model.explain(rows, alternative=["tram", "tram"])
    assert ["'bunk'" in str(w.message) or "'tram'" in str(w.message) for w in caught] == [True] * 2
    utilities = model.scaler_.transform(rows.iloc[:1])
    assert parts.sum(axis=1).iloc[0] == pytest.approx(
        model.scale_ * model.measure_.choquet(utilities)[0]
    )


@pytest.mark.parametrize("settings", [{}, {"scaling": "minmax", "alpha": 0}])
def test_a_column_that_each_situation_shares_is_ignored_with_a_warning(settings):
    with pytest.warns(fm.FuzzyMeasureWarning, match="the same 'income' in all rows of each"):
        model = fit(settings=settings, X=X.assign(income=TABLE.trip % 5))
    assert model.measure_.shapley_values()["income"] == pytest.approx(0, abs=1e-4)
    found = model.predict_proba(X.assign(income=3), **keys(TABLE))
    assert found == pytest.approx(chances(fit(settings=settings)), abs=1e-3)


def test_directions_against_the_data_leave_the_constants():
    with pytest.warns(fm.FuzzyMeasureWarning, match="best scale is 0"):
        model = fit(settings={"directions": "increasing", "scaling": "rank"}, X=X[["price"]])
    assert "The scale is 0" in model.summary()
    shares = model.shares(X, **keys(TABLE))
    assert shares.tolist() == pytest.approx(TABLE.groupby("mode").chosen.sum() / 120, abs=1e-3)
    with pytest.raises(fm.InputError, match="a scale above 0"):
        model.intervals()


def test_separable_choices_name_alpha_and_get_wide_intervals():
    cheapest = TABLE.price == TABLE.price.groupby(TABLE.trip).transform("min")
    with pytest.warns(fm.FuzzyMeasureWarning, match="set alpha above 0"):
        model = fit(settings={"k_additive": 1, "scaling": "minmax", "alpha": 0}, chosen=cheapest)
    assert model.intervals()[0].loc["price", "high"] == 1


@pytest.mark.parametrize("owner", ["trip", pytest.param("person", marks=pytest.mark.slow)])
@IN_ONE_TURN
def test_a_model_keeps_nothing_that_only_one_chooser_has(owner):
    incomes = np.random.default_rng(0).uniform(1e3, 1e4, 120).round(3)[TABLE[owner]]
    seats = TABLE.seat.mask(TABLE[owner] == 0, "my own cushion")
    person = TABLE.person if owner == "person" else None
    given = {"X": X.assign(income=incomes, seat=seats), "person": person}
    text = fit(settings={"per_alternative": True, "k_additive": 1}, **given).to_json()
    assert "soft" in text
    assert "cushion" not in text
    assert not any(str(income) in text for income in incomes)


def test_a_forecast_beyond_the_curves_warns_unless_bounds_reach_there(plain):
    dearer = X.assign(price=X.price + 8 * (TABLE["mode"] == "car"))
    with pytest.warns(fm.FuzzyMeasureWarning, match="'price' lies outside .* bounds="):
        plain.shares(dearer, **keys(TABLE))
    model = fit(settings={"scaling": "minmax", "bounds": {"price": (0, 20)}})
    assert model.shares(dearer, **keys(TABLE))["car"] < model.shares(X, **keys(TABLE))["car"] / 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": X.assign(id=TABLE.trip)}, "'id' of X is the same as situation"),
        ({"X": X.assign(id=TABLE["mode"])}, "'id' of X is the same as alternative"),
        (
            {"X": X.assign(id=TABLE.person), "person": TABLE.person},
            "'id' of X is the same as person",
        ),
        ({"X": X.assign(y=TABLE.chosen)}, "'y' of X is the same as chosen"),
        ({"X": X.assign(id="row " + TABLE.index.astype(str))}, "'id' of X .* identifiers"),
        ({"situation": "trip"}, "situation must hold a label for each row"),
        ({"situation": TABLE.index}, "No situation has more than one row"),
        ({"situation": TABLE.trip // 6}, "chosen marks several rows of the situation 0"),
        ({"chosen": TABLE.chosen & (TABLE.trip != 7)}, "none of the rows of the situation 7"),
        ({"alternative": TABLE.index}, "alternative has 3.. labels"),
        ({"alternative": TABLE["mode"].where(TABLE.index != 2)}, "alternative is missing at row 2"),
        ({"alternative": MODES}, "alternative has 3"),
        ({"person": TABLE["mode"]}, "person differs between the rows of the situation 0"),
        ({"sample_weight": TABLE.price}, "sample_weight differs between the rows"),
        ({"settings": {"per_alternative": True}, "alternative": None}, "needs alternative"),
        ({"settings": {"per_alternative": "yes"}}, "per_alternative"),
        ({"settings": {"scaling": "linear"}}, "scaling must be one of"),
        ({"settings": {"alpha": -1}}, "alpha must be"),
        ({"settings": {"alpha": [1, 2]}, "table": TABLE[TABLE.trip == 0]}, "one situation"),
    ],
)
def test_a_fit_names_the_fault(given, message):
    with pytest.raises(fm.InputError, match=message):
        fit(**given)


def test_a_prediction_names_the_fault(full):
    model, data = full
    with pytest.raises(NotFittedError):
        fm.ChoquetChoiceModel().predict_proba(**data)
    with pytest.raises(fm.InputError, match="fitted with alternative"):
        model.predict_proba(data["X"], data["situation"])
    with pytest.raises(fm.InputError, match="'seat' holds categories"):
        model.elasticities(column="seat", **data)
    with pytest.raises(fm.InputError, match="alternative must name"):
        fit(alternative=None).shares(X, TABLE.trip, None)


def test_a_saved_model_opens_as_it_was(full):
    bare = (
        fit(settings={"scaling": ["rank", "minmax"]}, alternative=None),
        {"X": X, "situation": TABLE.trip},
    )
    for model, data in (full, bare):
        assert modules_named_by(model) == {"fuzzymeasure._pickling"}
        text = model.to_json()
        for opened in (fm.ChoquetChoiceModel.from_json(text), pickle.loads(pickle.dumps(model))):
            assert (opened.predict_proba(**data) == model.predict_proba(**data)).all()
            assert (opened.summary(), opened.to_json()) == (model.summary(), text)
        assert not any(repr(price) in text for price in TABLE.price)


def test_a_damaged_document_names_its_field(full):
    document = json.loads(full[0].to_json())
    for key in document.keys() - {"format"}:
        shortened = document[key][1:] if isinstance(document[key], list) else None
        with pytest.raises(fm.InputError, match="The JSON is invalid"):
            fm.ChoquetChoiceModel.from_json(json.dumps(document | {key: shortened}))


def test_figures_show_each_alternatives_curve_and_a_rows_lead(full):
    Figure = pytest.importorskip("matplotlib.figure").Figure
    (model, data), figure = full, Figure()
    fm.plot.utilities(model, ax=figure.add_subplot())
    panel = figure.axes[1]
    assert [t.get_text() for t in panel.get_legend().get_texts()] == [*model.scalers_, "(mean)"]
    scalers = [*model.scalers_.values(), model.scaler_]
    for line, scaler in zip(panel.lines, scalers, strict=True):
        assert line.get_ydata() == pytest.approx(scaler.curves_["price"].to_numpy())
    gaps = [line.get_ydata()[0] for line in figure.axes[3].lines[len(scalers) :]]
    assert gaps == pytest.approx([scaler.missing_utilities_["comfort"] for scaler in scalers])
    last = fm.plot.utilities(Pipeline([("choices", model)]), ax=Figure().add_subplot())
    assert len(last.figure.axes[1].lines) == len(scalers)
    rows = data["X"].iloc[30:32]
    ax = fm.plot.explanation(model, rows.iloc[0], rows.iloc[1:], ax=Figure().add_subplot())
    lead = model.scale_ * np.subtract(*model.measure_.choquet(model.scaler_.transform(rows)))
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(lead)
    assert ax.get_xlabel().endswith("(mean over the alternatives)")
    ax = fm.plot.shapley(model, intervals=model.intervals()[0], ax=Figure().add_subplot())
    assert ax.patches[0].get_width() == pytest.approx(model.measure_.shapley_values().max())
    assert ax.get_xlabel().endswith("(mean over the alternatives)")
    with pytest.raises(fm.InputError, match="pass its measure_"):
        fm.plot.level_curves(model)


def test_a_pair_that_no_row_shows_is_grey_and_has_no_interval():
    Figure = pytest.importorskip("matplotlib.figure").Figure
    model = fit(X=X.assign(soft=TABLE.seat == "soft", hard=TABLE.seat == "hard"))
    drawn = fm.plot.interactions(model, ax=Figure().add_subplot()).images[0].get_array()
    assert np.argwhere(drawn.mask).tolist() == [[3, 4], [4, 3]]
    assert len(pairs := model.intervals()[1]) == 9
    assert ("soft", "hard") not in pairs.index
