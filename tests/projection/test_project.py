import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzymeasure as fm
from tests import brute_force
from tests.projection.cases import (
    NORMS,
    ONTO,
    assert_valid,
    distance,
    function,
    inner_values,
    least_distance,
    table,
    tables,
    three,
    values_of,
    weighted_tables,
)

every_norm = pytest.mark.parametrize("norm", NORMS)
both_targets = pytest.mark.parametrize("onto", ONTO)


@every_norm
@both_targets
@given(weighted_tables())
def test_the_result_is_monotone_and_as_close_as_the_optimum_of_cvxpy(norm, onto, case):
    values, weights = case
    result = fm.project(function(values), norm=norm, onto=onto, weights=function(weights))
    assert_valid(result, onto)
    assert result.distance == pytest.approx(distance(values_of(result) - values, norm, weights))
    assert result.distance == pytest.approx(least_distance(values, norm, onto, weights), abs=1e-6)


@given(tables(smallest=2, largest=6), st.integers(0, 99))
def test_the_largest_weighted_error_is_that_of_the_worst_pair(values, seed):
    values = np.append(0, np.abs(values[1:]))
    weights = 10 ** np.random.default_rng(seed).uniform(-3, 3, values.size)
    pairs = [(a, b) for b in range(1, values.size) for a in range(1, b + 1) if a & b == a]
    worst = max((values[a] - values[b]) / (1 / weights[a] + 1 / weights[b]) for a, b in pairs)
    result = fm.project(function(values), norm="inf", onto="cone", weights=function(weights))
    assert result.distance == pytest.approx(worst, abs=1e-11)


@every_norm
@both_targets
@given(weighted_tables(largest=7))
def test_projecting_twice_changes_nothing(norm, onto, case):
    options = {"norm": norm, "onto": onto, "weights": function(case[1])}
    once = fm.project(function(case[0]), **options)
    twice = fm.project(once.projected, **options)
    assert twice.distance == 0
    assert values_of(twice).tolist() == values_of(once).tolist()


@every_norm
def test_a_measure_comes_back_with_its_own_coefficients(norm):
    measure = fm.FuzzyMeasure.from_mobius({"a": 0.1, "b": 0.2, "c": 0.3, ("a", "b"): 0.4})
    projected = fm.project(measure, norm=norm, onto="cone").projected
    assert projected.criteria == measure.criteria
    assert projected.to_mobius(order="binary").tolist() == [0, 0.1, 0.2, 0.4, 0.3, 0, 0, 0]


@both_targets
@given(weighted_tables(largest=7), st.sampled_from([1e-6, 0.1, 3]))
def test_the_euclidean_projection_is_non_expansive(onto, case, spread):
    first, weights = case
    second = first + np.random.default_rng(0).normal(0, spread, first.size)
    one, other = (
        values_of(fm.project(function(values), onto=onto, weights=function(weights)))
        for values in (first, second)
    )
    assert distance(one - other, 2, weights) <= distance(first - second, 2, weights) + 1e-14


@every_norm
@both_targets
@given(weighted_tables(largest=7))
def test_the_result_lies_between_the_clipped_closures(norm, onto, case):
    raw = function(case[0])
    projected = values_of(fm.project(raw, norm=norm, onto=onto, weights=function(case[1])))
    assert (values_of(fm.repair(raw, "lower_closure", onto=onto)) <= projected).all()
    assert (projected <= values_of(fm.repair(raw, "upper_closure", onto=onto))).all()


@every_norm
@both_targets
@given(weighted_tables(largest=6), st.randoms(use_true_random=False))
def test_renaming_criteria_renames_the_result(norm, onto, case, random):
    values, weights = case
    m = brute_force.count_of(values)
    names, subsets = random.sample(range(m), m), brute_force.subsets(m)
    renamed = fm.SetFunction.from_values(
        {subset: values[brute_force.mask(subset)] for subset in subsets}, criteria=names
    )
    options = {"norm": norm, "onto": onto, "weights": function(weights)}
    before, after = fm.project(function(values), **options), fm.project(renamed, **options)
    assert after.projected.criteria == tuple(names)
    for subset in subsets:
        expected = before.projected.value(subset)
        assert after.projected.value(subset) == pytest.approx(expected, abs=1e-13)


@every_norm
@pytest.mark.parametrize("unit", [1e-9, 1e9])
@given(weighted_tables(largest=7))
def test_the_units_of_values_and_weights_do_not_matter(norm, unit, case):
    values, weights = case
    plain = fm.project(function(values), norm=norm, onto="cone", weights=function(weights))
    scaled = fm.project(
        function(unit * values), norm=norm, onto="cone", weights=function(unit * weights)
    )
    assert_valid(scaled, "cone")
    np.testing.assert_allclose(values_of(scaled) / unit, values_of(plain), atol=1e-12)


@every_norm
def test_small_differences_between_large_values_are_kept(norm):
    values = np.round(1024 * np.abs(table("noisy", 8, seed=3))) / 1024
    near, far = (fm.project(function(values + c), norm=norm, onto="cone") for c in (0, 1e9))
    np.testing.assert_allclose(values_of(far)[1:] - 1e9, values_of(near)[1:], atol=3e-7)


def test_the_worked_example_under_each_norm():
    raw = three(0.2, 0.5, 0.5, 0.4, 0.4, 0.6)
    assert inner_values(fm.project(raw, norm=1)) == [0.2, 0.4, 0.4, 0.4, 0.4, 0.6]
    assert fm.project(raw, norm=1).distance == pytest.approx(0.2)
    for norm in (2, "inf", np.inf):
        result = fm.project(raw, norm=norm)
        assert inner_values(result) == pytest.approx([0.2, 0.45, 0.45, 0.45, 0.45, 0.6])


def test_clipping_comes_after_the_regression():
    projected = fm.project(three(1.4, 0, 0, 0.4, 1, 0)).projected
    assert projected.value(0) == projected.value([0, 1]) == pytest.approx(0.9)


def test_normalising_is_not_dividing_by_the_total():
    assert inner_values(fm.project(three(*[0.5] * 6, total=2))) == [0.5] * 6


@both_targets
@given(tables(smallest=2))
def test_the_minimax_result_is_the_clipped_midpoint_of_the_closures(onto, values):
    free = range(1, values.size - (onto == "normalized"))
    midpoints = [
        (max(values[t] for t in free if t & s == t) + min(values[t] for t in free if t & s == s))
        / 2
        for s in free
    ]
    expected = np.clip(midpoints, 0, 1 if onto == "normalized" else None)
    projected = values_of(fm.project(function(values), norm="inf", onto=onto))
    assert projected[free].tolist() == expected.tolist()


def test_the_pinned_subsets_count_in_the_distance():
    assert fm.project(function([0.25, 0.5, 0.5, 3]), norm=1).distance == 2.25


def test_weights_are_matched_by_name_and_may_leave_out_the_empty_set():
    raw = fm.SetFunction.from_values({"a": 0.9, "b": 0.1, ("a", "b"): 0.5})
    weights = fm.SetFunction.from_values({"b": 7, "a": 3, ("a", "b"): 1})
    assert fm.project(raw, onto="cone", weights=weights).projected.value("a") == pytest.approx(0.8)


@pytest.mark.parametrize("norm", [1, 2])
def test_weights_too_uneven_to_resolve_get_a_warning(norm):
    weights = np.array([1, 1e-300, 1, 1, 1, 1e300, 1, 1])
    with pytest.warns(fm.FuzzyMeasureWarning, match="weights span"):
        result = fm.project(function(table("reversed", 3, 0)), norm=norm, weights=function(weights))
    assert_valid(result, "normalized")


def test_a_result_is_immutable_picklable_and_readable():
    result = fm.project(function([0, 0.5, 0.5, 1.5], ["a", "b"]))
    with pytest.raises(AttributeError):
        result.distance = 0
    assert values_of(pickle.loads(pickle.dumps(result))).tolist() == [0, 0.5, 0.5, 1]
    assert repr(result) == f"Projection(projected={result.projected!r}, distance=0.5)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"norm": 3}, "norm must be one of 1, 2, 'inf'"),
        ({"norm": True}, "norm must be"),
        ({"onto": "normalised"}, "onto must be one of 'normalized', 'cone'"),
        ({"weights": [1, 1, 1, 1]}, "weights must be a SetFunction"),
        ({"weights": function([1, 1, 0, 1], ["a", "b"])}, r"weight of \{'b'\} is 0"),
        ({"weights": function([-1, 1, 1, 1], ["a", "b"])}, r"weight of \{\} is -1"),
        ({"weights": function([1, 1, 1, 1], ["a", "c"])}, "weights has the criteria 'a', 'c'"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.project(function([0, 0.7, 0.2, 0.5], ["a", "b"]), **options)


def test_bare_numbers_are_refused_with_the_way_to_read_them():
    with pytest.raises(fm.InputError, match=r"set_function must be a SetFunction.*from_values"):
        fm.project([0, 0.7, 0.2, 0.5])


def test_values_that_would_overflow_are_refused():
    with pytest.raises(fm.InputError, match="rescale"):
        fm.project(function([0, 1e300, -1e300, 1]))


def test_too_many_criteria_are_refused_before_a_table_is_built():
    with pytest.raises(fm.SizeLimitError, match="at most 22 criteria, not 23"):
        fm.project(fm.SetFunction.from_mobius({0: -1}, criteria=23))
