"""Choices on Dask give the optimum that they give in memory, wherever a situation's rows lie."""

import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from tests.choices.plain import OwnSoftmax, WorstRival, choices, offers, ranks_of
from tests.terms.test_dask_rows import assert_same, chunked, dd, distributed, local_cluster

X, UTILITIES, SITUATION = offers(count=150)
RANKS, NAMES, WEIGHTS = ranks_of(UTILITIES, SITUATION), list("abcd"), np.arange(150) % 3
FRAME = pd.DataFrame(X, columns=NAMES).assign(
    chosen=RANKS == 1,
    rank=np.where(RANKS > 3, np.nan, RANKS),
    person=SITUATION // 4,
    day=np.array([*"wxyz"])[SITUATION % 4],
    weight=WEIGHTS[SITUATION],
)
RIDGE = 1e-4 * fm.MobiusPenalty(2)


@pytest.mark.parametrize(
    "order", [np.argsort(SITUATION), np.arange(len(X))], ids=["sorted", "mixed"]
)
@pytest.mark.parametrize("weights", [None, dict(enumerate(WEIGHTS))], ids=["equal", "by label"])
def test_situations_that_lie_in_several_blocks(order, weights):
    given = X[order], (RANKS == 1)[order], SITUATION[order]
    remote = fm.ChoiceRisk(chunked(given[0], 130), chunked(given[1], 100), given[2], weights)
    assert_same(remote, local := fm.ChoiceRisk(*given, weights), RIDGE, k_additive=2)
    assert repr(remote) == repr(local)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["softmax", OwnSoftmax()])
@pytest.mark.parametrize(("factor", "level"), [(1, 0), (1e-3, 1e4)])
def test_counts_in_one_block_make_all_of_them_counts(loss, factor, level):
    counts = 1 * (RANKS <= 2) + 2 * (np.arange(len(X)) == 0)
    rows, weights = factor * X + level, WEIGHTS[SITUATION]
    remote = fm.ChoiceRisk(chunked(rows), counts, chunked(SITUATION), weights, loss=loss)
    local = fm.ChoiceRisk(rows, counts, SITUATION, weights)
    assert_same(remote, local, factor**2 * RIDGE, k_additive=2)


def from_ranks(table):
    return fm.ChoiceRisk.from_ranks(
        table[NAMES], table["rank"], table[["person", "day"]], table["weight"]
    )


@pytest.mark.slow
def test_rankings_in_a_shuffled_frame_on_a_cluster():
    with local_cluster() as cluster, distributed.Client(cluster):
        remote = from_ranks(dd.from_pandas(FRAME, npartitions=3).shuffle("a"))
        assert_same(remote, from_ranks(FRAME), RIDGE, k_additive=2)


@pytest.mark.slow
def test_separable_choices_are_recognised():
    X, chosen, situation = choices(scale=1e9)
    risk = fm.ChoiceRisk(chunked(X, 60), chosen, situation)
    with pytest.warns(fm.FuzzyMeasureWarning, match="separable"):
        fm.Problem(objective=risk).solve()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chosen": (RANKS == 1) & (SITUATION != 7)}, "none of the rows of the situation 7"),
        ({"chosen": (RANKS == 1) | (SITUATION[RANKS.argmax()] == SITUATION)}, "several rows"),
        ({"situation": np.where(np.arange(len(X)) == 300, np.nan, SITUATION)}, "at row 300"),
        ({"sample_weight": chunked(np.arange(len(X)) // 200 + 1)}, "differs between the rows"),
        ({"sample_weight": 0 * SITUATION}, "add up to 0"),
        ({"sample_weight": WEIGHTS}, "either order"),
        ({"situation": None}, "situation must have one dimension"),
        ({"loss": WorstRival()}, "kink"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(fm.InputError, match=message):
        fm.ChoiceRisk(**{"X": chunked(X), "chosen": RANKS == 1, "situation": SITUATION} | arguments)


def test_labels_that_change_between_computations_are_refused():
    calls = []

    def relabelled(block):
        calls.append(1)
        return block + 1000 * len(calls)

    labels = chunked(SITUATION).map_blocks(relabelled, meta=SITUATION[:0])
    with pytest.raises(fm.InputError, match="other rows when Dask computed them again"):
        fm.ChoiceRisk(chunked(X), 1 + RANKS, labels)


@pytest.mark.parametrize("seed", range(4))
def test_without_a_penalty_the_units_still_suit_the_rows(seed):
    rng, situation = np.random.default_rng(seed), np.arange(120) // 3
    rows = rng.random((120, 3))
    felt = (4 * rows.mean(axis=1) + rng.gumbel(size=120)).reshape(-1, 3)
    chosen = (felt == felt.max(axis=1, keepdims=True)).ravel()
    remote, local = (
        fm.Problem(objective=fm.ChoiceRisk(each, chosen, situation)).solve()
        for each in (chunked(rows, 60), rows)
    )
    assert remote.report.status == "optimal"
    assert remote.objective == pytest.approx(local.objective, rel=1e-6)
