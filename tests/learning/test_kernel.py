import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

import fuzzymeasure as fm
from fuzzymeasure._learning import kernel
from tests import brute_force


def min_terms(rows, k=None):
    subsets = brute_force.subsets(rows.shape[1], k)[1:]
    return np.column_stack([rows[:, subset].min(axis=1) for subset in subsets])


@pytest.mark.parametrize("terms_a_step_pair", [0, 1e9], ids=["by steps", "by min-terms"])
@given(st.integers(1, 7), st.none() | st.integers(1, 8), st.integers(0, 10_000))
def test_the_kernel_is_the_inner_product_of_the_min_terms(terms_a_step_pair, m, k, seed):
    rng = np.random.default_rng(seed)
    X, Z = rng.normal(size=(5, m)), rng.integers(0, 3, (3, m)) / 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "_TERMS_A_STEP_PAIR", terms_a_step_pair)
        found = fm.choquet_kernel(X, Z, k_additive=k)
    np.testing.assert_allclose(found, min_terms(X, k) @ min_terms(Z, k).T, atol=1e-11)


@pytest.mark.parametrize(("rows", "m"), [(1100, 3), (70, 13)])
def test_the_tiles_join_up_and_rows_against_themselves_are_symmetric(rows, m):
    X = np.random.default_rng(0).random((rows, m))
    expected = min_terms(X) @ min_terms(X).T
    found = fm.choquet_kernel(X)
    np.testing.assert_allclose(found, expected, rtol=1e-11)
    np.testing.assert_array_equal(found, found.T)
    np.testing.assert_allclose(fm.choquet_kernel(X, X[1:]), expected[:, 1:], rtol=1e-11)


def test_a_hundred_criteria_need_no_table_of_subsets():
    tracemalloc.start()
    found = fm.choquet_kernel(np.ones((2, 100)), np.arange(100) < 60)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found, np.full((2, 1), 2.0**60 - 1))
    assert peak < 10e6


@pytest.mark.parametrize("k", [None, 2])
def test_an_svm_with_the_kernel_equals_a_linear_one_on_the_min_terms(k):
    X = np.random.default_rng(1).random((120, 4))
    y = X[:, :2].min(axis=1) + 0.3 * X[:, 2] > 0.45
    function = partial(fm.choquet_kernel, k_additive=k) if k else fm.choquet_kernel
    ours = SVC(kernel=function, tol=1e-8).fit(pd.DataFrame(X[:80], columns=list("abcd")), y[:80])
    linear = SVC(kernel="linear", tol=1e-8).fit(min_terms(X[:80], k), y[:80])
    np.testing.assert_allclose(
        ours.decision_function(pd.DataFrame(X[80:], columns=list("abcd"))),
        linear.decision_function(min_terms(X[80:], k)),
        atol=1e-4,
    )


def test_named_columns_are_matched_by_name():
    X = pd.DataFrame(np.random.default_rng(2).random((4, 3)), columns=["a", "b", "c"])
    np.testing.assert_allclose(fm.choquet_kernel(X, X[["c", "a", "b"]]), fm.choquet_kernel(X))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (([[0, np.nan]],), {}, fm.InputError, "Column 1 of X has a missing value"),
        (([[0, 1]], [[0, 1, 1]]), {}, fm.InputError, "Z has 3 columns for 2"),
        (([[0, 1]],), {"k_additive": 0}, fm.InputError, "k_additive"),
        (([[1e200, 1]],), {}, fm.InputError, "overflows"),
        ((np.ones((1, 501)),), {}, fm.SizeLimitError, "at most 500"),
        ((np.ones((40_000, 1)),), {}, fm.SizeLimitError, "40,000 × 40,000"),
    ],
)
def test_bad_input_is_named(arguments, options, error, message):
    with pytest.raises(error, match=message):
        fm.choquet_kernel(*arguments, **options)
