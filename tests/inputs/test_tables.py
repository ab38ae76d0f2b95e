from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fuzzymeasure as fm
from fuzzymeasure import InputError
from fuzzymeasure._inputs.tables import match_rows, read_table, read_vector, read_weights

ROWS = [[1.0, 0.0], [2.0, 1.0]]
FRAME = pd.DataFrame(ROWS, columns=["a", "b"], index=["x", "y"])


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        np.array(ROWS, dtype=np.float32),
        np.ma.masked_array(ROWS),
        FRAME[["b", "a"]].assign(note="text"),
        FRAME.astype({"a": "Int64", "b": "boolean"}),
        FRAME.astype(object),
        FRAME.assign(a=pd.Categorical([1, 2], ordered=True)),
        {"b": [False, True], "a": [Decimal(1), Decimal(2)]},
        [{"a": 1, "b": 0}, {"b": 1, "a": 2}],
    ],
)
def test_tables_as_users_hold_them_give_the_same_floats(data):
    values = read_table(data, "X", ["a", "b"]).values
    assert values.dtype == np.float64
    assert values.tolist() == ROWS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.assign(b=[0, np.nan]), "Column 'b' of X has a missing value .* row 'y'"),
        (FRAME.assign(b=pd.array([None, 1], dtype="Int64")), "'b' .* missing .* row 'x'"),
        (FRAME.assign(a=[np.inf, 0]), "Column 'a' of X has an infinite value"),
        (FRAME.assign(a=pd.Categorical([1, 2])), "'a' .* unordered categories"),
        (FRAME.assign(a=pd.to_datetime(["2020", "2021"])), "'a' .* other than a real number"),
        (FRAME.rename(columns={"b": "B"}), "no column for the criterion 'b'. Did you mean 'B'"),
        (FRAME[["a", "b", "a"]], "'a' appears more than once"),
        ([[1, 0], [2, "high"]], "Column 1 of X holds text at row 1: 'high'"),
        ([[1, 0], [2, None]], "missing value .* row 1"),
        ([[1, 10**400]], "too large"),
        ([[1, 0], [2]], "rows of one length"),
        ([[1, 2, 3]], "3 columns for 2 criteria"),
        (np.ma.masked_equal(ROWS, 2), "missing value .* row 1"),
        (np.array(ROWS) * 1j, "other than a real number"),
        (np.zeros((2, 2, 2)), r"shape is \(2, 2, 2\)"),
        (sparse.csr_array(ROWS), "toarray"),
    ],
)
def test_faults_in_a_table_are_named(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data, "X", ["a", "b"])


def test_a_table_is_aligned_by_name_unless_one_side_has_none():
    table = read_table(FRAME, "X")
    assert table.aligned(["b", "a"]).tolist() == [[0, 1], [1, 2]]
    assert table.aligned([0, 1]).tolist() == ROWS
    assert read_table(ROWS, "X").aligned(["b", "a"]).tolist() == ROWS


def test_what_is_read_is_a_read_only_copy():
    given = np.array(ROWS, order="F")
    for values in (read_table(given, "X").values, read_vector(given[:, 0], "y")):
        assert not np.shares_memory(values, given)
        assert not values.flags.writeable
    assert given.flags.writeable


@pytest.mark.parametrize("data", [[1, 2], [[1], [2]], FRAME["a"], FRAME[["a"]], range(1, 3)])
def test_a_vector_may_be_a_column(data):
    assert read_vector(data, "y", 2).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2], "sample_weight is negative at row 1"),
        ([0, 0], "at least one must be positive"),
        ([1, 2, 3], "3 entries for 2 rows"),
        (ROWS, "one dimension"),
    ],
)
def test_faults_in_weights_are_named(weights, message):
    with pytest.raises(InputError, match=message):
        read_weights(weights, 2)


def test_rows_are_matched_by_label_unless_that_is_ambiguous():
    assert match_rows(pd.Series({"y": 2, "x": 1}), FRAME, "y").tolist() == [1, 2]
    assert match_rows(pd.Series([2, 1]), FRAME, "y").tolist() == [2, 1]
    with pytest.raises(InputError, match="another order"):
        match_rows(pd.Series([2, 1]), FRAME.set_axis([1, 0]), "y")


@pytest.mark.parametrize(
    ("entry", "message"), [(10**400, "too large for a float"), (Decimal("sNaN"), "missing value")]
)
@pytest.mark.parametrize(
    "call",
    [
        lambda entry: fm.FuzzyMeasure.from_owa([entry] * 2),
        lambda entry: fm.FuzzyMeasure.from_weights([0.5, entry]),
        lambda entry: fm.FuzzyMeasure.from_weights({"a": entry, "b": 0.5}),
        lambda entry: fm.CriteriaScaler().fit({"a": [1, entry]}),
        lambda entry: fm.CriteriaScaler().fit([{"a": 1}, {"a": entry}]),
        lambda entry: fm.ChoquetRegressor().fit([[1], [2]], [1, entry]),
        lambda entry: fm.ChoquetRegressor().fit([[1], [2]], [1, 2], [1, entry]),
    ],
)
def test_an_entry_that_no_float_holds_is_named_in_any_container(call, entry, message):
    with pytest.raises(fm.InputError, match=message):
        call(entry)


def test_a_signalling_nan_among_categories_or_labels_is_a_missing_value():
    levels = pd.DataFrame({"a": pd.Categorical(["low", "high"], ["low", "high"], ordered=True)})
    with pytest.warns(fm.FuzzyMeasureWarning, match=r"missing value .* row 1"):
        fm.CriteriaScaler().fit(levels).transform({"a": ["low", Decimal("sNaN")]})
    with pytest.raises(fm.InputError, match=r"missing value .* row 1"):
        fm.ChoquetClassifier().fit(levels, [Decimal(1), Decimal("sNaN")])
