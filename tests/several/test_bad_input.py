"""What cannot work with several measures is refused, with the name of the member or variable."""

import re

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm
from tests.several.data import (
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
    variable,
)


def assert_refused(call, *words):
    with pytest.raises(fm.InputError) as raised:
        call()
    assert all(re.search(word, str(raised.value)) for word in words), raised.value


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"k_additive": 0}, ["k_additive"]),
        ({"k_additive": 2, "interactions": [["price", "safety"]]}, ["interactions"]),
        ({"interactions": [["price", "speed"]]}, ["speed"]),
        ({"scale": 0}, ["scale"]),
        ({"scale": np.nan}, ["scale"]),
        ({"scale": "fixed"}, ["scale", "free"]),
        ({"monotone": "no"}, ["monotone"]),
        ({"members": []}, ["members"]),
        ({"members": ["ann", "bob", "ann"]}, ["ann"]),
        ({"members": ["ann", np.nan]}, ["members"]),
        ({"members": "ann"}, ["members"]),
    ],
)
def test_a_bad_argument_of_a_variable_is_named(arguments, words):
    assert_refused(lambda: fm.MeasureVariable(CRITERIA, **arguments), *words)


def test_a_repeated_column_is_named():
    assert_refused(lambda: fm.MeasureVariable(["price", "price"]), "price")
    assert_refused(lambda: fm.LinearVariable(["acme", "acme"]), "acme")


def test_an_unknown_member_is_named():
    tastes = variable("tastes", members=PEOPLE)
    assert_refused(lambda: tastes["zoe"], "zoe", "tastes")
    assert_refused(lambda: tastes.scores(X, member=[*PERSON[1:], "zoe"]), "zoe", "tastes")
    assert_refused(lambda: tastes.scores(X, member=[*PERSON[1:], None]), "member")


def test_members_are_given_exactly_where_a_variable_has_them():
    tastes, single = variable("tastes", members=PEOPLE), variable("single")
    assert_refused(lambda: tastes.scores(X), "tastes", "member")
    assert_refused(lambda: tastes.scores(X, member=PERSON[:7]), "member", "7", "120")
    assert_refused(lambda: single.scores(X, member=PERSON), "single", "member")
    assert_refused(lambda: single["ann"], "single", "member")
    assert_refused(single.mean, "single", "member")


def test_a_fault_of_a_table_is_named():
    gains, brand = variable("gains"), fm.LinearVariable(BRANDS.columns, name="brand")
    assert_refused(lambda: gains.scores(X.drop(columns="safety")), "safety")
    assert_refused(lambda: gains.scores(X.assign(comfort=np.nan)), "comfort")
    assert_refused(lambda: gains.scores(X.to_numpy()[:, :2]), "2", "3")
    assert_refused(lambda: brand.scores(BRANDS[["acme"]]), "zenith")


def test_scores_of_different_lengths_are_refused():
    gains, losses, _ = gains_and_losses()
    scores = gains.scores(X)
    assert_refused(lambda: scores - losses.scores(Z[:7]), "gains", "losses", "120", "7")
    assert_refused(lambda: scores + np.ones(7), "120", "7")
    assert_refused(lambda: np.ones(7) * scores, "120", "7")
    assert_refused(lambda: fm.EmpiricalRisk("squared", scores, RATING[:7]), "120", "7")


def test_scores_take_only_finite_numbers():
    scores = variable("gains").scores(X)
    assert_refused(lambda: scores * np.inf, "finite|inf")
    assert_refused(lambda: scores + np.r_[np.zeros(119), np.nan], "finite|missing|NaN|nan")


def test_a_product_of_scores_is_refused():
    gains, losses, _ = gains_and_losses()
    assert_refused(lambda: gains.scores(X) * losses.scores(Z), "convex|linear")
    assert_refused(lambda: gains.scores(X) * fm.Unknown("level"), "convex|linear")


def test_rows_whose_order_is_unclear_are_refused():
    scores, backwards = variable("gains").scores(X), pd.Series(RATING)[::-1]
    assert_refused(lambda: fm.EmpiricalRisk("squared", scores, backwards), "order")


def test_an_unknown_criterion_is_named_with_its_variable():
    _, _, risk = gains_and_losses()
    narrow = fm.MeasureVariable(["price", "comfort"], name="narrow")
    assert_refused(
        lambda: solved(risk, [fm.Shapley("safety", of=narrow) >= 0.2]), "safety", "narrow"
    )


def test_a_combination_needs_the_same_criteria_and_members():
    gains, narrow = variable("gains"), fm.MeasureVariable(["price", "comfort"], name="narrow")
    tastes, sites = variable("tastes", members=PEOPLE), variable("sites", members=["east", "west"])
    assert_refused(lambda: solved(fm.MobiusPenalty(2, of=gains - narrow)), "gains", "narrow")
    assert_refused(lambda: solved(fm.MobiusPenalty(2, of=tastes - sites)), "tastes", "sites")


def test_of_takes_what_the_term_can_speak_of():
    gains, losses, _ = gains_and_losses(1.0)
    brand = fm.LinearVariable(BRANDS.columns, name="brand")
    assert_refused(lambda: solved(fm.Shapley("price", of="gains")), "of")
    assert_refused(lambda: solved(fm.Shapley("acme", of=brand)), "brand")
    assert_refused(lambda: solved(-fm.Entropy(of=gains - losses)), "gains")


def test_two_variables_cannot_share_a_name():
    first, second = variable("twin"), variable("twin")
    scores = first.scores(X) - second.scores(Z)
    assert_refused(lambda: solved(fm.EmpiricalRisk("squared", scores, RATING))["twin"], "twin")


def test_a_term_must_say_which_of_several_measures_it_means():
    _, _, risk = gains_and_losses()
    assert_refused(lambda: solved(risk + fm.MobiusPenalty(2)), "MobiusPenalty", "of=")
    assert_refused(lambda: solved(risk, {"price": fm.Shapley("price") >= 0.2}), "Shapley", "of=")
    assert_refused(lambda: solved(risk, [fm.Supermodular()]), "Supermodular", "of=")
    assert_refused(lambda: solved(risk + fm.EmpiricalRisk("squared", X, RATING)), "EmpiricalRisk")
    assert_refused(lambda: solved(risk).evaluate(fm.Orness()), "Orness", "of=")


@pytest.mark.parametrize(
    "argument",
    [{"k_additive": 1}, {"scale": 2.0}, {"criteria": ["a", "b"]}, {"monotone": False}],
    ids=str,
)
def test_arguments_of_the_short_form_must_agree_with_the_variables(argument):
    _, _, risk = gains_and_losses()
    assert_refused(lambda: fm.Problem(objective=risk, **argument), *argument)


@pytest.mark.parametrize("other", ["free", "fixed", "scale", "own scale", "unknown", "margin"])
def test_a_measure_with_a_free_scale_is_compared_only_with_itself_and_numbers(other):
    gains, losses, risk = gains_and_losses()
    side = {
        "free": fm.Shapley("price", of=losses),
        "fixed": fm.Shapley("price", of=variable("fixed")),
        "scale": losses.scale,
        "own scale": gains.scale,
        "unknown": fm.Unknown("level"),
        "margin": fm.Margin(),
    }[other]
    price = fm.Shapley("price", of=gains)
    assert_refused(lambda: solved(risk, {"mixed": price >= side}), "not convex", "gains")


def test_members_with_free_scales_are_not_compared():
    tastes, risk, _ = tastes_of_people()
    ann, bob, mean = (fm.Orness(of=one) for one in (tastes["ann"], tastes["bob"], tastes.mean()))
    assert_refused(lambda: solved(risk, [ann >= bob]), "not convex", "tastes")
    assert_refused(lambda: solved(risk, [ann >= mean]), "not convex", "tastes")


@pytest.mark.parametrize("term", [fm.Variance, fm.Orness])
def test_a_term_on_the_normalised_measure_needs_a_fixed_scale(term):
    _, losses, risk = gains_and_losses()
    assert_refused(lambda: solved(risk + term(of=losses)), "not convex", "losses")


def test_a_callback_on_a_free_scale_must_be_scaled():
    gains, losses, risk = gains_and_losses()

    def apart(first, second):
        return cp.abs(first.shapley("price") - second.shapley("price"))

    assert_refused(lambda: solved(risk + fm.CustomTerm(apart, of=[gains, losses])), "scaled=True")


def test_a_solution_of_several_measures_has_no_single_one():
    for solution in (solved(gains_and_losses()[2]), solved(tastes_of_people()[1])):
        assert_refused(lambda s=solution: s.measure, "gains|tastes")
        assert_refused(lambda s=solution: s.scale, "gains|tastes")


def test_a_solution_knows_only_its_own_variables():
    solution, stranger = solved(gains_and_losses()[2]), variable("stranger")
    assert_refused(lambda: solution[stranger], "stranger")
    assert_refused(lambda: solution["stranger"], "stranger")
    assert_refused(lambda: solution.evaluate(stranger.scores(X)), "stranger")
    assert_refused(lambda: solution.evaluate(fm.Orness(of=stranger)), "stranger")


@pytest.mark.parametrize("members", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda problem: problem.sample(10),
        lambda problem: problem.solve_k_maxitive(2),
        lambda problem: fm.preference_relations(problem, X[:3]),
        lambda problem: fm.minimax_regret(problem, X[:3]),
        lambda problem: fm.extreme_ranks(problem, X[:3]),
        lambda problem: fm.rank_acceptability(problem, X[:3], 10),
    ],
    ids=["sample", "k-maxitive", "relations", "regret", "ranks", "acceptability"],
)
def test_what_takes_one_measure_says_so(call, members):
    variables = [variable("a", None), variable("b", None)]
    variables = [variable("tastes", None, members=PEOPLE)] if members else variables
    problem = fm.Problem(constraints=[fm.Shapley("price", of=each) >= 0.2 for each in variables])
    assert_refused(lambda: call(problem), "one measure|several measures|single measure")
