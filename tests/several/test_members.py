"""Many members: the sparse interior-point steps reach the optimum that Clarabel finds."""

import numpy as np
import pytest

import fuzzymeasure as fm
from tests.several.data import solved, values

_rng = np.random.default_rng(0)
PEOPLE, SITUATIONS = 24, 150
X, FLAGS = _rng.random((3 * SITUATIONS, 4)), np.eye(3)[np.arange(3 * SITUATIONS) % 3]
SITUATION = np.arange(3 * SITUATIONS) // 3
# The last person has no rows, and the others have very different numbers of them.
PERSON = np.minimum(_rng.geometric(0.12, SITUATIONS), PEOPLE - 1)[SITUATION] - 1
SITE = _rng.integers(5, size=SITUATIONS)[SITUATION]
RATING = _rng.random(PEOPLE)[PERSON] * X[:, :2].min(axis=1) + X[:, 3] + _rng.normal(0, 0.1, 450)
_FELT = (4 * RATING + _rng.gumbel(size=450)).reshape(-1, 3)
CHOSEN = (_FELT.max(axis=1, keepdims=True) == _FELT).ravel()


def tastes_of(k=2, scale="free", **more):
    tastes = fm.MeasureVariable(4, k, scale=scale, members=range(PEOPLE), **more)
    return tastes, tastes.scores(X, member=PERSON), pull(tastes)


def pull(variable, norm=2):
    return 0.01 * fm.MobiusPenalty(norm, of=variable - variable.mean())


def squared(scores):
    return fm.EmpiricalRisk("squared", scores, RATING)


def of_order(k, scale):
    _, scores, pulled = tastes_of(k, scale)
    return squared(scores) + pulled, []


def with_constants():
    tastes, scores, pulled = tastes_of()
    constants = fm.LinearVariable(3, members=tastes.members[::-1])
    risk = fm.ChoiceRisk(scores + constants.scores(FLAGS, member=PERSON), CHOSEN, SITUATION)
    return risk + pulled + pull(constants), []


def with_shared_variables():
    _, scores, pulled = tastes_of()
    sites, common = fm.MeasureVariable(4, 1, scale="free", members=range(5)), fm.MeasureVariable(4)
    scores = scores + sites.scores(X**2, member=SITE) - common.scores(X) + fm.Unknown("level")
    return squared(scores) + pulled + pull(sites) + 0.1 * fm.Variance(of=common), []


def with_linear_members_alone():
    common, levels = fm.MeasureVariable(4, 2), fm.LinearVariable(3, members=range(PEOPLE))
    return squared(common.scores(X) + levels.scores(FLAGS, member=PERSON)) + pull(levels), []


def with_l1():
    tastes, scores, _ = tastes_of()
    return squared(scores) + 0.1 * pull(tastes, 1) + 1e-4 * fm.MobiusPenalty(1, of=tastes), []


def with_statements():
    tastes, scores, pulled = tastes_of(scale=1.5)
    return squared(scores) + pulled + 0.01 * fm.Variance(), [
        fm.Shapley(2) >= 0.15,
        fm.Orness(of=tastes.mean()) == 0.55,
        fm.Shapley(0, of=tastes[0]) >= fm.Shapley(0, of=tastes[1]) + 0.2,
    ]


def with_scales():
    tastes, scores, pulled = tastes_of()
    return squared(scores) + pulled, [tastes.scale <= tastes.mean().scale + 0.02, fm.Submodular()]


def with_tied_members():
    tastes, scores, pulled = tastes_of()
    return squared(scores) + pulled + fm.MobiusPenalty(2, of=tastes[0] - tastes[1]), []


CASES = {
    "pairs": lambda: of_order(2, "free"),
    "triples": lambda: of_order(3, 1.5),
    "unrestricted": lambda: of_order(None, "free"),
    **{name[5:]: case for name, case in list(globals().items()) if name.startswith("with_")},
}


@pytest.mark.parametrize("name", CASES)
def test_the_interior_point_method_agrees_with_clarabel(name):
    objective, constraints = CASES[name]()
    ours, theirs = (
        solved(objective, constraints, solver=s) for s in ("interior_point", "clarabel")
    )
    assert ours.objective == pytest.approx(theirs.objective, rel=1e-6)
    assert 0 <= ours.report.gap < 1e-6 * ours.objective + 1e-8
    assert ours.report.iterations < 30


@pytest.mark.parametrize("scale", [1.0, "free"])
@pytest.mark.parametrize(("norm", "weight"), [(2, 1e6), (2, 1e11), (1, 1e4)])
def test_any_strong_pull_gives_the_pooled_fit(scale, norm, weight):
    tastes, scores, _ = tastes_of(scale=scale)
    solution = solved(squared(scores) + weight * pull(tastes, norm), solver="interior_point")
    pooled = fm.MeasureVariable(4, 2, scale=scale)
    expected = values(solved(squared(pooled.scores(X)))[pooled])
    for measure in solution[tastes].values():
        assert values(measure) == pytest.approx(expected, abs=1e-4)


def test_members_whose_ratings_fall_have_no_measure():
    tastes = fm.MeasureVariable(4, 2, scale="free", members=range(30))
    person = np.arange(len(X)) % 30
    ratings = np.where(person % 7 == 0, -1, 1) * X.mean(axis=1)
    risk = fm.EmpiricalRisk("squared", tastes.scores(X, member=person), ratings)
    solution = solved(risk, [fm.Shapley(0) >= 0.3])
    assert solution.report.solver == "interior_point"
    assert [i for i, measure in solution[tastes].items() if measure is None] == [0, 7, 14, 21, 28]


def test_a_kinked_loss_goes_to_a_solver_that_takes_it():
    _, scores, pulled = tastes_of()
    objective = fm.EmpiricalRisk("absolute", scores, RATING) + pulled
    assert solved(objective).objective == pytest.approx(
        solved(objective, solver="working_set").objective, rel=1e-5
    )


def test_a_pull_does_not_hide_that_the_labels_are_separable():
    _, scores, pulled = tastes_of()
    risk = fm.EmpiricalRisk("logistic", scores + fm.Unknown("level"), X[:, 0] > 0.5)
    with pytest.warns(fm.FuzzyMeasureWarning, match="separable"):
        fm.Problem(objective=risk + pulled).solve("working_set")


def test_a_statement_on_the_mean_may_need_unequal_scales():
    tastes = fm.MeasureVariable(4, 2, scale="free", members=[0, 1])
    first, second, mean = (fm.Shapley(0, of=each) for each in (tastes[0], tastes[1], tastes.mean()))
    risk = squared(tastes.scores(X, member=PERSON % 2))
    solution = solved(risk, [first >= 0.9, second <= 0.1, mean >= 0.8])
    assert solution[tastes.mean()].shapley_values()[0] == pytest.approx(0.8)


@pytest.mark.parametrize("level", [0.0, 1e6])
def test_linear_variables_alone_are_least_squares_at_any_level(level):
    slopes = fm.LinearVariable(4)
    risk = fm.EmpiricalRisk("squared", slopes.scores(X) + fm.Unknown("level"), RATING + level)
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), RATING)[0][:4]
    assert solved(risk)[slopes].to_numpy() == pytest.approx(expected, abs=1e-6)
