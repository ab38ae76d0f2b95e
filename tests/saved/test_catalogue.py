"""Every public object opens from the pickles of each release, and is pickled as public data."""

import copy
import json
import pickle
import pickletools
import subprocess
import sys
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pytest

import fuzzymeasure as fm
from tests.saved import catalogue

FOLDER = Path(__file__).parent
RELEASES = ["1_0_0", "1_1_0", "1_2_0"]
EXPECTED = {r: json.loads((FOLDER / f"catalogue_{r}.json").read_text("utf-8")) for r in RELEASES}
CASES = [(r, group, name) for r in RELEASES for group in EXPECTED[r] for name in EXPECTED[r][group]]


@cache
def opened(release):
    return pickle.loads((FOLDER / f"catalogue_{release}.pickle").read_bytes())


def modules_named_by(value):
    """Return the modules of this package that a pickle names. Protocol 2 spells each one out."""
    steps = pickletools.genops(pickle.dumps(value, protocol=2))
    modules = {text.split()[0] for opcode, text, _ in steps if opcode.name == "GLOBAL"}
    return {module for module in modules if module.startswith("fuzzymeasure")}


def as_recorded(seen):
    close = {"rel": 1e-5, "abs": 1e-7, "nan_ok": True}
    return [pytest.approx(each, **close) if isinstance(each, float) else each for each in seen]


@pytest.mark.parametrize(("release", "group", "name"), CASES)
def test_an_old_object_is_what_it_was_also_after_saving_it_again(release, group, name):
    old = opened(release)[group][name]
    assert modules_named_by(old) <= {"fuzzymeasure._pickling"}
    seen = catalogue.observed(group, pickle.loads(pickle.dumps(old)))
    assert seen == as_recorded(EXPECTED[release][group][name])


def test_the_catalogue_holds_every_public_class_that_has_objects():
    held = (FOLDER / f"catalogue_{RELEASES[-1]}.pickle").read_bytes()
    others = {"Constraint", "Quantity", "Term", "Loss", "Solver", "Problem", "CvxpyProgram"}
    others |= {"ChoiceLoss", "FuzzyMeasureError", "SolverError"}
    classes = [n for n in fm.__all__ if isinstance(getattr(fm, n), type) and n not in others]
    assert [
        n for n in classes if n.encode() not in held and not hasattr(getattr(fm, n), "fit")
    ] == []


def test_a_solution_keeps_its_history_and_the_variables_of_its_callbacks():
    problem, solution = pickle.loads(pickle.dumps(opened("1_1_0")["solutions"]["own variable"]))
    assert solution.report.history["objective"].iloc[-1] == solution.objective
    assert solution.evaluate(problem.objective) == pytest.approx(solution.objective)


def with_changed_variable():
    name = "a"
    constraint = fm.CustomConstraint(lambda mu: mu.shapley(name) >= 0.7)
    name = "b"
    return constraint


def test_new_objects_name_one_private_module_and_survive_each_way_of_copying(tmp_path):
    problems = catalogue.problems()
    path = problems["threshold"].solve_path(fm.MobiusPenalty(1), [0.001])
    new = [catalogue.measures(), catalogue.terms(), catalogue.constraints(), problems, path]
    assert modules_named_by([*new, problems["k = 2"].to_cvxpy()]) == {"fuzzymeasure._pickling"}
    joblib.dump(new, tmp_path / "new")
    for twin in (copy.deepcopy(new), joblib.load(tmp_path / "new")):
        assert repr(twin) == repr(new)
        for name in ("squared", "pairwise", "poisson"):
            assert twin[4][0].evaluate(twin[1][name]) == path[0].evaluate(new[1][name])


@pytest.mark.parametrize("build", [fm.benchmark_problems, catalogue.sugeno_fit])
def test_other_new_objects_name_one_private_module(build):
    assert modules_named_by(build()) == {"fuzzymeasure._pickling"}


def test_a_function_keeps_the_values_that_it_was_given_with():
    wrapped = joblib.wrap_non_picklable_objects(with_changed_variable(), keep_wrapper=False)
    pickled = pickle.dumps(wrapped)
    assert pickled.count(b"fuzzymeasure._") == pickled.count(b"fuzzymeasure._pickling")
    problem = fm.Problem(["a", "b"], constraints=[pickle.loads(pickled)])
    assert problem.range(fm.Shapley("a")) == pytest.approx((0.7, 1), abs=1e-6)


def test_an_exported_program_is_exported_afresh():
    problem = catalogue.problems()["threshold"]
    program = pickle.loads(pickle.dumps(problem.to_cvxpy()))
    assert program.problem.solve() == pytest.approx(problem.solve().objective, rel=1e-5)


def test_an_error_keeps_its_notes():
    error = fm.InfeasibleError("No.", ["x"])
    error.add_note("A note.")
    twin = pickle.loads(pickle.dumps(error))
    assert (str(twin), twin.conflict, twin.__notes__) == ("No.", ["x"], ["A note."])


_WITHOUT_PRIVATE_CLASSES = """
import pickle, sys, fuzzymeasure as fm
from fuzzymeasure import _old_pickles as old

class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        found = super().find_class(module, name)
        return old._old_attribute(name) if module.startswith("fuzzymeasure") else found

for path in sys.argv[1:]:
    problem, solution = Unpickler(open(path, "rb")).load()["solutions"]["margin"]
    print(solution.evaluate(problem.objective))
"""


@pytest.mark.slow
def test_old_pickles_open_in_a_new_process_without_any_of_todays_private_classes():
    paths = [str(FOLDER / f"catalogue_{release}.pickle") for release in RELEASES[:2]]
    command = [sys.executable, "-c", _WITHOUT_PRIVATE_CLASSES, *paths]
    printed = subprocess.check_output(command, text=True, cwd=FOLDER.parents[1])
    expected = [EXPECTED[release]["solutions"]["margin"][-1] for release in RELEASES[:2]]
    np.testing.assert_allclose(list(map(float, printed.split())), expected)
