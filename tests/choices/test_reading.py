"""The forms that situations, choices, ranks and weights may have, and the faults that are named."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fuzzymeasure as fm
from tests.choices.plain import OwnSoftmax, choices, solved

X, CHOSEN, SITUATION = choices(count=30)
SOLUTION = solved(fm.ChoiceRisk(X, CHOSEN, SITUATION))
AS_FITTED = SOLUTION.evaluate(fm.ChoiceRisk(X, CHOSEN, SITUATION))
WEIGHTS, TEXT = np.arange(30) % 3, [f"trip {label}" for label in SITUATION]
PAIRS = pd.DataFrame({"person": SITUATION // 4, "day": np.array([*"abcd"])[SITUATION % 4]})
TUPLES = list(PAIRS.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "situation",
    [
        TEXT,
        pd.Categorical(TEXT, categories=[*set(TEXT), "unused"]),
        pl.Series(TEXT),
        SITUATION + 2**60,
        pd.to_datetime(SITUATION, unit="D"),
        [(label,) * (1 + label % 2) if label % 3 else str(label) for label in SITUATION],
        TUPLES,
        PAIRS,
        PAIRS.to_numpy(),
        PAIRS.to_dict("list"),
        pl.DataFrame(PAIRS.to_dict("list")),
        pd.MultiIndex.from_frame(PAIRS),
    ],
    ids=lambda situation: type(situation).__name__,
)
def test_a_label_is_anything_hashable(situation):
    assert SOLUTION.evaluate(fm.ChoiceRisk(X, CHOSEN, situation)) == AS_FITTED


def test_pandas_inputs_are_matched_by_their_row_labels():
    labels = pd.Index(np.arange(len(X)) + 100)
    chosen, weights = (pd.Series(each, labels)[::-1] for each in (CHOSEN, WEIGHTS[SITUATION]))
    risk = fm.ChoiceRisk(pd.DataFrame(X, labels), chosen, PAIRS.set_axis(labels)[::-1], weights)
    expected = fm.ChoiceRisk(X, CHOSEN, SITUATION, WEIGHTS[SITUATION])
    assert SOLUTION.evaluate(risk) == SOLUTION.evaluate(expected)


@pytest.mark.parametrize(
    ("situation", "weights"),
    [
        (SITUATION, WEIGHTS[SITUATION]),
        (SITUATION, 1e307 * WEIGHTS[SITUATION]),
        (SITUATION, dict(enumerate(WEIGHTS)) | {"unused": 5}),
        (TEXT, pd.Series(WEIGHTS, [f"trip {label}" for label in range(30)])[::-1]),
        (PAIRS, PAIRS.assign(w=WEIGHTS[SITUATION]).groupby(["person", "day"])["w"].first()),
        (pd.factorize(SITUATION)[0], WEIGHTS[pd.unique(SITUATION)]),
    ],
)
def test_a_weight_of_two_is_a_repeated_situation(situation, weights):
    once, twice = (np.flatnonzero(WEIGHTS[SITUATION] >= least) for least in (1, 2))
    rows, labels = np.append(once, twice), np.append(SITUATION[once], 30 + SITUATION[twice])
    repeated = SOLUTION.evaluate(fm.ChoiceRisk(X[rows], CHOSEN[rows], labels))
    assert SOLUTION.evaluate(fm.ChoiceRisk(X, CHOSEN, situation, weights)) == pytest.approx(
        repeated
    )


def test_the_arguments_stay_as_they_were_and_may_change_afterwards():
    given = X.copy(), 1.0 * CHOSEN, SITUATION.copy(), np.ones(len(X))
    risk = fm.ChoiceRisk(*given)
    for array, original in zip(given, (X, CHOSEN, SITUATION, 1), strict=True):
        assert (array == original).all()
        array[:] = 0
    assert SOLUTION.evaluate(risk) == AS_FITTED


FINE = {"X": X[:5], "chosen": [1, 0, 0, 1, 0], "situation": [*"bbaaa"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chosen": [1, 0, 0, 0, 0]}, "none of the rows of the situation 'a'"),
        ({"chosen": [False] * 5}, r"none of the rows of the situation 'b' \(and 1 more\)"),
        ({"chosen": [1, 0, 1, 1, 0]}, "several rows of the situation 'a'"),
        ({"chosen": [1, 0, 1, 1, 0], "situation": [(1, "x")] * 5}, r"situation \(1, 'x'\)"),
        ({"chosen": [1, -1, -1, 1, -1]}, "chosen is -1 at row 1"),
        ({"chosen": [1, 0, np.nan, 1, 0]}, "chosen has a missing value.*row 2"),
        ({"chosen": ["yes", "no", "no", "yes", "no"]}, "chosen holds text"),
        ({"chosen": [0, 1]}, "chosen has 2 entries for 5 rows"),
        ({"situation": [*"bba"]}, "situation has 3 labels for 5 rows"),
        ({"situation": "trip"}, "situation must have one dimension"),
        ({"situation": ["b", "b", None, "a", "a"]}, "situation is missing at row 2"),
        ({"situation": [[1], [1], [2], [2], [2]]}, "situation must hold labels"),
        ({"sample_weight": [1, 1, 2, 2, 3]}, "differs between the rows of the situation 'a'"),
        ({"sample_weight": [1, 2]}, "either order may be meant"),
        ({"sample_weight": [1, 2, 3]}, "one for each of the 2 situations"),
        ({"sample_weight": 2.0}, "sample_weight must have one dimension"),
        ({"sample_weight": {"b": 1}}, "no weight for the situation 'a'"),
        ({"sample_weight": pd.Series([1, 2, 3], [*"aab"])}, "repeats a label"),
        ({"sample_weight": {"a": 1, "b": -1}}, "negative at row 'b'"),
        ({"sample_weight": {"a": 0, "b": 0}}, "Every weight"),
        ({"sample_weight": {"a": 1, "b": 0}, "chosen": [2, 0, 0, 0, 0]}, "add up to 0"),
        ({"X": X[:0], "chosen": [], "situation": []}, "no rows"),
        ({"loss": "logistic"}, "ChoiceLoss"),
        ({"loss": fm.HuberLoss()}, "ChoiceLoss"),
        ({"loss": OwnSoftmax}, r"OwnSoftmax\(\)"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(fm.InputError, match=message):
        fm.ChoiceRisk(**FINE | arguments)


@pytest.mark.parametrize(
    ("ranks", "message"),
    [
        ([1, 2, 1, 1, 3], "a tie in the situation 'a'"),
        ([1, 2, 1, 1, None], "a tie in the situation 'a'"),
        ([1, 1, 1, 2, 3], "no row before another in the situation 'b'"),
        ([None, None, 1, 2, 3], "no row before another in the situation 'b'"),
        ([1, 2, 1, 2, 0], "ranks is 0 at row 4"),
        ([1, 2, 1, 2, "third"], "ranks holds text at row 4"),
    ],
)
def test_faults_of_ranks_are_named(ranks, message):
    with pytest.raises(fm.InputError, match=message):
        fm.ChoiceRisk.from_ranks(X[:5], ranks, [*"bbaaa"])


def test_a_loss_on_situations_is_no_loss_on_rows():
    with pytest.raises(fm.InputError, match="ChoiceRisk"):
        fm.EmpiricalRisk(OwnSoftmax(), X, CHOSEN)
