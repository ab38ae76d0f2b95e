import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fuzzymeasure as fm
from fuzzymeasure import plot
from tests.fusion.data import fuse, named, outputs, sources
from tests.saved.test_catalogue import modules_named_by

Fusion = fm.ChoquetFusionClassifier
P, Y = outputs(100)


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("labels", "per_class"),
    [([0, 1, 2], False), (list("xyz"), True), (pd.date_range("2020", periods=3), True)],
)
def test_a_reopened_model_is_the_same(labels, per_class):
    y = np.asarray(labels)[Y]
    fusion = fuse(P, y, per_class=per_class)
    assert modules_named_by(fusion) == {"fuzzymeasure._pickling"}
    for opened in (Fusion.from_json(fusion.to_json()), pickle.loads(pickle.dumps(fusion))):
        np.testing.assert_array_equal(opened.predict_proba(P), fusion.predict_proba(P))
        np.testing.assert_array_equal(opened.predict(P), fusion.predict(P), strict=True)
        pd.testing.assert_frame_equal(opened.explain(P), fusion.explain(P))
        assert (opened.summary(), opened.to_json()) == (fusion.summary(), fusion.to_json())
        assert opened.fit(P, y).get_params() == fusion.get_params()


def test_json_holds_no_source_and_takes_them_back():
    X, y = load_iris(return_X_y=True)
    fusion = Fusion(sources(), cv=2).fit(X, y)
    text, expected = fusion.to_json(), fusion.predict_proba(X)
    assert json.loads(text)["arguments"]["estimators"] == {"not saved": "LogisticRegression"}
    bare = Fusion.from_json(text)
    np.testing.assert_array_equal(bare.predict_proba(fusion.predict_sources(X)), expected)
    for given in (fusion.named_estimators_, list(fusion.named_estimators_.items())[::-1]):
        np.testing.assert_array_equal(Fusion.from_json(text, given).predict_proba(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fusion)).predict_proba(X), expected)
    for call, message in [
        (lambda: bare.predict(X), "give from_json the fitted sources"),
        (lambda: bare.predict(pd.DataFrame(X)), "give from_json the fitted sources"),
        (lambda: bare.fit(X, y), r"set_params\(estimators="),
        (lambda: Fusion.from_json(text, sources()[:2]), "needs 'linear', 'bayes', 'ridge'"),
        (lambda: Fusion.from_json(text, sources()), "'linear' is not fitted"),
        (lambda: fm.ChoquetClassifier.from_json(text), "holds a ChoquetFusionClassifier"),
        (lambda: Fusion.from_json(fm.ChoquetRegressor().fit(X, y).to_json()), "ChoquetRegressor"),
    ]:
        with pytest.raises(fm.InputError, match=message):
            call()


def test_damage_to_any_field_is_refused():
    document = json.loads(fuse(P, Y, per_class=True).to_json())
    for record in (document, document["fit"], document["classes"]):
        for key, kept in record.items():
            shorter = [kept[:-1], [kept[:1], *kept[1:]]] if isinstance(kept, list) else []
            for record[key] in ("text", [None], {"a": {}}, *shorter):
                with pytest.raises(fm.InputError):
                    Fusion.from_json(json.dumps(document))
            record[key] = kept


def test_figures_show_the_measure_and_one_explanation_with_names_as_text():
    names = ["$a^$", "b", "c"]
    fusion = fuse(named(P, names), np.array(["$x^$", "y", "z"])[Y])
    widths = [bar.get_width() for bar in plot.shapley(fusion).patches]
    np.testing.assert_allclose(widths, np.sort(fusion.measure_.shapley_values())[::-1])
    drawn = plot.interactions(fusion).images[0].get_array()
    np.testing.assert_allclose(drawn, fusion.measure_.interaction_matrix())
    row = int(fusion.predict_proba(P)[:, 0].argmax())
    for given in (P[row], P[[row]], named(P[[row]], names)):
        ax = plot.explanation(fusion, given)
        labels = [label.get_text() for label in ax.get_yticklabels()]
        widths = [bar.get_width() for bar in ax.patches]
        np.testing.assert_allclose(widths, fusion.explain(P).loc[row, labels])
    assert ax.get_title().startswith("P($x^$)")
    ax.figure.canvas.draw()
    for call, message in [
        (lambda: plot.explanation(fusion, P[:2]), "one row"),
        (lambda: plot.effects(fusion, P), "does not take a ChoquetFusionClassifier"),
        (lambda: plot.utilities(fusion), "no utility curves"),
        (lambda: plot.shapley(Fusion("precomputed")), "Call fit first"),
    ]:
        with pytest.raises(fm.InputError, match=message):
            call()


def test_figures_say_when_they_show_the_mean_of_the_classes():
    each, note = fuse(P, Y, per_class=True), "(mean over the classes)"
    assert plot.shapley(each).get_xlabel().endswith(note)
    assert plot.interactions(each).get_title().endswith(note)
    assert plot.lattice(each).get_title().endswith(note)
    assert plot.shapley(fuse(P, Y)).get_xlabel() == "Shapley value"


def test_a_row_of_features_is_explained_behind_a_pipeline():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = make_pipeline(StandardScaler(), Fusion(sources(), cv=2)).fit(X, y)
    widths = [bar.get_width() for bar in plot.explanation(model, X.iloc[70]).patches]
    expected = model[-1].explain(model[0].transform(X)).iloc[70]
    np.testing.assert_allclose(sorted(widths), sorted(expected), atol=1e-12)
