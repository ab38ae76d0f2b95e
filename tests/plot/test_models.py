"""The figures of fitted models."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fuzzymeasure as fm
from tests.tables import loans

X, AMOUNTS = loans.X[:250], loans.AMOUNTS[:250]
MODEL = fm.ChoquetRegressor(scaling="smooth").fit(X, AMOUNTS)
FIGURES = {
    "effects": fm.plot.effects,
    "explanation": lambda model, rows: fm.plot.explanation(model, rows.iloc[0], baseline=rows),
    "level_curves": lambda model, _: fm.plot.level_curves(model),
    "shapley": lambda model, _: fm.plot.shapley(model),
    "interactions": lambda model, _: fm.plot.interactions(model),
    "utilities": lambda model, _: fm.plot.utilities(model),
}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def panels(ax):
    return {panel.get_xlabel(): panel for panel in ax.figure.axes if panel.lines}


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_effects_are_mean_predictions_in_the_columns_units():
    drawn = panels(fm.plot.effects(MODEL, X))
    assert list(drawn)[:2] == ["income", "region"]
    debts, heights = drawn["debt"].lines[0].get_data()
    assert (debts[0], debts[-1]) == (X.debt.min(), X.debt.max())
    assert_allclose(heights, [MODEL.predict(X.assign(debt=debt)).mean() for debt in debts])
    gap = drawn["income"].lines[1].get_ydata()[0]
    assert gap == pytest.approx(MODEL.predict(X.assign(income=np.nan)).mean())
    regions = [label.get_text() for label in drawn["region"].get_xticklabels()]
    assert regions == sorted(loans.REGIONS, key=loans.REGIONS.get)


def test_the_bars_of_an_explanation_are_sorted_and_signed():
    ax = fm.plot.explanation(MODEL, X.iloc[3], baseline=X)
    parts = MODEL.explain(X[3:4], baseline=X).iloc[0].sort_values(key=abs, ascending=False)
    assert_allclose([bar.get_width() for bar in ax.patches], parts)
    assert [text.split(" = ")[0] for text in labels(ax)] == parts.index.tolist()
    assert f"region = {X.region[3]}" in labels(ax)
    assert len({(bar.get_width() > 0, bar.get_facecolor()) for bar in ax.patches}) == 2


@pytest.mark.parametrize("front", [[], [StandardScaler()]])
@pytest.mark.parametrize("kind", [pd.Series, dict, np.array])
def test_against_a_single_row_only_what_differs_has_a_bar(front, kind):
    rows = X[["income", "debt"]].fillna(10)
    table = rows.to_numpy() if kind is np.array else rows
    model = make_pipeline(*front, fm.ChoquetRegressor()).fit(table, AMOUNTS)
    pair = rows[:2].assign(income=50.0)
    ax = fm.plot.explanation(model, kind(pair.iloc[0]), baseline=kind(pair.iloc[1]))
    ours, theirs = model.predict(pair.to_numpy() if kind is np.array else pair)
    assert [bar.get_width() for bar in ax.patches] == [pytest.approx(ours - theirs), 0]
    assert ax.get_title() == f"prediction {ours:.4g}, against {theirs:.4g} for the baseline"


def test_effects_come_in_the_order_of_the_importances():
    # Changed alone, a or b moves the mean prediction less than c does. But they come together.
    draws = np.random.default_rng(0).random((3, 300))
    a, b, c = draws[0] < 0.15, (draws[0] < 0.12) | (draws[1] < 0.03), draws[2] < 0.5
    rows = pd.DataFrame({"a": a, "b": b, "c": c})
    model = fm.ChoquetRegressor(penalty=None).fit(rows, (a & b) + 0.14 * c)
    expected = model.importances(rows).sort_values(ascending=False).index.tolist()
    assert list(panels(fm.plot.effects(model, rows))) == expected
    assert expected[-1] == "c"


def test_effects_of_pairs_are_ordered_by_all_rows():
    rows = pd.DataFrame(np.random.default_rng(0).random((400, 10)), columns=[*"abcdefghij"])
    model = fm.ChoquetRegressor().fit(rows, rows.sum(axis=1))
    expected = model.importances(rows).sort_values(ascending=False).index.tolist()
    assert list(panels(fm.plot.effects(model, rows))) == expected


def test_the_dummies_of_a_column_count_by_their_sum():
    front = make_column_transformer(
        ("passthrough", ["debt"]), (OneHotEncoder(sparse_output=False), ["region"])
    )
    rows, of_region = X[["region", "debt"]], X.region.map(loans.REGIONS).astype(float)
    for weight, first in ((0.9, "region"), (1.1, "debt")):
        terms = [(t - t.mean()) / (t - t.mean()).abs().mean() for t in (of_region, rows.debt)]
        model = make_pipeline(front, fm.ChoquetRegressor(1, scaling="minmax"))
        model.fit(rows, terms[0] + weight * terms[1])
        assert next(iter(panels(fm.plot.effects(model, rows)))) == first


def test_the_mean_class_counts_from_the_worst():
    order, rows = ["low", "mid", "high"], X[["debt", "grade"]]
    model = fm.ChoquetOrdinalClassifier(order=order).fit(rows, loans.CLASSES[:250].astype(str))
    places = [order.index(label) for label in model.classes_]
    debts, heights = fm.plot.effects(model, rows, columns=["debt"]).lines[0].get_data()
    for debt, height in zip(debts[::10], heights[::10], strict=True):
        chances = model.predict_proba(rows.assign(debt=debt)).mean(axis=0)
        assert height == pytest.approx(chances @ places)


def test_shapley_bars_are_sorted_and_show_directions():
    ax = fm.plot.shapley(MODEL)
    assert labels(ax) == MODEL.measure_.shapley_values().sort_values().index[::-1].tolist()
    arrows = dict(zip(labels(ax), (text.get_text()[-1] for text in ax.texts), strict=True))
    assert arrows == {"income": "↑", "debt": "↓", "age": "~", "region": "~", "grade": "↑"}


@pytest.mark.parametrize("front", [[], [StandardScaler()]])
def test_level_curves_join_rows_of_equal_prediction(front):
    rows = X[["income", "debt", "age"]].fillna(10)
    model = make_pipeline(*front, fm.ChoquetRegressor(scaling="smooth")).fit(rows, AMOUNTS)
    ax = fm.plot.level_curves(model, ["income", "debt"], others=rows.iloc[0])
    assert ax.get_ylim() == pytest.approx(
        (rows.debt.min(), rows.debt.max()), abs=1
    )  # rounded knots
    curves = ax.collections[1]
    for level, path in zip(curves.levels, curves.get_paths(), strict=True):
        points = pd.DataFrame(path.vertices, columns=["income", "debt"]).assign(age=rows.age[0])
        assert_allclose(model.predict(points), level, atol=0.02)


def test_utilities_behind_other_steps_are_in_raw_units_or_say_that_they_are_not():
    rows = X[["debt", "age"]]
    alone, behind, one_way = (
        panels(fm.plot.utilities(make_pipeline(*front, fm.ChoquetRegressor()).fit(rows, AMOUNTS)))
        for front in ([], [StandardScaler()], [make_column_transformer((StandardScaler(), [0]))])
    )
    assert_allclose(behind["debt"].lines[0].get_data(), alone["debt"].lines[0].get_data())
    assert "(after the steps in front)" in next(iter(one_way)).replace("\n", " ")


def test_level_curves_name_levels_and_refuse_a_score_for_the_others():
    ax = fm.plot.level_curves(MODEL, ["debt", "grade"], others={"region": "east"})
    assert labels(ax) == loans.GRADES
    for others in (0.2, {"region": "abroad"}):
        with pytest.raises(fm.InputError, match="others"):
            fm.plot.level_curves(MODEL, ["debt", "grade"], others=others)


@pytest.mark.parametrize("figure", FIGURES)
def test_a_pipeline_is_drawn_under_the_names_of_its_columns(figure):
    front = make_column_transformer(
        (SimpleImputer(), ["debt", "income"]),
        (OneHotEncoder(sparse_output=False), ["region"]),
        verbose_feature_names_out=False,
    )
    model = make_pipeline(front, fm.ChoquetOrdinalClassifier()).fit(X, loans.CLASSES[:250])
    texts = [text.get_text() for text in FIGURES[figure](model, X).figure.findobj(Text)]
    assert any(text.startswith("debt") for text in texts)


@pytest.mark.slow
@pytest.mark.parametrize("figure", ["effects", "explanation", "level_curves", "shapley"])
def test_long_names_fit_and_stay_text(figure):
    names = [rf"the mean $\concavity$ of the nuclei in sample {i}" for i in range(6)]
    rows = pd.DataFrame(np.random.default_rng(0).random((80, 6)), columns=names)
    target = np.where(rows.sum(axis=1) > 3, r"$\yes$", r"$\no$")
    rows[names[0]] = np.where(rows[names[0]] > 0.5, r"$\high$", r"$\low$")
    page = FIGURES[figure](fm.ChoquetClassifier(1).fit(rows, target), rows).figure
    page.canvas.draw()
    drawn, room = page.get_tightbbox(), page.bbox_inches.padded(0.02)
    assert room.contains(*drawn.min)
    assert room.contains(*drawn.max)


def test_pairs_that_no_row_shows_are_not_drawn():
    rows = pd.get_dummies(X.region, drop_first=True).assign(debt=X.debt)
    image = fm.plot.interactions(fm.ChoquetRegressor().fit(rows, AMOUNTS)).images[0].get_array()
    assert image.mask.sum() == image.mask[:3, :3].sum() == 6


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: fm.plot.effects(fm.ChoquetRegressor(), X), "Call fit first"),
        (lambda: fm.plot.effects(MODEL.measure_, X), "model must be"),
        (lambda: fm.plot.effects(MODEL, X, columns=["dept"]), "Did you mean 'debt'"),
        (lambda: fm.plot.explanation(MODEL, X[:2]), "one row"),
    ],
)
def test_faults_are_named_and_leave_no_figure(draw, message):
    with pytest.raises(fm.InputError, match=message):
        draw()
    assert not pyplot.get_fignums()


def test_effects_read_labels_as_the_model_does_and_say_what_they_leave_out():
    rows = X.assign(region=" " + X.region, blank="", shop=[f"shop {i % 15}" for i in range(250)])
    drawn = panels(fm.plot.effects(fm.ChoquetRegressor(scaling="smooth").fit(rows, AMOUNTS), rows))
    assert list(drawn)[:2] == ["income", "region"]
    assert drawn["shop"].get_title() == "the 10 most common of 15 levels"


def test_pooled_levels_are_drawn_as_one():
    shops = [f"shop {i // 2}" if i < 60 else f"Chain {i % 12}" for i in range(250)]
    rows = X[["debt"]].assign(shop=shops)
    model = fm.ChoquetRegressor().fit(rows, AMOUNTS + 5 * rows.shop.str.startswith("shop"))
    panel = fm.plot.effects(model, rows.assign(shop=rows.shop.str.upper()), columns=["shop"])
    assert panel.get_xticklabels()[-1].get_text() == "(rare levels)"
    assert panel.get_title() == "the 10 most common of 13 levels"
    expected = model.predict(rows.assign(shop="shop 0")).mean()
    assert panel.lines[0].get_ydata()[-1] == pytest.approx(expected)
    assert len(panels(fm.plot.utilities(model))["shop"].lines[0].get_xdata()) == 13
    assert fm.plot.level_curves(model).get_ylim()[1] == pytest.approx(12.5, abs=0.01)


def _mixed_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.random(40), "kind": rng.choice(["a", "b"], 40)})
    return X, X["size"] + (X["kind"] == "b")


def _heights(ax):
    return [line.get_ydata() for panel in ax.figure.findobj(pyplot.Axes) for line in panel.lines]


def test_effects_ignore_a_further_categorical_column_of_a_polars_table():
    pl = pytest.importorskip("polars")
    X, y = _mixed_table()
    model = fm.ChoquetRegressor().fit(X, y)
    wider = pl.DataFrame(X.to_dict("list")).with_columns(note=pl.lit("x").cast(pl.Categorical))
    expected, found = (np.hstack(_heights(fm.plot.effects(model, rows))) for rows in (X, wider))
    assert_allclose(found, expected)


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_effects_of_a_model_of_an_array_take_a_table_with_names():
    X, y = _mixed_table()
    named, plain = (fm.ChoquetRegressor().fit(rows, y) for rows in (X, X.to_numpy()))
    expected, found = (np.hstack(_heights(fm.plot.effects(model, X))) for model in (named, plain))
    assert_allclose(found, expected)


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
def test_a_utility_that_is_made_of_steps_is_drawn_so(direction):
    scaler = fm.CriteriaScaler("ecdf", directions=direction).fit([[0.0], [0.0], [1.0], [10.0]])
    line = fm.plot.utilities(scaler).lines[0]
    between = np.interp(5, *line.get_path().vertices.T)
    knot = 1 if direction == "increasing" else 2
    assert scaler.transform([[5.0]]) == scaler.transform([[[0.0, 1.0, 10.0][knot]]])
    assert between == pytest.approx(line.get_ydata()[knot])
