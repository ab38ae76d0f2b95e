"""An estimator that an earlier release pickled behaves as one that was fitted today."""

import json
import pickle
import threading
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

import fuzzymeasure as fm
from tests.saved import estimators
from tests.saved.test_catalogue import modules_named_by

FOLDER = Path(__file__).parent
RELEASES = ["1_1_0", "1_2_0"]
EXPECTED = {r: json.loads((FOLDER / f"estimators_{r}.json").read_text("utf-8")) for r in RELEASES}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def saved(release):
    return pickle.loads((FOLDER / f"estimators_{release}.pickle").read_bytes())


@pytest.mark.parametrize("name", EXPECTED[RELEASES[0]])
def test_every_state_opens_whole_also_after_saving_it_again(saved, release, name):
    assert modules_named_by(saved[name]) == {"fuzzymeasure._pickling"}
    expected = dict(EXPECTED[release][name])
    if "numbers" in expected:
        expected["numbers"] = pytest.approx(expected["numbers"], abs=1e-10)
    for model in (saved[name], pickle.loads(pickle.dumps(saved[name]))):
        assert estimators.observed(model) == expected


@pytest.mark.filterwarnings("ignore:The target plainly turns")
@pytest.mark.parametrize("name", ["constraints", "counts from JSON", "steps", "sets", "subclass"])
def test_an_old_model_is_explained_drawn_and_fitted_again(saved, name):
    model, rows = saved[name], estimators.X[:9]
    assert model.explain(rows, rows).sum().abs().max() < 1e-9
    for draw in (fm.plot.utilities, fm.plot.interactions):
        draw(model, ax=Figure().subplots())
    again = estimators.fit(clone(model))
    assert modules_named_by(again) == {"fuzzymeasure._pickling"}
    assert (again.directions_ == model.directions_).all()


def test_the_models_of_1_0_0_are_saved_as_public_data():
    models = joblib.load(FOLDER / "release_1_0_0.pickle")["models"]
    assert modules_named_by(models) == {"fuzzymeasure._pickling"}


class Locked(fm.ChoquetRegressor):
    def __getstate__(self):
        return {name: value for name, value in super().__getstate__().items() if name != "lock"}

    def __setstate__(self, state):
        super().__setstate__(state | {"lock": threading.Lock()})


def test_a_subclass_decides_what_its_pickle_holds():
    model = Locked()
    model.lock = threading.Lock()
    assert not pickle.loads(pickle.dumps(model)).lock.locked()


def test_a_saved_model_follows_its_attributes_and_not_the_copies_in_its_pickle():
    model = joblib.load(FOLDER / "release_1_0_0.pickle")["models"]["custom"]
    rows = pd.DataFrame(np.random.default_rng(0).random((9, 3)), columns=list("abc"))
    model.measure_ = fm.FuzzyMeasure.from_weights({"c": 1, "a": 0, "b": 0})
    model.scale_, model.intercept_ = 4.0, -1.0
    np.testing.assert_allclose(model.predict(rows), 4 * model.scaler_.transform(rows)[:, 2] - 1)
    assert model.threshold_ == 0.25


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("bootstrap", "BootstrapIntervals"),
        ("bootstrap", "bootstrap"),
        ("complexity", "covering_k"),
        ("kernel", "choquet_kernel"),
        ("regressor", "ChoquetRegressor"),
    ],
)
def test_a_class_or_function_that_was_pickled_by_name_is_todays(module, name):
    reference = f"cfuzzymeasure._learning.{module}\n{name}\n.".encode()
    assert pickle.loads(reference) is getattr(fm, name)
