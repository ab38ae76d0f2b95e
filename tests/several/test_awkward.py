"""Labels as people hold them, targets far from 0, and constraints that depend on free scales."""

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fuzzymeasure as fm
from tests.several.data import (
    BRANDS,
    PEOPLE,
    PERSON,
    RATING,
    X,
    gains_and_losses,
    solved,
    tastes_of_people,
    variable,
)

CODES = pd.factorize(PERSON)[0]
DAYS = CODES.astype("datetime64[D]")


@pytest.mark.parametrize(
    ("column", "unique"),
    [
        (DAYS, np.unique),
        (DAYS.astype("datetime64[ns]"), np.unique),
        (CODES.astype("timedelta64[ns]"), np.unique),
        (pl.Series(DAYS), pl.Series.unique),
        (tuple((code, "a") for code in CODES), lambda column: sorted(set(column))),
    ],
)
def test_members_may_be_times_or_tuples(column, unique):
    tastes = variable("tastes", scale="free", members=unique(column))
    solution = solved(fm.EmpiricalRisk("squared", tastes.scores(X, member=column), RATING))
    expected = solved((by_name := tastes_of_people())[1])
    assert solution.objective == pytest.approx(expected.objective)
    assert solution.evaluate(tastes[column[0]].scale) == pytest.approx(
        expected.evaluate(by_name[0][PERSON[0]].scale), rel=1e-4
    )


def test_what_is_no_label_is_refused():
    tastes, *_ = tastes_of_people()
    for use in lambda: tastes[["ann", "bob"]], lambda: tastes.scores(X, [["ann"]] * len(X)):
        with pytest.raises(fm.InputError, match="A member of tastes is one label"):
            use()
    with pytest.raises(fm.InputError, match="members must be labels"):
        variable("tastes", members=[([1],), 2])


def test_series_are_matched_to_a_mapping_of_series():
    rows, gains = X.rename(index=str), variable("gains")
    shuffled = pd.Series(RATING, rows.index).sample(frac=1, random_state=0)
    risk = fm.EmpiricalRisk("squared", gains.scores(rows.to_dict("series")), shuffled)
    expected = solved(fm.EmpiricalRisk("squared", gains.scores(X), RATING))
    assert solved(risk).objective == pytest.approx(expected.objective)


def test_a_variable_of_one_column_takes_that_column():
    brand = fm.LinearVariable(["acme"])
    solution = solved(fm.EmpiricalRisk("squared", brand.scores(BRANDS), RATING))
    expected = solution.evaluate(brand.scores(BRANDS))
    for column in BRANDS.acme, BRANDS.acme.to_numpy(), list(BRANDS.acme), pl.Series(BRANDS.acme):
        np.testing.assert_allclose(solution.evaluate(brand.scores(column)), expected)
    for rows in BRANDS.iloc[0], BRANDS[:1].to_dict("records"), BRANDS[:1].to_records():
        np.testing.assert_allclose(solution.evaluate(brand.scores(rows)), expected[:1])


def test_a_fault_in_a_table_names_the_variable():
    with pytest.raises(fm.InputError, match=r"X in gains\.scores has no column"):
        variable("gains").scores(BRANDS)


def test_a_risk_on_a_table_cannot_be_evaluated_for_members():
    with pytest.raises(fm.InputError, match="tastes has members"):
        solved(tastes_of_people()[1]).evaluate(fm.EmpiricalRisk("squared", X, RATING))


@pytest.mark.filterwarnings("ignore::fuzzymeasure.FuzzyMeasureWarning")
@pytest.mark.parametrize("loss", ["squared", fm.HuberLoss()])
@pytest.mark.parametrize(
    "level", [fm.Unknown("level"), fm.LinearVariable(1).scores(np.ones((len(X), 1)))]
)
def test_scores_far_from_their_targets_are_not_optimal(loss, level):
    scores = variable("gains", scale="free").scores(X) + level
    near = solved(fm.EmpiricalRisk(loss, scores, RATING))
    far = fm.Problem(objective=fm.EmpiricalRisk(loss, scores, RATING + 1e9)).solve()
    assert far.report.status != "optimal" or far.objective == pytest.approx(near.objective, 1e-4)


def test_the_gap_covers_coefficients_far_from_0():
    targets = RATING + 1e9
    least = np.linalg.lstsq(BRANDS, targets)[1].item() / len(X)
    solution = solved(fm.EmpiricalRisk("squared", fm.LinearVariable(2).scores(BRANDS), targets))
    assert not solution.objective - least > solution.report.gap


def test_a_callback_frees_the_scales_without_an_objective():
    gains, losses, _ = gains_and_losses()
    twice = fm.CustomConstraint(lambda a, b: a.scale >= 2 * b.scale, True, of=[gains, losses])
    assert solved(None, [twice]).evaluate(gains.scale - 2 * losses.scale) >= -1e-8
    assert fm.Problem(constraints=[twice]).range(gains.scale) == pytest.approx(
        (0, np.inf), abs=1e-6
    )


def test_without_an_objective_a_free_scale_stays_above_0():
    gains = variable("gains", scale="free")
    called = fm.CustomConstraint(lambda mu: mu.value("price") >= mu.scale / 2, True, of=gains)
    for constraint in gains.scale <= 2, fm.MobiusPenalty(2, of=gains) <= 2, called:
        assert isinstance(solved(None, [constraint])[gains], fm.FuzzyMeasure)


def test_a_statement_on_the_mean_may_need_unequal_scales():
    tastes, *_ = tastes_of_people()
    mean, ann = (fm.Shapley("price", of=each) for each in (tastes.mean(), tastes["ann"]))
    solution = solved(None, [mean >= 0.9, ann <= 0.1])
    assert solution.evaluate(mean) >= 0.9 - 1e-6
    assert solution.evaluate(ann) <= 0.1 + 1e-6
    with pytest.raises(fm.InputError, match="speaks of a mean"):
        fm.Problem(constraints=[mean >= 0.9]).range(ann)


def test_an_unknown_has_a_range_under_a_bound_on_the_risk():
    *_, risk = gains_and_losses()
    level = fm.Unknown("level")
    ends = [sign * solved(sign * level, [risk <= 0.01]).objective for sign in (1, -1)]
    assert fm.Problem(constraints=[risk <= 0.01]).range(level) == pytest.approx(ends, abs=1e-5)


@pytest.mark.parametrize("limited", [None, 0, 1])
def test_a_scale_of_0_does_not_hide_a_conflict(limited):
    *variables, risk = gains_and_losses()
    stated = {
        "even": fm.Variance(of=variables[0]) <= 1e-3,
        "price": fm.Shapley("price", of=variables[0]) >= 0.9,
    }
    stated |= {} if limited is None else {"large": variables[limited].scale >= 1}
    with pytest.raises(fm.InfeasibleError) as caught:
        solved(risk, stated)
    assert list(caught.value.conflict) == ["even", "price"]


@pytest.mark.parametrize("scaled", [True, False])
def test_a_callback_is_evaluated_at_each_members_own_scale(scaled):
    tastes, risk, _ = tastes_of_people()
    solution = solved(risk)
    squares = fm.CustomTerm(lambda mu: cp.square(mu.scale), scaled, of=tastes)
    each = [solution.evaluate(tastes[person].scale) ** 2 for person in tastes.members]
    assert solution.evaluate(squares) == pytest.approx(sum(each))


def test_a_callback_on_coefficients_is_evaluated_beside_a_scale_of_0():
    gains, brands = variable("gains", scale="free"), fm.LinearVariable(BRANDS.columns)
    solution = solved(fm.EmpiricalRisk("squared", gains.scores(X) + brands.scores(BRANDS), -RATING))
    assert np.isnan(solution.evaluate(fm.Shapley("price")))
    squares = solution.evaluate(fm.CustomTerm(cp.sum_squares, of=brands))
    assert squares == pytest.approx((solution[brands] ** 2).sum())


def test_a_total_of_0_without_monotonicity_costs_the_others_nothing():
    free = variable("free", 1, scale="free", monotone=False)
    scores = free.scores(X) + fm.Unknown("level")
    solution = solved(fm.EmpiricalRisk("squared", scores, -RATING))
    design = np.column_stack([X.price - X.safety, X.comfort - X.safety, np.ones(len(X))])
    expected = design @ np.linalg.lstsq(design, -RATING)[0]
    np.testing.assert_allclose(solution.evaluate(scores), expected, atol=1e-5)


@pytest.mark.parametrize("members", [None, PEOPLE])
def test_the_dual_of_a_bound_on_a_normalised_term_holds_at_a_free_scale(members):
    own = variable("own", scale="free", members=members)
    scores = own.scores(X, member=PERSON if members else None)
    risk = fm.EmpiricalRisk("squared", scores, 7 * RATING)
    low, here, high = (solved(risk, [fm.Variance() <= most]) for most in (0.099, 0.1, 0.101))
    assert here.duals[0] == pytest.approx((low.objective - high.objective) / 0.002, rel=1e-2)


def test_bounds_on_a_mean_that_only_a_scale_of_zero_meets_are_a_conflict():
    tastes, other = variable("tastes", scale="free", members=PEOPLE), variable("other")
    risk = fm.EmpiricalRisk("squared", tastes.scores(X, member=PERSON) + other.scores(X), RATING)
    mean = tastes.mean()
    stated = {"even": fm.Variance(of=mean) <= 1e-3, "price": fm.Shapley("price", of=mean) >= 0.9}
    with pytest.raises(fm.InfeasibleError) as raised:
        solved(risk, stated)
    assert raised.value.conflict == ["even", "price"]


def test_the_range_of_a_mean_is_refused_where_it_depends_on_free_scales():
    tastes = variable("tastes", scale="free", members=PEOPLE)
    problem = fm.Problem(constraints=[fm.Shapley("price", of=tastes["ann"]) >= 0.9])
    with pytest.raises(fm.InputError, match="Fix the scale"):
        problem.range(fm.Shapley("price", of=tastes.mean()))


def test_estimators_and_projections_take_no_variable():
    own = variable("own", members=PEOPLE)
    with pytest.raises(fm.InputError, match="of="):
        fm.ChoquetRegressor(penalty=fm.MobiusPenalty(2, of=own)).fit(X, RATING)
    mean = fm.FuzzyMeasure.from_mobius(dict.fromkeys(X.columns, 1 / 3), criteria=X.columns)
    with pytest.raises(fm.InputError, match="of="):
        fm.project(mean, constraints=[fm.Shapley("price", of=own) >= 0.5])


def test_each_measure_has_a_ranking_of_its_own():
    first, second = variable("first"), variable("second")
    stated = fm.ranking_constraints(X, [0, 1], margin=0.01, of=first)
    stated |= fm.ranking_constraints(X, [1, 0], margin=0.01, of=second)
    solution = solved(None, stated)
    assert np.diff(solution[first].choquet(X[:2])) < 0 < np.diff(solution[second].choquet(X[:2]))
