"""All that a problem with one measure has, on problems with several."""

import copy
import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from tests.extending.own import FrankWolfe, LogCosh, ProjectedGradient
from tests.several.data import (
    BALANCE,
    BRANDS,
    CRITERIA,
    PEOPLE,
    PERSON,
    RATING,
    X,
    Z,
    gains_and_losses,
    solved,
    tastes_of_people,
    values,
    variable,
)


def two_measures(scale="free"):
    gains, losses, risk = gains_and_losses(scale)
    return fm.Problem(
        objective=risk + 1e-3 * fm.MobiusPenalty(2, of=gains - losses),
        constraints={"price counts": fm.Shapley("price", of=gains) >= 0.4},
    )


def three_members(scale="free"):
    tastes, risk, pull = tastes_of_people(scale)
    stated = {"price counts": fm.Shapley("price", of=tastes) >= 0.3}
    return fm.Problem(objective=risk + 0.01 * pull, constraints=stated)


each_kind = pytest.mark.parametrize("build", [two_measures, three_members])


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


# Reading a solution


def test_each_kind_of_variable_has_its_kind_of_answer():
    tastes, signed = variable("tastes", members=PEOPLE), variable("signed", monotone=False)
    brand = fm.LinearVariable(BRANDS.columns, name="brand")
    loyalty = fm.LinearVariable(BRANDS.columns, members=PEOPLE, name="loyalty")
    scores = tastes.scores(X, member=PERSON) - signed.scores(Z)
    scores = scores + brand.scores(BRANDS) + loyalty.scores(BRANDS, member=PERSON)
    risk = fm.EmpiricalRisk("squared", scores, BALANCE)
    solution = solved(risk + 0.01 * fm.MobiusPenalty(2, of=loyalty))
    assert list(solution[tastes]) == PEOPLE
    assert {type(measure) for measure in solution[tastes].values()} == {fm.FuzzyMeasure}
    assert type(solution[signed]) is fm.SetFunction
    assert list(solution[signed].criteria) == CRITERIA
    assert isinstance(solution[brand], pd.Series)
    assert list(solution[brand].index) == list(solution[loyalty].columns) == ["acme", "zenith"]
    assert list(solution[loyalty].index) == PEOPLE
    assert solution["brand"].equals(solution[brand])
    assert np.array_equal(values(solution[tastes["ann"]]), values(solution["tastes"]["ann"]))


def test_the_mean_of_members_is_that_of_the_scaled_measures():
    tastes = variable("tastes", scale="free", members=PEOPLE)
    y = np.where(PERSON == "ann", 3, 1) * RATING
    solution = solved(fm.EmpiricalRisk("squared", tastes.scores(X, member=PERSON), y))
    scales = [solution.evaluate(tastes[person].scale) for person in PEOPLE]
    mean = np.average([values(each) for each in solution[tastes].values()], 0, scales)
    assert values(solution[tastes.mean()]) == pytest.approx(mean)
    assert solution.evaluate(tastes.mean().scale) == pytest.approx(np.mean(scales))
    assert solution.evaluate(tastes.scale) == pytest.approx(np.sum(scales))
    price = fm.Shapley("price", of=tastes.mean())
    assert solution.evaluate(price) == pytest.approx(solution[tastes.mean()].interaction(["price"]))


def test_quantities_are_evaluated_on_the_normalised_measures():
    gains, losses, risk = gains_and_losses()
    solution = solved(risk)
    difference = fm.Orness(of=losses) - fm.Orness(of=gains)
    expected = solution[losses].orness() - solution[gains].orness()
    assert solution.evaluate(difference) == pytest.approx(expected)
    assert solution.evaluate(fm.Entropy(of=losses)) == pytest.approx(solution[losses].entropy())


def test_scores_are_evaluated_for_new_rows():
    gains, losses, risk = gains_and_losses()
    solution, level, factors = solved(risk), fm.Unknown("level"), np.array([2.0, -1.0, 0.0])
    first, second = Z[:3], X[:3]
    scores = factors * gains.scores(first) - losses.scores(second) + 2 * level + 1
    expected = factors * solution.evaluate(gains.scale) * solution[gains].choquet(first)
    expected -= solution.evaluate(losses.scale) * solution[losses].choquet(second)
    found = solution.evaluate(scores)
    assert isinstance(found, np.ndarray)
    assert found == pytest.approx(expected + 2 * solution.evaluate(level) + 1)


def test_scores_of_members_are_evaluated_in_the_order_of_the_rows():
    tastes, risk, pull = tastes_of_people(1.0)
    solution, member = solved(risk + 0.01 * pull), ["bob", "cy", "bob", "ann"]
    expected = [solution[tastes][one].choquet(Z)[row] for row, one in enumerate(member)]
    assert solution.evaluate(tastes.scores(Z[:4], member=member)) == pytest.approx(expected)
    for one in (tastes["ann"], tastes.mean()):
        assert solution.evaluate(one.scores(Z)) == pytest.approx(solution[one].choquet(Z))


def test_a_risk_on_new_rows_is_evaluated():
    tastes, risk, pull = tastes_of_people()
    solution, scores = solved(risk + 0.01 * pull), tastes.scores(Z, member=PERSON)
    expected = np.abs(solution.evaluate(scores) - RATING).mean()
    assert solution.evaluate(fm.EmpiricalRisk("absolute", scores, RATING)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_a_variable_of_scale_0_does_not_cost_the_other_its_answer(solver):
    gains, losses = variable("gains", scale="free"), variable("losses", scale="free")
    alone = gains.scores(X) + fm.Unknown("level")
    risk = fm.EmpiricalRisk("squared", alone + losses.scores(Z), BALANCE)  # the wrong sign
    solution = solved(risk, [fm.Shapley("price", of=losses) >= 0.2], solver=solver)
    expected = solved(fm.EmpiricalRisk("squared", alone, BALANCE))
    assert solution.objective == pytest.approx(expected.objective, rel=3e-6)
    assert values(solution[gains]) == pytest.approx(values(expected[gains]), abs=1e-2)
    with pytest.raises(fm.DegenerateScaleError, match="losses"):
        solution[losses]
    assert solution.evaluate(losses.scale) == 0
    assert not solution.evaluate(losses.scores(Z)).any()
    assert np.isnan(solution.evaluate(fm.Shapley("price", of=losses)))
    assert "gains" in repr(solution)


@pytest.mark.parametrize("solver", ["auto", "clarabel", "interior_point"])
def test_a_member_of_scale_0_has_no_measure(solver):
    tastes = variable("tastes", scale="free", members=PEOPLE)
    y = np.where(PERSON == "bob", -RATING, RATING)
    solution = solved(
        fm.EmpiricalRisk("squared", tastes.scores(X, member=PERSON), y), solver=solver
    )
    assert [person for person, measure in solution[tastes].items() if measure is None] == ["bob"]
    assert solution.evaluate(tastes["bob"].scale) == 0
    with pytest.raises(fm.DegenerateScaleError, match="bob"):
        solution[tastes["bob"]]


def test_a_single_variable_of_scale_0_raises_only_when_it_is_read():
    mu = variable("mu", scale="free")
    solution = solved(fm.EmpiricalRisk("squared", mu.scores(X), -RATING))
    assert solution.objective == pytest.approx(np.mean(RATING**2))
    with pytest.raises(fm.DegenerateScaleError, match="mu"):
        solution[mu]


# Constraints


def test_a_constraint_holds_for_each_member():
    tastes, risk, _ = tastes_of_people()
    solution = solved(risk, [tastes.scale <= 0.6, fm.Shapley("price", of=tastes) >= 0.7])
    for person in PEOPLE:
        assert solution.evaluate(tastes[person].scale) == pytest.approx(0.6, abs=1e-5)
        assert solution[tastes][person].interaction(["price"]) == pytest.approx(0.7, abs=1e-5)


def test_a_bound_on_a_penalty_holds_for_each_member():
    tastes, risk, _ = tastes_of_people()
    solution = solved(risk, [fm.MobiusPenalty(2, of=tastes) <= 0.1])
    each = [solution.evaluate(fm.MobiusPenalty(2, of=tastes[person])) for person in PEOPLE]
    assert each == pytest.approx([0.1] * 3, rel=1e-3)


def test_a_callback_is_called_for_each_member():
    tastes, risk, _ = tastes_of_people(1.0)
    own = fm.CustomTerm(lambda mu: cp.square(mu.mobius(["price", "comfort"])), of=tastes)
    built_in = fm.MobiusPenalty(2, lambda subset: subset == ("price", "comfort"), of=tastes)
    limit = fm.CustomConstraint(lambda mu: mu.shapley("price") >= 0.35, of=tastes)
    expected = solved(risk + 0.01 * built_in, [fm.Shapley("price", of=tastes) >= 0.35]).objective
    assert solved(risk + 0.01 * own, [limit]).objective == pytest.approx(expected, rel=3e-6)


def test_a_margin_is_shared_by_measures_of_fixed_scale():
    first, second = variable("first"), variable("second", None)
    lead = fm.Shapley("price", of=first) >= fm.Shapley("price", of=second) + fm.Margin()
    solution = solved(-fm.Margin(), [lead, fm.Value("price", of=second) >= 0.6])
    assert solution.evaluate(fm.Margin()) == pytest.approx(0.8)  # 1 against 0.6 / 3


def loosened_constraints():
    """Return objectives, each with a binding constraint as a function of its slack."""
    gains, losses, risk = gains_and_losses()
    first, second, fixed = gains_and_losses(1.5)
    tastes, rated, pull = tastes_of_people()
    pulled = rated + 0.01 * pull
    return {
        "index": (risk, lambda by: fm.Shapley("price", of=losses) >= 0.45 - by),
        "scales": (risk, lambda by: losses.scale <= gains.scale + by),
        "comparison": (fixed, lambda by: fm.Orness(of=second) <= fm.Orness(of=first) + by),
        "penalty": (risk, lambda by: fm.MobiusPenalty(2, of=gains - losses) <= 1 + by),
        "each member": (pulled, lambda by: fm.Shapley("price", of=tastes) >= 0.45 - by),
        "one member": (pulled, lambda by: fm.Shapley("price", of=tastes["bob"]) >= 0.45 - by),
        "the mean": (pulled, lambda by: fm.Shapley("price", of=tastes.mean()) >= 0.45 - by),
        "each scale": (pulled, lambda by: tastes.scale <= 0.8 + by),
    }


@pytest.mark.sample(10)
@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize(
    "label",
    [
        *("index", "scales", "comparison", "penalty"),
        *("each member", "one member", "the mean", "each scale"),
    ],
)
def test_a_dual_is_the_rate_at_which_the_objective_falls(label, solver):
    objective, loosened = loosened_constraints()[label]
    tight, loose = (solved(objective, [loosened(by)]).objective for by in (-2e-3, 2e-3))
    dual = solved(objective, {label: loosened(0.0)}, solver=solver).duals[label]
    assert dual == pytest.approx((tight - loose) / 4e-3, rel=1e-2)
    assert dual > 1e-4


def conflict_of(objective, constraints):
    with pytest.raises(fm.InfeasibleError) as raised:
        solved(objective, constraints)
    return set(raised.value.conflict)


def test_a_conflict_across_measures_is_named():
    gains, losses, risk = gains_and_losses(1.0)
    stated = {
        "high": fm.Shapley("price", of=gains) >= 0.6,
        "harmless": fm.Supermodular(of=losses),
        "higher": fm.Shapley("price", of=losses) >= fm.Shapley("price", of=gains),
        "low": fm.Shapley("price", of=losses) <= 0.5,
    }
    assert conflict_of(risk, stated) == {"high", "higher", "low"}


def test_a_scale_of_0_does_not_hide_a_conflict():
    gains, losses, risk = gains_and_losses()
    stated = {
        "harmless": fm.Shapley("price", of=gains) >= 0.6,
        "price": fm.Shapley("price", of=losses) >= 0.6,
        "safety": fm.Shapley("safety", of=losses) >= 0.6,
    }
    assert conflict_of(risk, stated) == {"price", "safety"}


def test_a_conflict_of_scales_is_named():
    gains, losses, risk = gains_and_losses()
    stated = {
        "least": gains.scale >= 2,
        "harmless": fm.Shapley("price", of=gains) >= 0.6,
        "larger": losses.scale >= gains.scale,
        "most": losses.scale <= 1,
    }
    assert conflict_of(risk, stated) == {"least", "larger", "most"}


@pytest.mark.parametrize("scale", [1.0, "free"])
def test_a_conflict_between_all_members_and_one_is_named(scale):
    tastes, risk, _ = tastes_of_people(scale)
    stated = {
        "all": fm.Shapley("price", of=tastes) >= 0.3,
        "ann": fm.Shapley("price", of=tastes["ann"]) >= 0.5,
        "bob": fm.Shapley("price", of=tastes["bob"]) <= 0.2,
    }
    assert conflict_of(risk, stated) == {"all", "bob"}


def test_an_objective_without_a_limit_is_reported():
    gains, losses, _ = gains_and_losses()
    with pytest.raises(fm.UnboundedError):
        solved(gains.scale - losses.scale, [losses.scale >= gains.scale])


def test_the_range_of_a_quantity_follows_the_other_measure():
    first, second = variable("first"), variable("second", None)
    mine, yours = fm.Shapley("price", of=first), fm.Shapley("price", of=second)
    problem = fm.Problem(constraints=[mine.between(0.2, 0.4), yours >= 2 * mine])
    assert problem.range(yours) == pytest.approx((0.4, 1.0))
    assert problem.range(yours - mine) == pytest.approx((0.2, 0.8))


def test_the_range_of_a_member_and_of_the_mean():
    tastes = variable("tastes", members=PEOPLE)
    of_mean = fm.Shapley("price", of=tastes.mean())
    problem = fm.Problem(constraints=[fm.Shapley("price", of=tastes) <= 0.6, of_mean >= 0.5])
    assert problem.range(fm.Shapley("price", of=tastes["ann"])) == pytest.approx((0.3, 0.6))
    assert problem.range(of_mean) == pytest.approx((0.5, 0.6))


def test_the_range_of_a_scale():
    gains, losses, _ = gains_and_losses()
    problem = fm.Problem(constraints=[gains.scale.between(1, 2), losses.scale >= 2 * gains.scale])
    assert problem.range(losses.scale) == pytest.approx((2, np.inf))


# Solving


@each_kind
def test_the_exported_program_has_the_same_optimum(build):
    problem = build()
    program, expected = problem.to_cvxpy(), problem.solve()
    assert program.problem.solve(solver="CLARABEL") == pytest.approx(expected.objective, rel=1e-5)
    assert program.solution().objective == pytest.approx(expected.objective, rel=1e-5)
    assert program.solution().duals == pytest.approx(expected.duals, rel=2e-2)


@each_kind
@pytest.mark.parametrize("scale", [1.0, "free"])
def test_a_projected_gradient_of_ones_own_reaches_the_optimum(build, scale):
    problem = build(scale)
    solution = problem.solve(ProjectedGradient(), tolerance=1e-3)
    assert solution.report.status == "optimal"
    assert solution.objective == pytest.approx(problem.solve().objective, rel=1e-3)


@each_kind
@pytest.mark.filterwarnings("ignore::fuzzymeasure.FuzzyMeasureWarning")
def test_frank_wolfe_comes_near_the_optimum_with_a_true_gap(build):
    problem = build(1.0)
    solution = problem.solve(FrankWolfe(), solver_options={"max_iter": 300})
    error = solution.objective - problem.solve().objective
    assert -1e-7 <= error <= 0.05 * solution.objective
    assert not solution.report.gap < error - 1e-8


def test_a_loss_of_ones_own_takes_scores():
    gains, losses, _ = gains_and_losses()
    scores = gains.scores(X) - losses.scores(Z) + fm.Unknown("level")
    in_cvxpy = fm.CustomLoss(lambda score, y: cp.logistic(2 * (score - y)) - (score - y))
    found, expected = (solved(fm.EmpiricalRisk(f, scores, BALANCE)) for f in (LogCosh(), in_cvxpy))
    assert found.objective == pytest.approx(expected.objective, rel=3e-6)


@each_kind
def test_solvers_are_compared(build):
    table = fm.compare_solvers(build(), ["auto", "clarabel", "interior_point", "osqp", "rays"])
    assert set(table.status[:4]) == {"optimal"}
    assert table.status[4] in ("optimal", "unsupported")
    assert table.objective[:4].to_numpy() == pytest.approx(table.objective[0], rel=1e-5)


def test_a_path_has_the_solution_for_each_pull():
    (tastes, risk, pull), weights = tastes_of_people(), [1e-2, 1.0, 0.0]
    path = fm.Problem(objective=risk).solve_path(pull, weights)
    for weight, solution in zip(weights, path, strict=True):
        alone = solved(risk + weight * pull)
        assert solution.objective == pytest.approx(alone.objective, rel=3e-6)
        assert values(solution[tastes]["ann"]) == pytest.approx(
            values(alone[tastes]["ann"]), abs=3e-3
        )


@pytest.mark.filterwarnings("ignore::fuzzymeasure.FuzzyMeasureWarning")
def test_a_path_keeps_the_other_measure_where_one_has_the_scale_0():
    gains, losses, risk = gains_and_losses()
    heavy, light = fm.Problem(objective=risk).solve_path(fm.MobiusPenalty(1, of=gains), [10, 1e-3])
    assert heavy.evaluate(gains.scale) == 0 < light.evaluate(gains.scale)
    assert heavy[losses].orness() > 0.5


@each_kind
@pytest.mark.parametrize("solver", ["auto", "working_set", "interior_point"])
def test_a_warm_start_does_not_change_the_answer(build, solver):
    problem = build()
    start = problem.replace(constraints=()).solve()
    warm = problem.solve(solver, warm_start=start)
    assert warm.report.status == "optimal"
    assert warm.objective == pytest.approx(problem.solve().objective, rel=3e-6)


def test_replace_may_bring_and_drop_variables():
    gains, losses, risk = gains_and_losses()
    problem = fm.Problem(objective=fm.EmpiricalRisk("squared", gains.scores(X), RATING))
    wider = problem.replace(objective=risk, constraints={"equal": gains.scale == losses.scale})
    solution = wider.solve()
    assert solution.evaluate(gains.scale) == pytest.approx(solution.evaluate(losses.scale), 1e-5)
    narrow = wider.replace(objective=problem.objective, constraints=()).solve()
    assert values(narrow.measure) == pytest.approx(values(problem.solve()[gains]))


def test_data_that_change_later_do_not_change_the_scores():
    mu, rows, factor = variable("mu"), X.to_numpy(copy=True), np.ones(120)
    scores = factor * mu.scores(rows)
    rows[:], factor[:] = 0, 5
    expected = solved(fm.EmpiricalRisk("squared", mu.scores(X), RATING)).objective
    assert solved(fm.EmpiricalRisk("squared", scores, RATING)).objective == pytest.approx(expected)


# Pickles and reprs


@each_kind
@pytest.mark.parametrize("copied", [pickled, copy.deepcopy])
def test_a_copy_of_a_problem_has_the_same_answer(build, copied):
    problem = build()
    solution = copied(problem).solve()
    assert solution.objective == problem.solve().objective
    assert solution.evaluate(problem.objective) == pytest.approx(solution.objective)
    assert repr(copied(problem)) == repr(problem)


@pytest.mark.parametrize("name", ["tastes", None])
def test_a_variable_and_a_solution_that_are_pickled_apart_still_match(name):
    tastes, brand = variable(name, members=PEOPLE), fm.LinearVariable(BRANDS.columns)
    scores = tastes.scores(X, member=PERSON) + brand.scores(BRANDS)
    solution = solved(fm.EmpiricalRisk("squared", scores, RATING))
    loaded = pickled(solution)
    for one in (tastes["ann"], tastes.mean()):
        assert np.array_equal(values(loaded[pickled(one)]), values(solution[one]))
    assert list(loaded[pickled(tastes)]) == PEOPLE
    assert loaded[pickled(brand)].equals(solution[brand])
    assert loaded.evaluate(pickled(scores)) == pytest.approx(solution.evaluate(scores))


def test_reprs_name_the_variables():
    gains, losses, risk = gains_and_losses()
    tastes, _, pull = tastes_of_people()
    solution = solved(risk)
    for text, words in [
        (repr(gains), ["gains"]),
        (repr(tastes["ann"]), ["tastes", "ann"]),
        (repr(gains.scores(X) - losses.scores(Z)), ["gains", "losses"]),
        (repr(losses.scale >= gains.scale), ["gains", "losses", ">="]),
        (repr(fm.Shapley("price", of=gains)), ["Shapley", "price", "gains"]),
        (repr(fm.Supermodular(of=losses)), ["Supermodular", "losses"]),
        (repr(pull), ["MobiusPenalty", "tastes", "mean"]),
        (repr(two_measures()), ["gains", "losses", "price counts"]),
        (repr(solution), ["gains", "losses", "optimal"]),
        (solution._repr_html_(), ["gains", "losses", "optimal"]),
    ]:
        assert all(word in text for word in words), text
        assert " at 0x" not in text


def test_reprs_stay_short_with_many_members():
    tastes = variable("tastes", members=range(120))
    risk = fm.EmpiricalRisk("squared", tastes.scores(X, member=np.arange(120)), RATING)
    problem = fm.Problem(objective=risk + fm.MobiusPenalty(2, of=tastes - tastes.mean()))
    assert max(len(repr(each)) for each in (tastes, risk, problem, problem.solve())) < 1000
