"""Figures of labelled bars: Shapley values, one row's explanation, and the times of solvers."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import read_criteria, require_known
from fuzzymeasure._inputs.tables import as_frame, as_given, has_labels, read_vector
from fuzzymeasure._measures.storage import TOLERANCE
from fuzzymeasure._types import Data, FloatArray, Name
from fuzzymeasure.plot import _canvas as canvas
from fuzzymeasure.plot._models import DrawnMeasure, DrawnModel, fitted_steps

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIRECTIONS = {
    None: ("", canvas.PALE_BLUE),
    "increasing": (", increasing ↑", canvas.PALE_BLUE),
    "decreasing": (", decreasing ↓", canvas.PALE_RED),
    "free": (", free ~", canvas.PALE_GREY),
}


def shapley(measure: Any, *, intervals: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Draw each criterion's Shapley value as a bar, the largest first; of more than 200, 40.

    Args:
        measure: A fuzzy measure or a set function, or a fitted model, whose bars show directions.
        intervals: Bounds to draw, for all criteria or some: a frame indexed by criterion with the
            columns "low" and "high", or a mapping from names to pairs, as `problem.range` gives.
            What `bootstrap` returns will do too.
        ax: Where to draw; by default on a new figure.
    """
    measure, _, fitted, note = DrawnMeasure.of(measure, "measure")
    known = {} if intervals is None else _read_intervals(intervals, measure.criteria)
    values = measure.shapley_values().to_numpy()
    shown, which = canvas.places_to_show(values, "largest")
    shown.sort(key=lambda place: -round(values[place], 9))
    styles = [_DIRECTIONS[fitted.model.scaler.directions[i] if fitted else None] for i in shown]
    notes = [f"{values[i]:z.3f}{words}" for i, (words, _) in zip(shown, styles, strict=True)]
    labels = [canvas.label(measure.criteria[i]) for i in shown]
    bounds = {row: known[i] for row, i in enumerate(shown) if i in known}
    ax = _bars(ax, labels, values[shown], [colour for _, colour in styles], notes, bounds)
    ax.set_xlabel(f"Shapley value{which}{note}")
    return ax


def explanation(
    model: Any, row: Data, baseline: Data = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw what each criterion adds to one row's score, or takes from it, the largest first.

    The bars are the interventional Shapley values of `model.explain`. Of more than 40, the smallest
    are added up.

    Args:
        model: A fitted estimator, or a fitted `Pipeline` that ends in one.
        row: One row as the model takes it: a series, a mapping, a sequence or a table of one row.
        baseline: One row or several to compare with, such as the training rows. Without them the
            row is compared with one that is worst in every criterion.
        ax: Where to draw; by default on a new figure.
    """
    steps = fitted_steps(model, "model")
    if steps and hasattr(steps.last, "_explanation"):  # as models of choices and fusions have
        if isinstance(row, pd.Series) or getattr(row, "ndim", None) == 1:
            row = as_given(as_frame(row, "row").infer_objects(), row)
        inner = None if baseline is None else steps.transform(baseline)
        named, title, quantity = steps.last._explanation(steps.transform(row), inner)
        labels = list(map(canvas.label, named.index))
        return _contributions(ax, labels, named.to_numpy(), canvas.label(title, 100), quantity)
    fitted, frame = DrawnModel.of(model), as_frame(row, "row")
    if len(frame) != 1:
        raise InputError(f"row must be one row; it holds {len(frame)}.")
    steps, scaler = fitted.steps, fitted.model.scaler
    whom = "for the worst row" if baseline is None else "on average"
    if baseline is not None and len(others := as_frame(baseline, "baseline")) == 1:
        baseline, whom = as_given(others.infer_objects(), baseline), "for the baseline"
    given = as_given(frame.infer_objects(), row if baseline is None else baseline)
    reference = None if baseline is None else steps.transform(baseline)
    parts = steps.last.explain(inner := steps.transform(given), reference).to_numpy()[0]
    cells = scaler.columns.select(inner, type(steps.last).__name__).astype(object).iloc[0].tolist()
    labels = []
    for name, cell in zip(fitted.names, cells, strict=True):
        # Behind other steps, only a column that has kept its name has a value in its own unit.
        known = not steps.front or (has_labels(frame) and name in frame.columns)
        entry = frame[name].iloc[0] if steps.front and known else cell
        labels.append(canvas.label(name) + f" = {_entry_text(entry)}" * known)
    ours = fitted.utilities(given)
    theirs = np.zeros_like(ours) if baseline is None else fitted.utilities(baseline)
    own, mean = (_entry_text(fitted.predictions(rows).mean()) for rows in (ours, theirs))
    title = f"{fitted.quantity} {own}, against {mean} {whom}"
    return _contributions(ax, labels, parts, title, _scale_of_scores(steps.last))


def solver_comparison(frame: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each solver's time as a bar, with its status and gap; only "optimal" is blue.

    Args:
        frame: What `compare_solvers` returns.
        ax: Where to draw; by default on a new figure.
    """
    columns = ["solver", "status", "gap", "seconds"]
    if not isinstance(frame, pd.DataFrame) or not set(columns) <= set(frame) or frame.empty:
        raise InputError(
            "frame must be what compare_solvers returns: a row for each solver, with the columns "
            f"{', '.join(columns)}."
        )
    if "problem" in frame and frame["problem"].nunique() > 1:
        raise InputError(
            "frame holds several problems. Pick the rows of one, or use plot.performance_profile."
        )
    labels = [canvas.label(solver) for solver in frame["solver"]]
    lengths = frame["seconds"].fillna(0).to_numpy(dtype=np.float64)
    colours = np.where(frame["status"] == "optimal", canvas.BLUE, canvas.PALE_GREY)
    ax = _bars(ax, labels, lengths, colours, [_outcome(row) for row in frame.itertuples()], {})
    ax.set_xlabel("seconds")
    return ax


def _contributions(
    ax: "Axes | None", labels: list[str], parts: FloatArray, title: str, quantity: str
) -> "Axes":
    order = np.argsort(-np.abs(parts), kind="stable")
    labels, bars = [labels[i] for i in order], parts[order]
    if len(bars) > canvas.MOST_SHOWN:
        bars, rest = np.split(bars, [canvas.MOST_SHOWN - 1])
        labels, bars = [*labels[: len(bars)], f"{len(rest)} more"], np.append(bars, rest.sum())
    decimals = int(np.clip(2 - np.floor(np.log10(np.abs(bars).max() or 1.0)), 0, 12))
    notes = [f"{bar:+z,.{decimals}f}" for bar in bars]
    ax = _bars(ax, labels, bars, np.where(bars < 0, canvas.RED, canvas.BLUE), notes, {})
    ax.set_title(title, **canvas.LITERAL)
    ax.set_xlabel(f"contribution to the {quantity}")
    return ax


def _bars(
    ax: "Axes | None",
    labels: list[str],
    lengths: FloatArray,
    colours: Any,
    notes: list[str],
    intervals: Mapping[int, FloatArray],
) -> "Axes":
    """Draw bars from the top down, each with its note to the right of it and of its interval."""
    ax = canvas.axes(ax, 4.5 + canvas.room_for(labels, notes), 1.4 + 0.28 * len(labels))
    ax.barh(range(len(labels)), lengths, height=0.7, color=colours)
    ends = np.maximum(lengths, 0)
    for row, (low, high) in intervals.items():
        ax.plot([low, high], [row, row], color="black", marker="|", linewidth=1.2)
        ends[row] = max(ends[row], high)
    beside: dict[str, Any] = {"textcoords": "offset points", "va": "center", **canvas.LITERAL}
    for row, note in enumerate(notes):
        ax.annotate(note, (ends[row], row), (5, 0), **beside)
    room_for_notes = np.ptp([*ends, *lengths, 0]) * canvas.room_for(notes) / 3.5
    ax.update_datalim([(ends.max() + room_for_notes, 0)])
    ax.autoscale_view()
    ax.spines[["top", "right"]].set_visible(False)
    canvas.name_rows(ax, labels)
    return ax


def _read_intervals(intervals: Any, criteria: Sequence[Name]) -> dict[int, FloatArray]:
    """Return (low, high) by position."""
    intervals = getattr(intervals, "_shapley", intervals)
    if isinstance(intervals, pd.DataFrame) and {"low", "high"} <= set(intervals.columns):
        read_criteria(intervals.index, "the index of intervals")
        intervals = dict(zip(intervals.index, intervals[["low", "high"]].to_numpy(), strict=True))
    if not isinstance(intervals, Mapping):
        raise InputError(
            "intervals must be a frame with the columns 'low' and 'high', or a mapping from "
            "criteria to pairs (low, high)."
        )
    require_known(intervals, criteria, "intervals")
    bounds = {}
    for name, pair in intervals.items():
        ends = read_vector(pair, f"The interval of {name!r}")
        # A range of width 0 comes from two solves, so its ends may cross by a solver's error.
        if len(ends) != 2 or ends[0] > ends[1] + TOLERANCE:
            raise InputError(f"The interval of {name!r} must be (low, high); got {pair!r}.")
        bounds[criteria.index(name)] = ends
    return bounds


def _scale_of_scores(estimator: Any) -> str:
    if hasattr(estimator, "classes_"):
        return "log-odds" if hasattr(estimator, "predict_proba") else "score"
    return "logarithm of the prediction" if estimator._has_link() else "prediction"


def _entry_text(entry: Any) -> str:
    """Return a cell of the table, briefly."""
    if pd.isna(entry):
        return "missing"
    if isinstance(entry, float | np.floating):
        return f"{entry:,.0f}" if 1e4 <= abs(float(entry)) < 1e12 else f"{entry:z.4g}"
    return canvas.label(entry, 24)


def _outcome(row: Any) -> str:
    time = [] if pd.isna(row.seconds) else [f"{row.seconds:.3g} s"]
    gap = [] if pd.isna(row.gap) else [f"gap {row.gap:.0e}"]
    return ", ".join([*time, canvas.label(row.status).replace("_", " "), *gap])
