"""The Choquet integral, or a model's prediction, as a map over two criteria."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import list_names, read_subset, require_known
from fuzzymeasure._inputs.tables import as_frame, read_table
from fuzzymeasure._measures.integrals import choquet
from fuzzymeasure._measures.storage import NEGLIGIBLE_SHARE
from fuzzymeasure._types import FloatArray, Name, Subset
from fuzzymeasure.plot import _canvas as canvas
from fuzzymeasure.plot._models import DrawnMeasure, DrawnModel, levels_of, shown_range

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 201
"""The resolution of a map along each side."""
_MOST_MARKS = 12
"""The labels of categories that fit along a side."""
_MANY_KNOTS = 100
"""So many knots are the training values of an ECDF. Few are spread more thickly over the tails."""


class _Axis(NamedTuple):
    """The points along one side of a map, their scores, and the names of any categories."""

    title: str
    points: FloatArray
    scores: FloatArray
    marks: dict[int, str] | None = None


def level_curves(
    measure: Any, criteria: Subset = None, *, others: Any = 0.5, ax: "Axes | None" = None
) -> "Axes":
    """Draw the curves of equal Choquet integral, or of equal prediction, over two criteria.

    Args:
        measure: A fuzzy measure or a set function, whose axes are scores from 0 to 1. Or a fitted
            model, whose axes are the columns in their own units.
        criteria: The names for the horizontal and the vertical axis; by default the first two.
        others: Where the other criteria stay. For a measure: one score, or a mapping by name. For
            a model: a series, a table of one row or a mapping, in the columns' own units; by
            default at their means.
        ax: Where to draw; by default on a new figure.
    """
    function, estimator, fitted, _ = DrawnMeasure.of(measure, "measure")
    if estimator is not None and fitted is None:
        raise InputError(
            f"A {type(estimator).__name__} predicts nothing from one row's columns alone. For "
            "the level curves of its integral, on scores from 0 to 1, pass its measure_."
        )
    pair = function.criteria[:2] if criteria is None else read_subset(criteria)
    if len(pair) != 2:
        raise InputError(f"Level curves need two criteria; got {list_names(pair)}.")
    require_known(pair, function.criteria, "criteria")
    places = list(map(function.criteria.index, pair))
    height_of: Callable[[FloatArray], FloatArray]
    if fitted is None:
        scores = np.linspace(0, 1, _POINTS)
        across, upwards = (_Axis(canvas.label(name), scores, scores) for name in pair)
        resting = _resting_row(function.criteria, pair, others)
        title, height_of = "Choquet integral", partial(choquet, function._storage)
        held = "held fixed" if isinstance(others, Mapping | pd.Series) else f"at {others:g}"
    else:
        across, upwards = (_axis_of(fitted, place) for place in places)
        given = None if isinstance(others, float) and others == 0.5 else others
        resting = _resting_utilities(fitted, pair, given)
        title, height_of = fitted.quantity, fitted.predictions
        held = "at their means" if given is None else "held fixed"
    rows, heights = np.tile(resting, (len(across.scores), 1)), []
    rows[:, places[0]] = across.scores
    for score in upwards.scores:
        rows[:, places[1]] = score
        heights.append(height_of(rows))
    side = max(4.2, canvas.room_for([across.title, upwards.title]))
    ax = canvas.axes(ax, side + 1.5, side + 1)
    _draw(ax, across, upwards, np.array(heights))
    title += f", other criteria {held}" * (len(function.criteria) > 2)
    ax.set_title(title, **canvas.LITERAL)
    return ax


def _draw(ax: "Axes", across: _Axis, upwards: _Axis, heights: FloatArray) -> None:
    if np.ptp(heights) <= NEGLIGIBLE_SHARE * np.abs(heights).max():
        text = f"{heights[0, 0]:z.3g} everywhere"
        ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    else:
        bands = ax.contourf(
            across.points, upwards.points, heights, levels=10, cmap="Blues", alpha=0.55
        )
        curves = ax.contour(bands, levels=list(bands.levels)[1:-1], colors="black", linewidths=0.8)
        for number in ax.clabel(curves, fontsize="small"):
            number.set_clip_on(False)
    ax.set_xlabel(across.title, **canvas.LITERAL)
    ax.set_ylabel(upwards.title, **canvas.LITERAL)
    if across.marks:
        canvas.name_columns(ax, across.marks)
    if upwards.marks:
        ax.set_yticks(list(upwards.marks), list(upwards.marks.values()), **canvas.LITERAL)
    ax.set(xlim=across.points[[0, -1]], ylim=upwards.points[[0, -1]], box_aspect=1)


def _axis_of(fitted: DrawnModel, place: int) -> _Axis:
    utility = fitted.model.scaler.functions[place]
    if (levels := levels_of(fitted.model.scaler.columns, place)) and (count := len(levels.labels)):
        points = np.linspace(-0.499, count - 0.501, max(_POINTS, 4 * count))
        marks = canvas.some_labels(levels.labels, _MOST_MARKS)
        return _Axis(canvas.label(fitted.names[place]), points, utility(np.rint(points)), marks)
    knots = utility.knots
    low, high = shown_range(knots, 0.01 if len(knots) > _MANY_KNOTS else 0.15)
    points = (
        np.linspace(low, high, _POINTS) if low < high else low + np.linspace(-0.5, 0.5, _POINTS)
    )
    title, raw = fitted.axis(place, points)
    order = np.argsort(raw)
    return _Axis(canvas.label(title, 90), raw[order], utility(points)[order])


def _resting_row(criteria: Sequence[Name], pair: Sequence[Name], others: Any) -> FloatArray:
    if isinstance(others, Mapping | pd.Series):
        scores = {**others, **dict.fromkeys(pair, 0.0)}
        require_known(scores, criteria, "others")
        return read_table(scores, "others", criteria).values[0]
    return np.full(len(criteria), finite_number("others", others))


def _resting_utilities(fitted: DrawnModel, pair: Sequence[Name], others: Any) -> FloatArray:
    """Return the utilities of `others`, and for the columns that it leaves out their means."""
    scaler = fitted.model.scaler
    resting = np.array([function.neutral for function in scaler.functions])
    if others is None:
        return resting
    if (
        not isinstance(others, Mapping | pd.Series | pd.DataFrame)
        or len(row := as_frame(others, "others")) != 1
    ):
        raise InputError(
            "For a model, others is one row, or a mapping from columns to values in their own "
            "units. Leave it out to keep each column at its mean utility."
        )
    if fitted.steps.front:
        return scaler.transform(fitted.values(row.infer_objects()))[0]
    require_known(list(row.columns), fitted.names, "others")
    given = np.array([name in row.columns and name not in pair for name in fitted.names])
    values = fitted.values(row.reindex(columns=list(fitted.names)), quietly=True)
    if np.isinf(values[0, given]).any():
        name = fitted.names[int(np.argmax(given & np.isinf(values[0])))]
        raise InputError(
            f"others has {row[name].iloc[0]!r} for {name!r}, which is none of its levels."
        )
    return np.where(given, scaler.transform(values)[0], resting)
