"""A row of a lazy Dask frame stays with its target, or the input is refused."""

import itertools

import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from fuzzymeasure._inputs.partitions import computed_together

dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore:.*loaded whole")

NAMES, SHARES, RNG = list("abc"), [0.8, 0.1, 0.1], np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.random((120, 3)), columns=NAMES)
TABLE = TABLE.assign(y=TABLE @ SHARES, id=RNG.permutation(120), group=RNG.integers(0, 9, 120))
FRAME = dd.from_pandas(TABLE, npartitions=3)
MERGED = FRAME[[*NAMES, "id"]].merge(FRAME[["id", "y"]], on="id")
REORDERED = {
    "merge": MERGED,
    "set_index": FRAME.set_index("group"),
    "sample of a shuffle": FRAME.shuffle("group").sample(frac=0.5),
    "random step": FRAME.map_partitions(lambda part: part.sample(frac=1, ignore_index=True)),
}


def least_error(X, y, *more):
    risk = fm.EmpiricalRisk("squared", X, y, *more)
    return fm.Problem(k_additive=1, objective=risk).solve().objective


@pytest.mark.parametrize("step", REORDERED)
def test_columns_of_one_frame_stay_together(step):
    frame = REORDERED[step]
    X, y, nothing = computed_together({name: frame[name] for name in NAMES}, frame["y"], None)
    assert np.column_stack([*X.values()]) @ SHARES == pytest.approx(y.to_numpy())
    assert nothing is None
    assert least_error(frame[NAMES], frame["y"] + frame["a"], frame["b"], frame["a"]) < 1e-12


@pytest.mark.parametrize("step", ["merge", "random step"])
def test_what_was_taken_from_it_apart_is_refused(step):
    X, y = REORDERED[step][NAMES], REORDERED[step]["y"]
    for pair in ((X, y.compute()), (X.compute(), y), (X.values, y.values), (X, y.values)):
        with pytest.raises(fm.InputError, match=r"cannot be matched.*one Dask frame"):
            fm.EmpiricalRisk("squared", *pair)


def test_unless_the_order_is_known():
    by_id, kept, array = FRAME.set_index("id"), MERGED.persist(), MERGED[[*NAMES, "y"]].values
    assert least_error(by_id[NAMES], TABLE.sort_values("id")["y"].to_numpy()) < 1e-12
    assert least_error(kept[NAMES].values, kept["y"].compute()) < 1e-12
    assert least_error(array[:, :3], array[:, 3]) < 1e-12


def test_both_sides_of_a_comparison_stay_together_and_are_loaded_with_one_warning():
    with pytest.warns(fm.FuzzyMeasureWarning, match="better is a Dask collection") as caught:
        risk = fm.PairwiseRisk("hinge", MERGED[NAMES] + 0.01, MERGED[NAMES], MERGED["y"])
    assert len(caught) == 1
    assert fm.Problem(k_additive=1, objective=risk, scale=100.0).solve().objective < 1e-7


def test_so_do_rows_and_their_classes():
    problem = fm.Problem.from_sorting(MERGED[NAMES], MERGED["y"] > 0.5, margin=1e-4, k_additive=1)
    assert problem.solve().objective < 1e-7


@pytest.mark.parametrize(
    ("model", "step"),
    [
        (fm.ChoquetRegressor(1, alpha=1e-9, scaling=None), "merge"),
        (fm.ChoquetRegressor(1, alpha=1e-9, scaling=None), "random step"),
        (fm.ChoquetRegressorCV(1, alpha=1e-9, scaling=None, cv=2), "random step"),
    ],
)
def test_an_estimator_keeps_rows_with_their_targets_and_weights(model, step, monkeypatch):
    monkeypatch.setattr("fuzzymeasure._learning.data.remote.DRAWN_ROWS", 50)
    frame = REORDERED[step]
    counts = (frame["a"] > 0.3).astype(float)
    model.fit(frame[NAMES], frame["y"] * counts, sample_weight=counts)  # the others are wrong
    assert model.predict(TABLE[NAMES]) == pytest.approx(TABLE["y"].to_numpy(), abs=1e-4)


def test_ordered_labels_keep_their_order():
    best = TABLE["a"] > TABLE["b"] - 0.2
    grade = pd.Categorical(np.where(best, 1, 2), [2, 1], ordered=True)
    frame = dd.from_pandas(TABLE.assign(grade=grade), npartitions=2)
    risk = fm.EmpiricalRisk("logistic", frame[NAMES], frame["grade"])
    solution = fm.Problem(k_additive=1, objective=risk, scale=3.0).solve()
    plain = fm.EmpiricalRisk("logistic", TABLE[NAMES], best)
    assert solution.evaluate(plain) == pytest.approx(solution.objective)


def test_rows_that_change_between_two_passes_are_refused():
    seeds = itertools.count()
    drawn = FRAME.map_partitions(
        lambda part: part.sample(20, random_state=next(seeds)), meta=TABLE[:0]
    )
    with pytest.raises(fm.InputError, match="other rows when Dask computed them again"):
        least_error(drawn[NAMES], drawn["y"])


def test_on_a_cluster_too():
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp"}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=2, threads_per_worker=1, **local):
        merged = FRAME[[*NAMES, "id"]].merge(FRAME[["y", "id"]], on="id")
        assert least_error(merged[NAMES], merged["y"]) < 1e-12
        with pytest.raises(fm.InputError, match="cannot be matched"):
            least_error(merged[NAMES].values, merged["y"].values)
