"""Rows on a real local cluster give the optimum that they give in memory, and stay there."""

import os
import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from fuzzymeasure._model import remote_fit
from tests.extending.own import LogCosh
from tests.interactions import planted

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

SETS = [(0, 1), (2, 3, 4)]
X, Y = planted.sample(600, 5, SETS, noise=0.08)
LABELS, NAMES = np.median(Y) < Y, list("abcde")
COUNTS = np.random.default_rng(0).poisson(np.exp(4 * Y - 2)) * (np.arange(600) >= 200)
WEIGHTS = np.random.default_rng(1).integers(0, 4, 600) * (np.arange(600) < 400)
FRAME = pd.DataFrame(X, columns=NAMES).assign(y=Y, weight=WEIGHTS, row=range(600))


def chunked(array, rows=200):
    return da.from_array(array, chunks=(rows, *[2] * (array.ndim - 1)))


def local_cluster():
    # Otherwise the worker that is first to finish its imports may take every block.
    with dask.config.set({"distributed.scheduler.work-stealing": False}):
        return distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )


def assert_same(remote, local, extra=0, **arguments):
    ours, theirs = (
        fm.Problem(objective=risk + extra, **arguments).solve() for risk in (remote, local)
    )
    assert ours.objective == pytest.approx(theirs.objective, rel=1e-6)
    assert ours.evaluate(local + extra) == pytest.approx(ours.objective, rel=1e-9)
    assert np.isnan(ours.report.gap) == np.isnan(theirs.report.gap)


class Interval(fm.Loss):
    def value(self, score, y):
        return (score - y[:, 0]) ** 2 + (score - y[:, 1]) ** 4


@pytest.mark.parametrize(
    ("loss", "y"),
    [
        ("squared", Y),
        ("squared", 1e7 + 1e4 * Y),
        ("logistic", LABELS),
        ("logistic", np.sort(np.where(LABELS, 7, 3))[np.argsort(np.argsort(Y))]),
        ("squared_hinge", LABELS),
        ("poisson", COUNTS),
        (fm.HuberLoss(0.01), Y),
        (LogCosh(), Y),
        (Interval(), np.column_stack([Y, Y + 0.1])),
        (fm.CustomLoss(lambda s, y: cp.logistic(-cp.multiply(y, s)), labels=True), LABELS),
    ],
)
def test_every_smooth_loss_with_weights_and_offsets(loss, y):
    offset = 0.05 * np.sin(np.arange(600))
    remote = fm.EmpiricalRisk(loss, chunked(X), chunked(y, 170), chunked(WEIGHTS), offset)
    local = fm.EmpiricalRisk(loss, X, y, WEIGHTS, offset)
    assert_same(remote, local, interactions=SETS, scale="free")


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        (1e-3 * fm.MobiusPenalty(1), {"k_additive": 2}),
        (1e-4 * fm.MobiusPenalty(2), {"k_additive": 3, "constraints": [fm.Shapley(0) >= 0.4]}),
        (1e-3 * fm.GroupPenalty(), {"k_additive": 2, "threshold_bounds": (0, 0.4)}),
        (0.1 * fm.Variance(), {"scale": 8.0}),
        (0, {"k_additive": 2, "monotone": False}),
    ],
)
def test_other_terms_and_constraints_join_them(extra, arguments):
    remote = fm.EmpiricalRisk("logistic", chunked(X), chunked(LABELS))
    assert_same(remote, fm.EmpiricalRisk("logistic", X, LABELS), extra, **arguments)


@pytest.mark.slow
def test_they_can_be_capped():
    def capped(X, y):
        cap = fm.EmpiricalRisk("squared", X, y) <= 0.01
        return fm.Problem(k_additive=2, objective=-fm.Shapley(0), constraints=[cap]).solve()

    assert capped(chunked(X), Y).objective == pytest.approx(capped(X, Y).objective, rel=1e-5)


def test_separable_labels_are_recognised():
    risk = fm.EmpiricalRisk("logistic", chunked(X), chunked(X[:, 0] > 0.5))
    with pytest.warns(fm.FuzzyMeasureWarning, match="separable"):
        fm.Problem(k_additive=1, objective=risk).solve()


@pytest.mark.slow
@pytest.mark.parametrize("y", ["column", "other partitions", "array", "series", "numpy"])
def test_frames_are_read_by_name_however_they_are_cut(y):
    frame = dd.from_pandas(FRAME.convert_dtypes(), npartitions=4)
    frame, here = frame[frame["row"] >= 190], FRAME.iloc[190:]  # the first partition is empty
    targets = {
        "column": frame["y"],
        "other partitions": dd.from_pandas(here["y"], npartitions=3),
        "array": chunked(here["y"].to_numpy(), 100),
        "series": here["y"],
        "numpy": here["y"].tolist(),
    }
    remote = fm.EmpiricalRisk("squared", frame[NAMES], targets[y], frame["weight"])
    local = fm.EmpiricalRisk("squared", here[NAMES], here["y"], here["weight"])
    assert_same(remote, local, criteria=NAMES[::-1], k_additive=2)


def spoilt(array, place, value):
    array = array.astype(float)
    array[place] = value
    return chunked(array)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("absolute", chunked(X), Y), "has a kink.*X.compute"),
        (("hinge", chunked(X), LABELS), "has a kink.*logistic"),
        ((fm.CustomLoss(lambda s, y: cp.abs(s - y)), chunked(X), Y), "has a kink"),
        ((fm.CustomLoss(lambda s, y: cp.square(s - y - cp.Variable())), chunked(X), Y), "CVXPY"),
        (("squared", spoilt(X, (450, 3), np.nan), Y), "Column 3 of X has a missing.*row 450"),
        (("squared", chunked(X), spoilt(Y, 599, np.inf)), "y has an infinite.*row 599"),
        (("squared", chunked(X), Y, spoilt(WEIGHTS, 201, -1)), "negative at row 201"),
        (("squared", chunked(X), Y, 0 * WEIGHTS), "sample_weight"),
        (("poisson", chunked(X), spoilt(COUNTS, 300, -2)), "negative at position 300"),
        (("logistic", chunked(X), spoilt(LABELS, 500, 2)), "two labels.*is 2, at position 500"),
        (("logistic", chunked(X), np.ones(600)), "only one class"),
        (("squared", chunked(X), chunked(Y[1:])), "599 entries for 600 rows"),
        (("squared", chunked(X), chunked(X)), "y has 5 columns"),
        (("squared", chunked(X), None), "y must have one dimension"),
        (
            (
                "squared",
                dd.from_pandas(FRAME[NAMES], 1),
                dd.from_pandas(FRAME["y"][::-1], 1, sort=False),
            ),
            "another order.*y.values",
        ),
        (("squared", chunked(Y), Y), "table of rows"),
        (("squared", chunked(X)[:0], Y[:0]), "no rows"),
        (("squared", dd.from_pandas(FRAME[NAMES], 3), FRAME["y"][::-1]), "another order"),
    ],
)
def test_faults_are_named_with_their_place_among_all_rows(arguments, message):
    with pytest.raises(fm.InputError, match=message):
        fm.EmpiricalRisk(*arguments)


def test_what_needs_the_rows_at_hand_is_refused_or_says_that_it_loads_them():
    risk = fm.EmpiricalRisk("squared", chunked(X), Y)
    problem = fm.Problem(k_additive=2, objective=risk)
    for call in (
        lambda: problem.solve("clarabel"),
        problem.to_cvxpy,
        lambda: fm.find_interactions(risk),
    ):
        with pytest.raises(fm.InputError, match="on a Dask cluster"):
            call()
    for call in (
        lambda: fm.ChoquetOrdinalClassifier().fit(chunked(X), LABELS),
        lambda: fm.PairwiseRisk("logistic", chunked(X), X[::-1]),
        lambda: fm.EmpiricalRisk("squared", X, chunked(Y)),
    ):
        with pytest.warns(fm.FuzzyMeasureWarning, match="Dask collection, and is loaded whole"):
            call()


def made_on_a_worker(block, client_process):
    assert os.getpid() != client_process
    X, y = planted.sample(50_000, 5, SETS, seed=int(block[0, 0]), noise=0.08)
    return np.column_stack([X, y > 0.55])


@pytest.mark.slow
def test_on_a_cluster_the_client_never_holds_the_rows_and_outlasts_a_worker(monkeypatch):
    seeds = da.from_array(np.arange(8)[:, None], chunks=1)
    rows = seeds.map_blocks(
        made_on_a_worker, os.getpid(), chunks=(50_000, 6), meta=np.empty((0, 0))
    )
    whole = np.vstack([made_on_a_worker(np.array([[seed]]), None) for seed in range(8)])
    local = fm.EmpiricalRisk("logistic", whole[:, :5], whole[:, 5])
    optimum = fm.Problem(k_additive=2, objective=local).solve().objective
    with local_cluster() as cluster, distributed.Client(cluster) as client:
        problem = fm.Problem(
            k_additive=2, objective=fm.EmpiricalRisk("logistic", rows[:, :5], rows[:, 5])
        )
        tracemalloc.start()
        assert problem.solve().objective == pytest.approx(optimum, rel=1e-9)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < whole.nbytes / 2
        holders = [worker for worker, keys in client.has_what().items() if keys]
        assert len(holders) == 2
        assert sum(client.nbytes().values()) >= whole.nbytes  # so that Dask can manage them
        passes, reduced = [], remote_fit.reduced

        def losing_a_worker(*arguments):
            passes.append(1)
            if len(passes) == 6:
                os.kill(client.run(os.getpid)[holders[0]], 9)
            return reduced(*arguments)

        monkeypatch.setattr(remote_fit, "reduced", losing_a_worker)
        assert problem.solve().objective == pytest.approx(optimum, rel=1e-9)
        assert len(passes) > 6
        assert holders[0] not in client.has_what()
        client.cancel(distributed.futures_of(problem.objective._remote.blocks))
        # Older schedulers also drop a client that cancels all it holds: the way out is the same.
        with pytest.raises(fm.SolverError, match="Make the risk anew"):
            problem.replace(k_additive=1).solve()
    with pytest.raises(fm.SolverError, match="client that held the rows is closed"):
        problem.solve()
