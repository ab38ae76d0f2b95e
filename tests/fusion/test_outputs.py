"""Precomputed outputs give the right result, or an error that names the cause."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from tests.fusion.data import fuse, named, outputs

P, CODES = outputs(200, 4)
CLASSES = np.array(["ant", "bee", "cat", "dog"])
Y = CLASSES[CODES]


def frames(P=P):
    rows = np.arange(len(P)) + 100
    return {name: pd.DataFrame(each, rows, CLASSES) for name, each in named(P).items()}


def test_frames_are_matched_by_source_class_and_row():
    expected, given = fuse(P, Y).predict_proba(P), frames()
    given["b"] = given["b"].iloc[::-1, [2, 0, 3, 1]]
    fusion = fuse(given, pd.Series(Y, given["a"].index).iloc[::-1])
    assert fusion.measure_.criteria == ("a", "b", "c")
    for X in (P, given, dict(reversed(frames().items())), given | {"other": P[..., 0]}):
        np.testing.assert_allclose(fusion.predict_proba(X), expected, atol=1e-9)
    assert fusion.explain(given).index.equals(given["a"].index)
    assert fusion.score(given, Y) == np.mean(CLASSES[expected.argmax(axis=1)] == Y)


def test_a_class_that_a_source_lacks_has_the_probability_zero_there():
    zeroed = P.copy()
    zeroed[:, 1, 0] = 0
    lacking = frames() | {"a": frames()["a"].drop(columns="bee")}
    expected = fuse(zeroed, Y).predict_proba(zeroed)
    np.testing.assert_allclose(fuse(lacking, Y).predict_proba(lacking), expected, atol=1e-9)


def test_a_class_that_only_the_sources_know_can_be_predicted():
    seen = Y != "bee"
    fusion = fuse(frames(P[seen]), Y[seen])
    assert list(fusion.classes_) == list(CLASSES)
    assert np.mean(fusion.predict(P[~seen]) == "bee") > 0.5


def test_votes_of_zero_and_one_and_a_source_without_a_view_are_taken_and_left_unchanged():
    votes = (P.max(axis=1, keepdims=True) == P).astype(np.float32)
    votes[:20, :, 0] = 0
    even, before = votes.copy(), votes.copy()
    even[:20, :, 0] = 0.25
    p = fuse(votes, Y).predict_proba(votes)
    np.testing.assert_allclose(p, fuse(even, Y).predict_proba(even), atol=1e-9)
    np.testing.assert_allclose(p, fuse(votes.astype(bool), Y).predict_proba(votes), atol=1e-9)
    assert p.min() > 1e-4
    assert votes.flags.writeable
    np.testing.assert_array_equal(votes, before)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (named(P) | {"b": np.log(P[..., 1])}, "Row 0 of the source 'b' holds -.*logits.*softmax"),
        (100 * P, "the source 0 holds .*percentages"),
        (np.where(P > 0.9, np.nan, P), "holds nan.*zeros"),
        (np.ma.masked_greater(P, 0.9), "holds nan"),
        (P[:, :3], "3 columns for the 4 classes 'ant', .*labelled by class"),
        (P[..., 0], r"\(rows, classes, sources\).*its shape is \(200, 4\)"),
        (list(named(P).values()), "read as 3 rows, 200 classes.*numpy.stack"),
        ({"a": P[:, 0, 0], "b": P[:, 0, 1]}, "a column for each class, even of two"),
        (outputs(200, 4, (1, 1, 1, 1))[0].transpose(0, 2, 1), "transpose"),
        (named(P) | {"c": P[:50, :, 2]}, "'c' has 50 rows, and 'a' has 200"),
        (frames() | {"b": frames()["b"].add_prefix("p_")}, "'b' has the classes 'p_ant'"),
        (frames() | {"b": frames()["b"].iloc[:, [0, 0, 1, 2]]}, "'b' .*occur once"),
        ({}, "X is empty"),
    ],
)
def test_bad_outputs_are_named(X, message):
    with pytest.raises(fm.InputError, match=message):
        fuse(X, Y)


def test_new_outputs_must_have_every_source_and_be_probabilities():
    fusion = fuse(named(P), Y)
    for X, message in [
        (named(P[..., :2]), "'c'.*every source"),
        (P[..., :2], "The sources are 'a', 'b', 'c'"),
        (np.log(P), "logits"),
    ]:
        with pytest.raises(fm.InputError, match=message):
            fusion.predict(X)
    assert fusion.predict_proba(P[:0]).shape == (0, 4)


def test_unlabelled_columns_in_another_order_are_reported_with_that_order():
    with pytest.warns(fm.FuzzyMeasureWarning, match="source 'a'.*but 'cat', 'ant', 'bee', 'dog'"):
        fuse(named(P) | {"a": P[:, [2, 0, 1, 3], 0]}, Y)


@pytest.mark.parametrize(("rows", "classes"), [(30, 2), (3000, 2), (400, 40)])
def test_useless_or_biased_sources_are_not_taken_for_another_order(rows, classes, recwarn):
    P, y = outputs(rows, classes, (3, 0, 0, 0), shares=[0.9, 0.1] if classes == 2 else None)
    P[..., 1] = np.eye(classes)[1]
    fuse(P, y, k_additive=1)
    assert not recwarn.list


@pytest.mark.parametrize(
    "arguments",
    [
        {"alpha": "strong"},
        {"alpha": -1},
        {"k_additive": 0},
        {"per_class": "yes"},
        {"pull": 0, "per_class": True},
        {"interaction_cost": -1},
        {"tolerance": 0},
        {"time_limit": -1},
    ],
)
def test_a_bad_argument_is_named_and_leaves_the_earlier_fit(arguments):
    fusion = fuse(P, Y)
    before = fusion.predict(P)
    with pytest.raises(fm.InputError, match=next(iter(arguments))):
        fusion.set_params(**arguments).fit(P, CODES)
    np.testing.assert_array_equal(fusion.predict(P), before)


def test_a_source_that_is_always_right_names_alpha_if_that_is_0():
    with pytest.warns(fm.FuzzyMeasureWarning, match="set alpha above 0"):
        fuse(np.dstack([P, np.eye(4)[CODES]]), Y, alpha=0)


@pytest.mark.parametrize("shape", [(200, 100, 10), (50_000, 100, 2)])
def test_too_many_measures_are_refused_before_memory_is_taken(shape):
    tables, y = named(np.broadcast_to(0.01, shape), range(10)), np.arange(shape[0]) % 100
    tracemalloc.start()
    with pytest.raises(fm.SizeLimitError, match="Set per_class=False"):
        fuse(tables, y, per_class=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
