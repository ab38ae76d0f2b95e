"""One curve for each solver: over many problems, and over the time of one solve."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import one_of
from fuzzymeasure._problem.solution import Report, Solution
from fuzzymeasure.plot import _canvas as canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_METRICS = {"seconds": "time", "cpu_seconds": "CPU time", "iterations": "iterations"}
_AS_GIVEN = {"sort": False, "dropna": False, "observed": True}
_LAST_DIGITS = 1e-12
"""Objectives that differ by less than this share of their size are the same but for rounding."""


def performance_profile(
    frame: pd.DataFrame, *, metric: str = "seconds", ax: "Axes | None" = None
) -> "Axes":
    """Draw the performance profile of Dolan and Moré (2002) for each solver.

    At τ, it is the share of the problems that the solver took at most τ times as long to solve as
    the fastest did. So a curve starts at the solver's share of wins, and ends at the share that it
    solved. Only the status "optimal" counts as solved.

    Args:
        frame: What `compare_solvers` returns for a mapping of problems.
        metric: The cost to compare: "seconds", "cpu_seconds" or "iterations".
        ax: Where to draw; by default on a new figure.
    """
    runs = _with_ratios(frame, one_of("metric", metric, list(_METRICS)))
    count = runs["problem"].nunique(dropna=False)
    widest, curves = 1.5 * np.nanmax(runs["ratio"].to_numpy(), initial=2.0), {}
    for solver, ratios in runs.groupby("solver", **_AS_GIVEN)["ratio"]:
        solved = np.sort(ratios.dropna())
        factors = np.unique([1.0, *solved, widest])
        curves[solver] = factors, np.searchsorted(solved, factors, side="right") / count
    ax = _steps(ax, curves)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlim=(1, widest), ylim=(-0.02, 1.02), ylabel=f"share of {count:,} problems solved")
    ax.set_xlabel(f"within this factor of the best solver's {_METRICS[metric]}")
    return ax


def convergence(solutions: Mapping[Any, Any], *, ax: "Axes | None" = None) -> "Axes":
    """Draw how far each solve of one problem was, over time, from the least objective of them all.

    The curves come from `report.history`, and a dot marks each checked answer. CVXPY's solvers
    show no iterates, so they have only the dot.

    Args:
        solutions: A mapping from labels to solutions, or to their reports.
        ax: Where to draw; by default on a new figure.
    """
    histories = _histories(solutions)
    objectives = np.concatenate([history["objective"] for history in histories.values()])
    least = objectives.min()
    curves = {name: (own["seconds"], own["objective"] - least) for name, own in histories.items()}
    ax = _steps(ax, curves, marker="o", markevery=[-1], clip_on=False)
    # The axis is logarithmic down to the least excess that means anything, and then reaches 0.
    notable = (objectives - least)[objectives - least > _LAST_DIGITS * np.abs(objectives)]
    smallest = 10 ** np.floor(np.log10(notable.min())) if notable.size else abs(least) or 1.0
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=smallest)
    ax.set_ylim(0, 3 * notable.max(initial=smallest))
    ax.set(xlabel="seconds", ylabel="objective above the least found")
    return ax


def _with_ratios(frame: Any, metric: str) -> pd.DataFrame:
    """Return the runs with each one's cost over the least for its problem; NaN if unsolved."""
    columns = ["problem", "solver", "status", metric]
    if not isinstance(frame, pd.DataFrame) or not set(columns) <= set(frame) or frame.empty:
        raise InputError(
            "frame must be what compare_solvers returns for a mapping of problems, with the "
            f"columns {', '.join(columns)}. For one problem, use plot.solver_comparison."
        )
    if (repeated := frame.duplicated(["problem", "solver"])).any():
        problem, solver = frame.loc[repeated.to_numpy(), ["problem", "solver"]].iloc[0]
        raise InputError(
            f"frame has several rows for {solver!r} on {problem!r}. Give each solver a label of "
            "its own, as in compare_solvers(problems, {label: solver}), or keep one of the runs."
        )
    costs = frame[metric].where(frame["status"] == "optimal").to_numpy(np.float64, na_value=np.nan)
    # A cost of 0, as from a coarse clock or a start that is optimal, would make ratios infinite.
    runs = frame.assign(cost=costs.clip(costs[costs > 0].min(initial=1.0)))
    return runs.assign(
        ratio=runs["cost"] / runs.groupby("problem", **_AS_GIVEN)["cost"].transform("min")
    )


def _histories(solutions: Any) -> dict[Any, pd.DataFrame]:
    if not isinstance(solutions, Mapping) or not solutions:
        raise InputError(
            'solutions must map labels to solutions, as in {"ours": problem.solve()}; got '
            f"{'none' if isinstance(solutions, Mapping) else type(solutions).__name__}."
        )
    histories = {}
    for name, solution in solutions.items():
        report = solution.report if isinstance(solution, Solution) else solution
        if not isinstance(report, Report):
            kind = type(solution).__name__
            raise InputError(f"solutions[{name!r}] must be a Solution or its report; got {kind}.")
        histories[name] = report.history
        if histories[name].empty:
            raise InputError(
                f"solutions[{name!r}] was saved without its history. Solve the problem again."
            )
    return histories


def _steps(ax: "Axes | None", curves: Mapping[Any, tuple[Any, Any]], **style: Any) -> "Axes":
    """Draw a step curve for each name, with a legend to the right."""
    labels, lines = [canvas.label(name) for name in curves], []
    ax = canvas.axes(ax, 6.8 + canvas.room_for(labels), max(4.0, 0.6 + 0.22 * len(labels)))
    # Ten colours are all that the eye tells apart, so later curves are dashed too.
    formats = cycle(
        f"C{colour}{dashes}" for dashes in ("-", "--", ":", "-.") for colour in range(10)
    )
    for label, (x, y) in zip(labels, curves.values(), strict=True):
        lines += ax.step(x, y, next(formats), where="post", label=label, **style)
    canvas.legend(ax, lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
    ax.grid(color=canvas.PALE_GREY, linewidth=0.4)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
