"""The seeded problems of a solver study."""

import pickle

import pytest

import fuzzymeasure as fm

SMALL = fm.benchmark_problems("small")


@pytest.mark.parametrize("name", SMALL)
def test_auto_reaches_the_optimum_that_another_solver_finds_for_a_pickled_copy(name):
    problem = SMALL[name]
    solution = problem.solve()
    assert solution.report.status == "optimal"
    rival = "proximal_newton" if name == "loss/custom_numpy" else "clarabel"
    sent = pickle.loads(pickle.dumps(problem))  # as a comparison sends it to other processes
    assert solution.objective == pytest.approx(sent.solve(rival).objective, rel=3e-6, abs=2e-8)


def test_auto_takes_each_solver_somewhere():
    taken = {problem.solve().report.solver for problem in SMALL.values()}
    ours = {"rays", "working_set", "projected_gradient", "interior_point", "proximal_newton"}
    assert taken == {*ours, "clarabel"}


@pytest.mark.parametrize(
    "name",
    [name for name in SMALL if name.startswith("constraint/")]
    + ["members/importance", "gains_and_losses/coupled"],
)
def test_each_constraint_changes_the_answer(name):
    free = SMALL[name].replace(constraints=(), threshold_bounds=None)
    assert SMALL[name].solve().objective > 1.001 * free.solve().objective


@pytest.mark.parametrize(("name", "norm"), [("l1", 1), ("l2", 2), ("linf", "inf")])
def test_a_projection_has_the_distance_that_minimum_cuts_find(name, norm):
    problem = SMALL[f"projection/{name}"]
    raw = fm.SetFunction.from_values(problem.objective.values, order="binary")
    expected = fm.project(raw, norm=norm).distance ** (2 if norm == 2 else 1)
    assert problem.solve().objective == pytest.approx(expected, rel=1e-6)


def test_the_seed_decides_the_problems():
    again, other = fm.benchmark_problems(), fm.benchmark_problems(random_state=1)
    for name in ("loss/squared", "statements/k2_max_split", "projection/l2", "data/few_rows"):
        assert again[name].solve().objective == SMALL[name].solve().objective
        assert other[name].solve().objective != SMALL[name].solve().objective


def test_all_sizes_have_the_same_names_and_more_criteria():
    medium = fm.benchmark_problems("medium")
    assert list(medium) == list(SMALL)
    assert len(SMALL) >= 30
    single = [name for name in SMALL if not name.startswith(("members/", "gains_and_losses/"))]
    assert all(len(medium[name].criteria) > len(SMALL[name].criteria) for name in single)


def test_an_unknown_size_is_refused():
    with pytest.raises(fm.InputError, match=r"size.*'medium'"):
        fm.benchmark_problems("huge")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["supermodular", "symmetric", "belief"])
def test_rays_prove_their_answer_where_constraints_repeat_signs(name):
    """Above 64 rays not all enter a step, and the multipliers must still hold for all."""
    problem = fm.benchmark_problems("medium")[f"constraint/{name}"]
    expected = problem.solve("working_set").objective
    assert problem.solve("rays").objective == pytest.approx(expected, rel=1e-6)
