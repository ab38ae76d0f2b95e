"""Many solvers on many problems."""

import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

import fuzzymeasure as fm
from fuzzymeasure._conic import native
from tests.plain_program import Case

FIGURES = ["objective", "gap", "violation", "seconds", "iterations", "cpu_seconds"]


def test_every_solver_gets_a_finite_gap_on_least_squares():
    case, names = Case(k=2, constrained=True), ["OSQP", "auto", "scs", "highs", "clarabel", "rays"]
    frame = fm.compare_solvers(case.problem(), names)
    assert list(frame.columns) == ["solver", "status", *FIGURES]
    assert frame["solver"].tolist() == names
    assert (frame["status"] == "optimal").all()
    assert frame["objective"].tolist() == pytest.approx([case.optimum()] * 6, rel=1e-6)
    assert (frame["gap"] <= 2e-8).all()


def test_a_solver_that_gives_no_answer_gets_a_row_that_says_why(monkeypatch):
    def crash(*_):
        raise RuntimeError("out of luck")

    monkeypatch.setattr(native, "_watched_clarabel", crash)
    names = ["osqp", "rays", "no such", "clarabel", "working_set"]
    frame = fm.compare_solvers(Case(loss="logistic").problem(), names)
    assert frame["status"].tolist() == [
        "unsupported",
        "unsupported",
        "not_installed",
        "failed",
        "optimal",
    ]
    assert frame[FIGURES][:4].isna().all(axis=None)
    assert "out of luck" in frame.attrs["reasons"]["clarabel"]


def test_running_out_of_time_is_a_row_too():
    frame = fm.compare_solvers(Case().problem(), ["auto", "scs"], time_limit=1e-9)
    assert frame["status"].tolist() == ["time_limit"] * 2


def test_by_default_all_solvers_are_compared():
    assert {"rays", "clarabel", "osqp"} <= set(fm.compare_solvers(Case().problem())["solver"])


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"constraints": [fm.Shapley(0) >= 2]}, fm.InfeasibleError),
        ({"objective": -fm.Margin()}, fm.UnboundedError),
    ],
)
def test_a_fault_of_the_problem_is_raised(arguments, error):
    with pytest.raises(error):
        fm.compare_solvers(fm.Problem(3, **arguments), ["clarabel"])


class Descent(fm.Solver):
    def __init__(self, rate):
        self.rate = rate

    def iterates(self, model):
        x = model.start()
        while True:
            yield x
            x = model.project(x - self.rate * model.gradient(x))


def two_problems():
    return {"squares": Case(k=2).problem(), "labels": Case(k=2, loss="logistic").problem()}


def test_many_problems_give_a_row_for_each_solve_with_that_solves_figures():
    problems = two_problems()
    frame = fm.compare_solvers(problems, ["working_set", "osqp"])
    assert list(frame.columns) == ["problem", "solver", "status", *FIGURES]
    assert frame["problem"].tolist() == ["squares", "squares", "labels", "labels"]
    assert frame["status"].tolist() == ["optimal", "optimal", "optimal", "unsupported"]
    for row in frame[:3].itertuples():
        solution = problems[row.problem].solve(row.solver)
        assert row.objective == pytest.approx(solution.objective, rel=1e-9)
        assert row.iterations == solution.report.iterations > 0
    assert list(frame.attrs["reasons"]) == ["labels"]
    assert "logistic" in frame.attrs["reasons"]["labels"]["osqp"]


def test_the_table_and_its_reasons_can_be_saved(tmp_path):
    frame = fm.compare_solvers(two_problems(), ["auto", "no such"])
    frame.to_parquet(tmp_path / "study.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "study.parquet"), frame)


def test_labels_tell_apart_the_options_of_one_solver():
    solvers = {
        "short": (Descent(1.0), {"max_iter": 2}),
        "longer": (Descent(1.0), {"max_iter": 9}),
        "loose": ("scs", {"eps_abs": 0.1, "eps_rel": 0.1}),
        "tight": "scs",
    }
    frame = fm.compare_solvers(Case(k=2).problem(), solvers).set_index("solver")
    assert list(frame.index) == list(solvers)
    assert frame["iterations"][:2].tolist() == [2, 9]
    assert frame["objective"]["short"] > frame["objective"]["longer"]
    assert frame["iterations"]["loose"] < frame["iterations"]["tight"]


@pytest.mark.parametrize("solvers", [("rays", {"max_iter": 1}), [["rays", {"max_iter": 1}]]])
def test_options_need_no_label(solvers):
    frame = fm.compare_solvers(Case(k=2, loss="logistic").problem(), solvers)
    assert frame[["solver", "iterations"]].to_numpy().tolist() == [["rays", 1]]


def test_cpu_time_leaves_out_waiting(monkeypatch):
    clock = [0.0]

    class Worker(fm.Solver):
        def iterates(self, model):
            clock[0] += 7.0
            yield model.start()

    monkeypatch.setattr(time, "process_time", lambda: clock[0])
    frame = fm.compare_solvers(Case(k=2).problem(), [Worker(), "rays"])
    assert frame["cpu_seconds"].tolist() == pytest.approx([7.0, 0.0], abs=0.1)


def test_a_solve_waits_for_the_work_that_a_time_limit_left_behind(monkeypatch):
    """The first solver's native code is still running when its row is done."""
    finished, seen = threading.Event(), []
    join = threading.Thread.join

    class Stuck(fm.Solver):
        def declines(self, model):
            finished.wait(30)

        def iterates(self, model):
            yield model.start()

    class Next(Descent):
        def declines(self, model):
            seen.append(finished.is_set())

    def finish_when_joined(thread, seconds=None):
        finished.set()
        join(thread, seconds)

    monkeypatch.setattr(threading.Thread, "join", finish_when_joined)
    fm.compare_solvers(Case(k=2).problem(), [Stuck(), Next(1.0)], time_limit=0.2)
    assert seen == [True]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_give_the_same_table(backend):
    arguments = two_problems(), {"ours": "auto", "mine": (Descent(1.0), {"max_iter": 5})}
    with parallel_config(backend):
        shared = fm.compare_solvers(*arguments, n_jobs=2)
    same = ["problem", "solver", "status", "objective", "iterations"]
    pd.testing.assert_frame_equal(shared[same], fm.compare_solvers(*arguments)[same])


@pytest.mark.parametrize(
    ("terminal", "verbose", "shown"),
    [(False, None, False), (True, None, True), (True, False, False), (False, True, True)],
)
def test_progress_shows_in_a_terminal_or_when_asked(terminal, verbose, shown, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    fm.compare_solvers(two_problems(), ["auto"], verbose=verbose)
    assert ("2/2" in capsys.readouterr().err) is shown


def test_a_faulty_problem_among_many_costs_only_its_own_rows():
    faulty = {
        "No measure meets": fm.Problem(3, constraints=[fm.Shapley(0) >= 2]),
        "without end": fm.Problem(3, objective=-fm.Unknown("u")),
        "γ is 0": Case(k=2, loss="logistic", l1=100).problem(),
    }
    frame = fm.compare_solvers(faulty | two_problems(), ["auto"])
    assert frame["status"].tolist() == ["failed"] * 3 + ["optimal"] * 2
    assert all(name in frame.attrs["reasons"][name]["auto"] for name in faulty)


@pytest.mark.parametrize(
    ("problem", "solvers", "message"),
    [
        ([fm.Problem(3)], "auto", "a mapping from names to problems"),
        ({"a": np.eye(2)}, "auto", r"problem\['a'\] must be a Problem"),
        (fm.Problem(3), {"x": ("auto", {"max_iter": 3})}, r"solvers\['x'\] gives options"),
        (fm.Problem(3), {"scs": {"eps_abs": 0.1}}, "a pair of a solver and its options"),
        (fm.Problem(3), {"x": ("scs", {"speed": 9})}, "speed"),
        (fm.Problem(3), ["auto", Descent], r"Call it: Descent\(\)"),
    ],
)
def test_bad_arguments_are_named(problem, solvers, message):
    with pytest.raises(fm.InputError, match=message):
        fm.compare_solvers(problem, solvers)


def test_solvers_that_share_a_name_are_numbered_unless_they_are_the_same():
    solvers = [Descent(1.0), Descent(2.0), "rays", "rays", ("rays", {"max_iter": 1})]
    frame = fm.compare_solvers(Case(k=2).problem(), solvers, time_limit=1e-9)
    assert frame["solver"].tolist() == ["Descent", "Descent (2)", "rays", "rays", "rays (3)"]


def test_numbers_as_labels_stay_as_they_were_given():
    frame = fm.compare_solvers(
        {1: Case().problem(), 0.5: Case().problem()}, {1: "auto", 0.1: "auto"}
    )
    assert [str(label) for label in frame.iloc[0, :2]] == ["1", "1"]


@pytest.mark.parametrize("n_jobs", [0, "2"])
def test_a_bad_number_of_workers_is_named(n_jobs):
    with pytest.raises(fm.InputError, match="n_jobs must be"):
        fm.compare_solvers(Case().problem(), "auto", n_jobs=n_jobs)


_FIRST_SOLVE = """
import sys
import fuzzymeasure as fm
from fuzzymeasure._analysis.benchmarking.comparison import _load_everything

problem = fm.benchmark_problems("small")["loss/squared"]
_load_everything()
before = set(sys.modules)
problem.solve("rays")
print(sorted(set(sys.modules) - before))
"""


@pytest.mark.slow
def test_the_first_solver_is_not_timed_with_an_import():
    assert subprocess.check_output([sys.executable, "-c", _FIRST_SOLVE], text=True) == "[]\n"
