"""An estimator that leaves a Dask table where it is gives the model that it gives in memory."""

import os
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.metrics import accuracy_score, roc_auc_score

import fuzzymeasure as fm
from fuzzymeasure._learning.data import remote
from fuzzymeasure._learning.scaling import tally
from tests.extending.own import LogCosh
from tests.terms.test_dask_rows import da, dask, dd, distributed, local_cluster

ROWS, NAMES, RNG = 1200, ["income", "debt", "grade", "owner"], np.random.default_rng(0)
U = RNG.random((ROWS, 4))
AMOUNT = np.minimum(U[:, 0], 1 - U[:, 1]) + U[:, 2:].mean(axis=1) + RNG.normal(0, 0.2, ROWS)
TABLE = pd.DataFrame(
    {
        "income": np.exp(4 * U[:, 0]),
        "debt": np.maximum(U[:, 1] - 0.3, 0),
        "grade": (5 * U[:, 2]).astype(int),
        "owner": U[:, 3] > 0.6,
        "amount": 1e6 + 50 * AMOUNT,
        "visits": RNG.poisson(np.exp(AMOUNT)),
        "label": np.where(AMOUNT > 1, "good", "poor"),
        "count": RNG.integers(0, 4, ROWS) * (U[:, 0] > 0.4),
        "share": RNG.random(ROWS) * 1e-6,
    }
).sort_values("income", ignore_index=True)  # so the first partition has no "count"
GAPS = TABLE.assign(
    debt=TABLE["debt"].mask(RNG.random(ROWS) < 0.6 * (TABLE["label"] == "poor")),
    grade=TABLE["grade"].astype("Int64").mask((TABLE.index > 900) & (TABLE["label"] == "good")),
)
CLASSIFIER, REGRESSOR = fm.ChoquetClassifier(pos_label="good"), fm.ChoquetRegressor()


@pytest.fixture(autouse=True)
def small_tables_stay_too(monkeypatch):
    monkeypatch.setattr(remote, "DRAWN_ROWS", 500)
    with dask.config.set(scheduler="sync"):
        yield


def lazy(table):
    return dd.from_pandas(table, npartitions=3).persist()


def fitted(model, table, y, weights=None, names=NAMES):
    return clone(model).fit(table[names], table[y], weights and table[weights])


def scores(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


def assert_same(ours, theirs, X, share=1e-5):
    assert ours.directions_.equals(theirs.directions_)
    expected = scores(theirs, X)
    assert_allclose(scores(ours, X), expected, rtol=0, atol=share * expected.std())


def but(model, **changes):
    return clone(model).set_params(**changes)


@pytest.mark.parametrize(
    ("model", "y", "weights"),
    [
        (CLASSIFIER, "label", None),
        (but(CLASSIFIER, class_weight={"poor": 3}, scaling="minmax"), "label", "count"),
        (but(CLASSIFIER, class_weight="balanced", loss="squared_hinge"), "label", "share"),
        (but(REGRESSOR, penalty="l1", alpha=0.02), "amount", "count"),
        (but(REGRESSOR, loss="poisson", scaling={"rank": 1, "minmax": 2}), "visits", None),
        (but(REGRESSOR, constraints=[fm.Shapley("owner") >= 0.4]), "amount", "share"),
    ],
)
def test_the_model_is_the_one_of_the_rows_in_memory(model, y, weights):
    ours, theirs = (fitted(model, table, y, weights) for table in (lazy(TABLE), TABLE))
    assert_same(ours, theirs, TABLE)
    assert ours.alpha_ == pytest.approx(theirs.alpha_)
    assert ours.report_.status == "optimal"
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)
    for own, other in zip(*(m.scaler_._fitted.functions for m in (ours, theirs)), strict=True):
        assert_allclose(own.knots, other.knots)
        assert own.neutral == pytest.approx(other.neutral)


@pytest.mark.parametrize(
    ("model", "y", "weights"), [(CLASSIFIER, "label", None), (REGRESSOR, "amount", "count")]
)
def test_gaps_get_the_same_utility(model, y, weights):
    ours, theirs = (fitted(model, table, y, weights) for table in (lazy(GAPS), GAPS))
    assert_same(ours, theirs, GAPS, 1e-3)


def test_a_loss_of_your_own_on_an_array_with_columns_that_tell_nothing():
    X = np.column_stack([U, np.full(ROWS, 7.0), np.full(ROWS, np.nan), np.arange(ROWS) == 5])
    model = but(REGRESSOR, loss=LogCosh(), alpha=1e-3, k_additive=1)
    ours = clone(model).fit(da.from_array(X, chunks=(500, 2)), AMOUNT.tolist())
    assert_same(ours, model.fit(X, AMOUNT), X)


def test_many_values_are_pooled_and_frequent_ones_are_not(monkeypatch):
    monkeypatch.setattr(tally, "MOST_VALUES", 300)
    monkeypatch.setattr(tally, "_GROUPS", 200)
    table = TABLE.sample(frac=1, random_state=0, ignore_index=True)
    scaler, ranks = fitted(REGRESSOR, lazy(table), "amount").scaler_, table[NAMES].rank()
    ranks *= [1, -1, 1, 1]
    errors = scaler.transform(table[NAMES]) - (ranks - ranks.min()) / (ranks.max() - ranks.min())
    assert np.abs(errors).mean().max() < 0.005
    income, debt = (curve.knots for curve in scaler._fitted.functions[:2])
    assert not table["income"].isin(income).any()
    assert np.intersect1d(debt, table["debt"]).tolist() == [0]


@pytest.mark.parametrize("form", [lambda y: y.array, lazy])
def test_ordered_labels_keep_their_order(form):
    y = TABLE["label"].astype(pd.CategoricalDtype(["poor", "good"], ordered=True))
    assert fm.ChoquetClassifier(1).fit(lazy(TABLE[NAMES]), form(y)).pos_label_ == "good"


def test_a_small_table_is_loaded_without_a_warning():
    ours, theirs = (fitted(CLASSIFIER, table, "label") for table in (lazy(GAPS[::3]), GAPS[::3]))
    assert np.array_equal(*(scores(m, GAPS[::3]) for m in (ours, theirs)))


def test_a_turn_is_reported():
    with pytest.warns(fm.FuzzyMeasureWarning, match="turns with 1"):
        clone(REGRESSOR).fit(da.from_array(U, chunks=600), U[:, 0] + 3 * np.abs(U[:, 1] - 0.5))


def test_a_pair_is_unseen_only_if_no_block_shows_it(monkeypatch):
    monkeypatch.setattr(remote, "DRAWN_ROWS", 40)
    X = np.column_stack([U[:, 0] < 0.3, U[:, 0] > 0.7, (U[:, 0] > 0.3) & (U[:, 0] < 0.5)]) * 1.0
    X[7] = [0, 1, 1]
    ours = but(REGRESSOR, directions="increasing").fit(da.from_array(X, chunks=600), X.sum(axis=1))
    assert ours._record["unseen"] == [[0, 1], [0, 2]]


def test_predictions_are_lazy_and_serve_as_arrays():
    model, table = fitted(CLASSIFIER, GAPS, "label"), lazy(GAPS)
    table, here = table[table["income"] > 5], GAPS[GAPS["income"] > 5]  # one partition is empty
    methods = ("predict", "predict_proba", "decision_function")
    results = [(getattr(model, name)(table), getattr(model, name)(here)) for name in methods]
    model.set_params(k_additive=1).fit(TABLE[NAMES], TABLE["label"])
    for ours, theirs in results:
        assert isinstance(ours, da.Array)
        assert ours.shape == theirs.shape
        assert ours.compute().tolist() == pytest.approx(theirs)
    (labels, expected), (chances, _), _ = results
    assert accuracy_score(expected, labels) == 1
    assert roc_auc_score(here["label"], chances[:, 1]) > 0.8
    assert table.assign(p=chances[:, 1]).compute()["p"].tolist() == chances[:, 1].compute().tolist()
    with pytest.raises(fm.InputError, match="no column for the criterion 'debt'"):
        model.predict(table[["income"]])
    with pytest.warns(fm.FuzzyMeasureWarning, match="another order each time.*persist"):
        model.predict(table.shuffle("grade"))


@pytest.mark.parametrize(("model", "y"), [(CLASSIFIER, "label"), (REGRESSOR, "amount")])
def test_the_score_is_that_of_all_rows(model, y):
    model, table = fitted(model, TABLE, y), lazy(TABLE)
    expected = pytest.approx(model.score(TABLE, TABLE[y], TABLE["count"]), rel=1e-9)
    assert model.score(table, table[y], table["count"]) == expected
    shuffled = TABLE.set_axis(RNG.permutation(ROWS) + 1)
    with pytest.warns(fm.FuzzyMeasureWarning, match="loaded whole.*in another order"):
        assert model.score(lazy(shuffled), shuffled[y], shuffled["count"]) == expected


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"loss": "absolute"}, "loss='absolute'"),
        ({"scaling": "ecdf"}, "scaling='ecdf'"),
        ({"directions": {"debt": "free"}}, "a free column"),
        ({"k_additive": "auto"}, "k_additive='auto'"),
        ({"interactions": "auto"}, "interactions='auto'"),
        ({"relaxation": "l2"}, "relaxation='l2'"),
        ({"solver": "clarabel"}, "solver='clarabel'"),
        ({}, "column 'label'"),
    ],
)
def test_what_needs_all_rows_at_once_loads_them_and_says_why(changes, reason):
    model, names = but(REGRESSOR, **changes), ["income", "debt" if changes else "label"]
    with pytest.warns(fm.FuzzyMeasureWarning, match=f"loaded whole.*{reason}"):
        ours = fitted(model, lazy(TABLE[::2]), "amount", names=names)
    assert_same(ours, fitted(model, TABLE[::2], "amount", names=names), TABLE)


def spoilt(column, value):
    return TABLE.assign(**{column: TABLE[column].mask(TABLE.index == 1000, value)})


@pytest.mark.parametrize(
    ("model", "table", "y", "message"),
    [
        (REGRESSOR, spoilt("debt", np.inf), "amount", "'debt' of X has an infinite.*row 1000"),
        (REGRESSOR, spoilt("amount", np.nan), "amount", "y has a missing.*row 1000"),
        (REGRESSOR, spoilt("share", -1), "amount", "negative at row 1000"),
        (REGRESSOR, TABLE.assign(share=0), "amount", "Every weight"),
        (but(REGRESSOR, loss="poisson"), spoilt("visits", -1), "visits", "position 1000"),
        (but(REGRESSOR, scaling=None), TABLE, "amount", "must be a utility.*'income'"),
        (CLASSIFIER, spoilt("label", "god"), "label", "rarest is 'god', at row 1000"),
        (CLASSIFIER, TABLE.assign(label="good"), "label", "only one class"),
        (CLASSIFIER, TABLE, "amount", "y is continuous"),
    ],
)
def test_faults_are_named_with_their_row(model, table, y, message):
    with pytest.raises(fm.InputError, match=message):
        fitted(model, lazy(table), y, "share")


def made_on_a_worker(seed, client_process):
    assert os.getpid() != client_process
    rng = np.random.default_rng(seed[0, 0])
    X = rng.normal(size=(75_000, 3))
    return np.column_stack([np.exp(X), X[:, :2].min(axis=1) - X[:, 2] > rng.normal(size=len(X))])


@pytest.mark.slow
def test_on_a_cluster_the_client_never_holds_the_rows():
    seeds = np.arange(8)[:, np.newaxis]
    shape = {"chunks": (75_000, 4), "meta": np.empty((0, 0))}
    rows = da.from_array(seeds, chunks=1).map_blocks(made_on_a_worker, os.getpid(), **shape)
    whole = np.vstack([made_on_a_worker([seed] * np.ones(1, int), None) for seed in seeds])
    theirs = fm.ChoquetClassifier().fit(whole[:, :3], whole[:, 3])
    with local_cluster() as cluster, distributed.Client(cluster):
        tracemalloc.start()
        ours = fm.ChoquetClassifier().fit(rows[:, :3], rows[:, 3])
        mean = ours.predict_proba(rows[:, :3])[:, 1].mean().compute()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < whole.nbytes / 2
    assert mean == pytest.approx(whole[:, 3].mean(), abs=1e-5)
    assert_same(pickle.loads(pickle.dumps(ours)), theirs, whole[:5000, :3], 1e-3)
