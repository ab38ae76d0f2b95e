"""Two ways to state one problem give one answer."""

import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from tests.several.data import (
    BALANCE,
    BRANDS,
    CRITERIA,
    LIKED,
    NOISE,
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


def assert_alike(first, second):
    assert values(first) == pytest.approx(values(second), abs=3e-3)


def same_objective(solution):
    return pytest.approx(solution.objective, rel=3e-6)


@pytest.mark.sample(10)
@pytest.mark.parametrize("loss", ["squared", "absolute", "logistic", "hinge"])
@pytest.mark.parametrize("k", [1, 2, None])
@pytest.mark.parametrize("scale", ["free", 2.0])
def test_the_short_form_is_one_variable_minus_an_unknown(loss, k, scale):
    labelled = loss in ("logistic", "hinge")
    y, has_threshold = LIKED if labelled else 2 * RATING, labelled or scale == "free"
    short = fm.Problem(
        k_additive=k,
        scale=scale,
        objective=fm.EmpiricalRisk(loss, X, y) + 1e-3 * fm.MobiusPenalty(2),
        constraints={"price": fm.Shapley("price") >= 0.45},
    ).solve()
    mu, offset = variable("mu", k, scale=scale), fm.Unknown("offset")
    scores = mu.scores(X) - offset if has_threshold else mu.scores(X)
    full = solved(
        fm.EmpiricalRisk(loss, scores, y) + 1e-3 * fm.MobiusPenalty(2, of=mu),
        {"price": fm.Shapley("price", of=mu) >= 0.45},
    )
    assert full.objective == same_objective(short)
    assert_alike(full[mu], short.measure)
    assert full.evaluate(mu.scale) == pytest.approx(short.scale, rel=3e-3)
    assert full.duals == pytest.approx(short.duals, rel=2e-2)
    if has_threshold:
        assert full.evaluate(offset) == pytest.approx(short.scale * short.threshold, abs=1e-2)


def test_without_of_a_term_means_the_one_variable():
    mu = variable("mu", scale="free")
    risk = fm.EmpiricalRisk("squared", mu.scores(X), RATING)
    named = solved(risk + 0.01 * fm.MobiusPenalty(2, of=mu), [fm.Shapley("price", of=mu) >= 0.45])
    implied = solved(risk + 0.01 * fm.MobiusPenalty(2), [fm.Shapley("price") >= 0.45])
    assert implied.objective == same_objective(named)
    assert_alike(implied.measure, named[mu])
    assert implied.scale == pytest.approx(named.evaluate(mu.scale), rel=1e-3)


def test_scores_have_no_hidden_threshold():
    mu = variable("mu", scale=3.0)
    solution = solved(fm.EmpiricalRisk("logistic", mu.scores(X), LIKED))
    margins = np.where(LIKED, 3, -3) * solution[mu].choquet(X)
    assert solution.objective == pytest.approx(np.logaddexp(0, -margins).mean())


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_a_pairwise_risk_is_a_risk_on_a_difference_of_scores(loss):
    first_wins = (X - Z).safety.to_numpy() + 10 * NOISE > 0
    better, worse = np.where(first_wins[:, None], X, Z), np.where(first_wins[:, None], Z, X)
    pairs = fm.PairwiseRisk(loss, better, worse) + 1e-3 * fm.MobiusPenalty(2)
    short = fm.Problem(CRITERIA, k_additive=2, objective=pairs).solve()
    mu = variable("mu", scale="free")
    risk = fm.EmpiricalRisk(loss, mu.scores(X) - mu.scores(Z), first_wins)
    full = solved(risk + 1e-3 * fm.MobiusPenalty(2, of=mu))
    assert full.objective == same_objective(short)
    assert_alike(full[mu], short.measure)


def test_an_offset_is_a_summand_of_the_scores():
    offset, mu = 0.2 * Z.price.to_numpy(), variable("mu")
    risk = fm.EmpiricalRisk("squared", X, RATING, offset=offset)
    short = fm.Problem(k_additive=2, objective=risk).solve()
    for scores in (mu.scores(X) + offset, offset + mu.scores(X), -(-offset - mu.scores(X))):
        assert solved(fm.EmpiricalRisk("squared", scores, RATING)).objective == same_objective(
            short
        )


def test_an_offset_may_come_beside_scores():
    offset, mu = 0.2 * Z.price.to_numpy(), variable("mu")
    beside = solved(fm.EmpiricalRisk("squared", mu.scores(X), RATING, offset=offset))
    within = solved(fm.EmpiricalRisk("squared", mu.scores(X) + offset, RATING))
    assert beside.objective == same_objective(within)


def test_a_linear_variable_is_ridge_regression():
    mu, brand = variable("mu"), fm.LinearVariable(BRANDS.columns)
    y = RATING + BRANDS.to_numpy() @ [0.2, -0.1]
    risk = fm.EmpiricalRisk("squared", mu.scores(X) + brand.scores(BRANDS), y)
    solution = solved(risk + 0.1 * fm.MobiusPenalty(2, of=brand))
    B, left = BRANDS.to_numpy(), y - solution[mu].choquet(X)
    expected = np.linalg.solve(B.T @ B / len(B) + 0.1 * np.eye(2), B.T @ left / len(B))
    assert solution[brand].to_dict() == pytest.approx(
        dict(zip(BRANDS.columns, expected, strict=True)), abs=1e-3
    )


def test_uncoupled_variables_are_separate_fits():
    pairs, anything = variable("pairs", scale="free"), fm.MeasureVariable(CRITERIA[:2])
    first = fm.EmpiricalRisk("logistic", pairs.scores(X) - fm.Unknown("offset"), LIKED)
    second = fm.EmpiricalRisk("absolute", anything.scores(X[CRITERIA[:2]]), RATING)
    together = solved(first + second, [fm.Symmetric(of=anything)])
    alone = (
        fm.Problem(k_additive=2, objective=fm.EmpiricalRisk("logistic", X, LIKED)).solve(),
        solved(fm.EmpiricalRisk("absolute", X[CRITERIA[:2]], RATING), [fm.Symmetric()]),
    )
    assert together.objective == pytest.approx(sum(each.objective for each in alone), rel=3e-6)
    assert_alike(together[pairs], alone[0].measure)
    assert_alike(together[anything], alone[1].measure)


def test_two_variables_with_the_same_arguments_are_two_measures():
    first, second = fm.MeasureVariable(CRITERIA, 1), fm.MeasureVariable(CRITERIA, 1)
    solution = solved(fm.Shapley("price", of=first) - fm.Shapley("price", of=second))
    assert solution.objective == pytest.approx(-1)


@pytest.mark.parametrize("scale", [1.0, "free"])
def test_members_without_a_pull_are_separate_fits(scale):
    tastes, risk, _ = tastes_of_people(scale)
    together, total = solved(risk), 0.0
    for person in PEOPLE:
        own, mu = person == PERSON, variable("mu", scale=scale)
        alone = solved(fm.EmpiricalRisk("squared", mu.scores(X[own]), RATING[own]))
        total += own.mean() * alone.objective
        assert_alike(together[tastes][person], alone[mu])
    assert together.objective == pytest.approx(total, rel=3e-6)


@pytest.mark.parametrize(("norm", "weight"), [(2, 1e4), (1, 10.0)])
@pytest.mark.parametrize("scale", [1.0, "free"])
def test_a_huge_pull_is_the_pooled_fit(scale, norm, weight):
    (tastes, risk, _), mu = tastes_of_people(scale), variable("mu", scale=scale)
    pulled = solved(risk + weight * fm.MobiusPenalty(norm, of=tastes - tastes.mean()))
    pooled = solved(fm.EmpiricalRisk("squared", mu.scores(X), RATING))
    assert pulled.objective == pytest.approx(pooled.objective, rel=1e-4)
    for measure in (*pulled[tastes].values(), pulled[tastes.mean()]):
        assert_alike(measure, pooled[mu])


def test_members_are_variables_with_a_common_name():
    tastes, risk, pull = tastes_of_people()
    as_members = solved(risk + 0.01 * pull, [fm.Shapley("price", of=tastes) >= 0.3])
    each = {person: variable(person, scale="free") for person in PEOPLE}
    mean = (1 / 3) * (each["cy"] + each["ann"] + each["bob"])
    scores = sum((person == PERSON) * mu.scores(X) for person, mu in each.items())
    pulls = sum(fm.MobiusPenalty(2, of=mu - mean) for mu in each.values())
    as_variables = solved(
        fm.EmpiricalRisk("squared", scores, RATING) + 0.01 * pulls,
        [fm.Shapley("price", of=mu) >= 0.3 for mu in each.values()],
    )
    assert as_members.objective == same_objective(as_variables)
    assert_alike(as_members[tastes["ann"]], as_variables[each["ann"]])


def test_a_member_without_rows_gets_the_mean():
    tastes, risk, pull = tastes_of_people(members=[*PEOPLE, "dee"])
    solution = solved(risk + 0.1 * pull)
    assert_alike(solution[tastes["dee"]], solution[tastes.mean()])


def test_the_order_of_the_members_does_not_matter():
    (first, *terms), (second, *others) = tastes_of_people(), tastes_of_people(members=PEOPLE[::-1])
    one, other = (solved(risk + 0.01 * pull) for risk, pull in (terms, others))
    assert list(other[second]) == PEOPLE[::-1]
    for person in PEOPLE:
        assert_alike(one[first][person], other[second][person])


def test_a_choice_between_two_is_a_logistic_risk_on_the_difference():
    gains, losses, _ = gains_and_losses()
    first_wins, ridge = BALANCE + 8 * NOISE[::-1] > np.median(BALANCE), 1e-3
    penalty = ridge * (fm.MobiusPenalty(2, of=gains) + fm.MobiusPenalty(2, of=losses))
    binary = fm.EmpiricalRisk("logistic", gains.scores(X) - losses.scores(Z), first_wins)
    rows, is_first = pd.concat([X, Z], ignore_index=True), np.arange(240) < 120
    scores = is_first * gains.scores(rows) + ~is_first * losses.scores(rows)
    choices = fm.ChoiceRisk(scores, np.r_[first_wins, ~first_wins], np.arange(240) % 120)
    assert solved(choices + penalty).objective == same_objective(solved(binary + penalty))


def test_a_weight_of_two_is_a_repeated_row():
    tastes, _, pull = tastes_of_people()
    weights = 1 + np.arange(120) % 2
    rows = np.repeat(np.arange(120), weights)
    weighted = fm.EmpiricalRisk("squared", tastes.scores(X, member=PERSON), RATING, weights)
    scores = tastes.scores(X.to_numpy()[rows], member=PERSON[rows])
    repeated = fm.EmpiricalRisk("squared", scores, RATING[rows])
    assert solved(weighted + 0.01 * pull).objective == same_objective(
        solved(repeated + 0.01 * pull)
    )


def test_equal_rows_of_different_members_stay_apart():
    tastes = variable("tastes", 1, members=["ann", "bob"])
    scores = tastes.scores([[1.0, 0.0, 0.0]] * 4, member=["ann", "bob"] * 2)
    solution = solved(fm.EmpiricalRisk("squared", scores * [1, 1, 1, 2], [0.2, 0.2, 0.2, 0.2]))
    prices = [measure.value("price") for measure in solution[tastes].values()]
    assert prices == pytest.approx([0.2, 0.12], abs=1e-3)


def test_rows_are_matched_by_their_labels():
    tastes, _, pull = tastes_of_people()
    labels = [f"car {row}" for row in range(120)]

    def objective(y, member, shift):
        scores = tastes.scores(X.set_axis(labels), member=member) + shift
        return solved(fm.EmpiricalRisk("squared", scores, y) + 0.01 * pull).objective

    columns = (RATING, PERSON, 0.1 * Z.price.to_numpy())
    shuffled = [
        pd.Series(c, labels).sample(frac=1, random_state=at) for at, c in enumerate(columns)
    ]
    assert objective(*shuffled) == pytest.approx(objective(*columns), rel=3e-6)
