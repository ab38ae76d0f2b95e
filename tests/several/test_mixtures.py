"""Random mixtures of several measures reach the plain program's optimum, with a gap that is true.

For other seeds, run `python -m tests.several.test_mixtures 1000 1200 [solver ...]`.
"""

import sys
import warnings
from collections import Counter
from functools import cache

import numpy as np
import pytest

import fuzzymeasure as fm
from fuzzymeasure._errors import UnsupportedError
from tests import brute_force
from tests.several.cases import Measure, Of
from tests.several.mixtures import mixture
from tests.several.plain import Plain
from tests.several.stated import Stated

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # the oracle's

TAKE_EVERYTHING = ("auto", "clarabel", "scs")
ORACLE_ERROR = 2e-8


@cache
def oracle(seed):
    """Return the plain program in natural units, where Clarabel is accurate, and its optimum."""
    plain = Plain(mixture(seed, unit=1.0))
    optimum = plain.optimum()
    if optimum is None:
        pytest.skip("Clarabel is not sure of the plain program's optimum")
    for name, variable in plain.variables.items():
        signed = isinstance(variable, Measure) and not variable.monotone
        vectors = [each.value for each in plain.each(Of(name))] if signed else []
        if any(each.sum() < 1e-4 * np.abs(each).sum() for each in vectors):
            pytest.skip("the best set function has a total of 0, and cannot be normalised")
    return plain, optimum


def assert_valid(seed, stated, solution):
    """Assert all that holds for any answer, and return its error in natural units."""
    (plain, optimum), case = oracle(seed), stated.case
    units, found = case.units, stated.coefficients(solution)
    objective = solution.objective / units["objective"]
    plain.move_to(
        {(name, member): vector / units[name] for (name, member), vector in found.items()},
        {name: solution.evaluate(fm.Unknown(name)) / units[name] for name in plain.unknowns},
    )
    assert objective == pytest.approx(plain.objective.value, rel=1e-8, abs=1e-10), "by definition"
    evaluated = solution.evaluate(stated.objective) / units["objective"]
    assert evaluated == pytest.approx(objective, rel=1e-8, abs=1e-10), "evaluate"
    missed = {label: by for label, by in plain.violations().items() if not by <= 1e-5}
    assert not missed, f"missed {missed}"
    for name, variable in case.variables.items():
        if isinstance(variable, Measure) and variable.monotone:
            for measure in stated.measures(solution, name).values():
                if measure is not None:
                    values = measure.to_values(order="binary")
                    assert brute_force.smallest_gain(values) >= 0, f"{name} is not monotone"
                    assert values[-1] == pytest.approx(1, abs=1e-12), f"{name} is not normalised"
    gap, error = solution.report.gap / units["objective"], objective - optimum
    assert not gap < error - ORACLE_ERROR * max(1, abs(optimum)), f"gap {gap}, error {error}"
    return error


def allowed_error(seed, case):
    size = abs(oracle(seed)[1])
    return 3e-6 * size + min(1e-8 / case.units["objective"], 1e-5 * size) + ORACLE_ERROR


def assert_solves(seed, solver):
    oracle(seed)
    stated = Stated(mixture(seed))
    try:
        solution = stated.problem.solve(solver)
    except UnsupportedError as refusal:
        if solver in TAKE_EVERYTHING:
            raise
        pytest.skip(str(refusal))
    error = assert_valid(seed, stated, solution)
    assert solution.report.status == "optimal", solution.report
    assert abs(error) <= allowed_error(seed, stated.case), f"error {error}"
    assert solution.report.gap >= 0 or not stated.case.has_gap, "no gap"


def seeds(quick, slow):
    return [*quick, *(pytest.param(seed, marks=pytest.mark.slow) for seed in slow)]


@pytest.mark.parametrize("seed", seeds(range(24), range(24, 64)))
def test_auto_reaches_the_optimum(seed):
    assert_solves(seed, "auto")


@pytest.mark.parametrize("solver", ["clarabel", "working_set", "interior_point", "proximal_newton"])
@pytest.mark.parametrize("seed", seeds(range(4), range(4, 10)))
def test_a_named_solver_reaches_the_optimum(seed, solver):
    assert_solves(seed, solver)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_scs_reaches_the_optimum(seed):
    assert_solves(seed, "scs")


@pytest.mark.filterwarnings("ignore::fuzzymeasure.FuzzyMeasureWarning")
@pytest.mark.sample(12)
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("solver", ["proximal_newton", "clarabel"])
@pytest.mark.parametrize("steps", [2, 4, 8])
def test_the_gap_of_an_unfinished_solve_is_never_below_its_error(seed, solver, steps):
    stated = Stated(mixture(seed))
    try:
        solution = stated.problem.solve(solver, solver_options={"max_iter": steps})
    except UnsupportedError as refusal:
        pytest.skip(str(refusal))
    except fm.SolverError:  # no point that meets the constraints is known yet
        assert stated.case.constraints
        return
    error = assert_valid(seed, stated, solution)
    assert solution.report.status == "inaccurate" or error <= allowed_error(seed, stated.case)


def main(first, end, *solvers):
    """Print each seed that fails, and return whether any did."""
    warnings.simplefilter("ignore")  # the status says it
    outcomes = Counter()
    for seed in range(int(first), int(end)):
        for solver in solvers or ["auto"]:
            try:
                assert_solves(seed, solver)
                outcomes["passed"] += 1
            except pytest.skip.Exception:
                outcomes["skipped"] += 1
            except Exception as error:
                outcomes["failed"] += 1
                print(f"{seed} {solver}: {type(error).__name__}: {error}", flush=True)
    print(dict(outcomes))
    return outcomes["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
