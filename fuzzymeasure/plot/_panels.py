"""A panel for each column, in the column's own unit: its effect on a prediction, or its utility."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import read_subset, require_known
from fuzzymeasure._inputs.tables import as_given
from fuzzymeasure._learning.data.columns import read_frame
from fuzzymeasure._learning.scaling.curves import FittedScaler
from fuzzymeasure._measures.storage import NEGLIGIBLE_SHARE
from fuzzymeasure._types import Data, FloatArray, Name, Subset
from fuzzymeasure.plot import _canvas as canvas
from fuzzymeasure.plot._models import (
    DrawnMeasure,
    DrawnModel,
    Levels,
    fitted_steps,
    levels_of,
    shown_range,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS, _POINTS = 300, 25
"""The rows that a mean prediction is taken over, and the entries at which it is."""
_MOST_LEVELS, _MOST_ORDERED_LEVELS = 10, 50
"""The levels that a panel names, and those that it draws if they have an order."""
_PANEL_WIDTH, _PANEL_HEIGHT, _LETTERS_A_LINE = 2.7, 2.1, 30
"""The size of a panel in inches, and the letters that fit below it."""


class _Panel(NamedTuple):
    """Curves at `points`, which are numbers, or else places among `levels`."""

    name: Name
    levels: Levels | None
    points: Any
    curves: list[FloatArray]
    """The heights of each. Of several, the last is the mean of the others."""
    missing: list[float]
    """The height of a missing value under each, if there are any."""
    deciles: Any = ()
    drawstyle: str = "default"


def effects(model: Any, X: Data, *, columns: Subset = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the mean prediction against each column (its partial dependence), a panel each.

    The other columns keep the values that they have in the rows of `X`, of which up to 300 are
    used. The panels share one vertical scale, and come in the order of the model's `importances`
    on `X`. A dashed line shows the prediction for a missing value, and ticks show the deciles.

    The prediction is a regressor's amount, the probability or score of `pos_label_`, or the mean
    position among ordered classes, from 0. Long tails of a column are cut off.

    Args:
        model: A fitted estimator, or a fitted `Pipeline` that ends in one.
        X: Rows as the model takes them, such as the training rows.
        columns: The columns to draw, in this order; by default all, or the first 40.
        ax: Where to draw; by default on a new figure. Several panels are new Axes in its room.
    """
    fitted = DrawnModel.of(model)
    trained = fitted.model.scaler.columns
    owner = type(fitted.steps.last).__name__
    frame = read_frame(X) if fitted.steps.front else trained.select(X, owner)
    if not len(frame):
        raise InputError("X has no rows; give at least one.")
    values = fitted.values(X)
    names = list(frame.columns if columns is None else read_subset(columns))
    if not names:
        raise InputError("columns is empty; name at least one, or leave it out.")
    require_known(names, list(frame.columns), "columns")
    # A fixed draw, because evenly spaced rows could fall in step with a pattern of the table.
    rows = frame.iloc[np.sort(np.random.default_rng(0).permutation(len(frame))[:_MOST_ROWS])]
    unvaried, panels, dependent = fitted.utilities(as_given(rows, X)), [], []
    for name in names:
        if fitted.steps.front:
            column, levels = _as_numbers(frame[name])
        else:  # by its place, since a model that was fitted to an array knows no names
            place = frame.columns.get_loc(name)
            column, levels = values[:, place], levels_of(trained, place)
        points = _points(present := column[np.isfinite(column)], levels)
        cells = pd.Series(points if levels is None else levels.labels[points])
        if np.isnan(column).any():
            cells = cells.reindex(range(len(cells) + 1))
        if fitted.steps.front and levels is not None:
            cells = cells.astype(frame[name].dtype)
        varied = pd.concat([rows] * len(cells), ignore_index=True)
        varied[name] = cells.repeat(len(rows)).reset_index(drop=True)
        utilities = fitted.utilities(as_given(varied, X))
        heights = fitted.predictions(utilities).reshape(len(cells), -1).mean(axis=1)
        heights, missing = np.split(heights, [len(points)])
        deciles = np.quantile(present, np.arange(1, 10) / 10) if present.size and not levels else ()
        panels.append(_Panel(name, levels, points, [heights], list(missing), deciles))
        # Behind other steps, several criteria can depend on one column.
        changes = np.abs(utilities.reshape(-1, *unvaried.shape) - unvaried)
        dependent.append(changes.max(axis=(0, 1)) > NEGLIGIBLE_SHARE)
    if columns is None:
        utilities, groups = fitted.model.scaler.transform(values), np.transpose(dependent)
        shares = fitted.model.importances(utilities, np.ones(len(frame)), groups=groups)
        # Columns that a step mixes, as PCA does, have the same criteria and so the same share.
        spans = np.array([np.ptp(each.curves) if each.points.size else 0 for each in panels])
        order = np.lexsort((-spans, -shares.round(12)))
        panels = [panels[place] for place in order[: canvas.MOST_SHOWN]]
    return _draw_all(ax, panels, fitted.quantity)


def utilities(model_or_scaler: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw how each criterion's raw values become utilities: a panel each, on its own scale.

    Of a model with more than 200 criteria, it shows the 40 with the largest Shapley values. Of a
    model of choices, it shows the alternatives' own curves beside their mean.

    Args:
        model_or_scaler: A fitted estimator of this package, a `Pipeline` that ends in one, or
            a fitted `CriteriaScaler`.
        ax: Where to draw; by default on a new figure. Several panels are new Axes in its room.
    """
    steps = fitted_steps(model_or_scaler, "model_or_scaler")
    holder = steps.last if steps else model_or_scaler
    scaler = getattr(getattr(holder, "scaler_", holder), "_fitted", None)
    if not isinstance(scaler, FittedScaler):
        raise InputError(
            "model_or_scaler must be a fitted CriteriaScaler, or a fitted estimator; this "
            f"{type(holder).__name__} has no utility curves.{'' if steps else ' Call fit first.'}"
        )
    names, shown, which = scaler.columns.names, list(range(len(scaler.functions))), ""
    fitted = None
    if steps:
        measure, _, fitted, _ = DrawnMeasure.of(model_or_scaler, "model_or_scaler")
        names, shares = measure.criteria, measure.shapley_values().to_numpy()
        shown, which = canvas.places_to_show(shares, "most important")
    own, panels = getattr(holder, "scalers_", {}), []
    for place in shown:
        utility, levels = scaler.functions[place], levels_of(scaler.columns, place)
        points: Any = utility.knots if levels is None else np.arange(len(levels.labels))
        functions = [*(each._fitted.functions[place] for each in own.values()), utility]
        curves = [function(points.astype(float)) for function in functions]
        missing = [function.missing for function in functions if function.missing is not None]
        stairs = "steps-post" if utility.direction == "increasing" else "steps"
        style = stairs if utility.shape == "steps" else "default"
        name, raw = fitted.axis(place, points) if fitted and not levels else (names[place], points)
        panels.append(_Panel(name, levels, raw, curves, missing, drawstyle=style))
    return _draw_all(ax, panels, "utility", which, list(own))


def _as_numbers(column: pd.Series) -> tuple[FloatArray, Levels | None]:
    """Return a column that the model never saw as its numbers, or as places among its levels."""
    if column.dropna().infer_objects().dtype.kind in "fiu":
        return column.to_numpy(dtype=np.float64, na_value=np.nan), None
    entries = pd.Categorical(column)
    places = np.where(entries.isna(), np.nan, entries.codes)
    return places, Levels(entries.categories, entries.ordered)


def _points(present: FloatArray, levels: Levels | None) -> Any:
    """Return the numbers, or the places of the levels, at which to predict."""
    if levels is None:
        if len(distinct := np.unique(present)) <= _POINTS:
            return distinct
        low, high = shown_range(present)
        quantiles = np.quantile(present, np.linspace(0, 1, _POINTS)).clip(low, high)
        return np.union1d(quantiles, np.linspace(low, high, _POINTS))
    if levels.ordered:
        return np.array(canvas.at_most(_MOST_ORDERED_LEVELS, len(levels.labels)), dtype=np.intp)
    counts = np.bincount(present.astype(np.intp), minlength=len(levels.labels))
    return np.argsort(-counts, kind="stable")[:_MOST_LEVELS]


def _draw_all(
    ax: "Axes | None",
    panels: Sequence[_Panel],
    quantity: str,
    note: str = "",
    own: Sequence[Any] = (),
) -> "Axes":
    """Draw the panels on one vertical scale. `own` labels the curves before the last."""
    count = len(panels)
    across = count if count <= 3 else min(5, int(np.ceil(np.sqrt(count))))
    down = -(-count // across)
    height = _PANEL_HEIGHT + 0.55 * any(panel.levels for panel in panels)
    room = canvas.axes(ax, 0.6 + _PANEL_WIDTH * across, 0.2 + height * down)
    cells = [room]
    if count > 1:
        box = room.get_position()
        whole = (
            room.get_subplotspec()
            or room.figure.add_gridspec(left=box.x0, right=box.x1, bottom=box.y0, top=box.y1)[0]
        )
        grid = whole.subgridspec(down, across)
        cells = [room.figure.add_subplot(grid[place]) for place in range(count)]
        room.set_axis_off()
        room.set_in_layout(False)
    heights = [h for panel in panels for h in np.append(panel.curves, panel.missing)]
    low, high = min(heights, default=0.0), max(heights, default=0.0)
    margin = 0.08 * (high - low) or 0.5
    for place, (cell, panel) in enumerate(zip(cells, panels, strict=True)):
        _draw(cell, panel)
        cell.set_ylim(low - margin, high + margin)
        if place % across:
            cell.set_yticks([])
        else:
            cell.set_ylabel(quantity, **canvas.LITERAL)
    if 0 < len(own) <= _MOST_LEVELS:
        labels = [*(canvas.label(label, 16) for label in own), "(mean)"]
        canvas.legend(cells[0], cells[0].lines[: len(labels)], labels, fontsize="x-small")
    cells[0].annotate(note, (0, 1.1), xycoords="axes fraction", size="small")
    return room


def _draw(ax: "Axes", panel: _Panel) -> None:
    points, levels, (*own, heights) = panel.points, panel.levels, panel.curves
    colour = "black" if own else canvas.BLUE
    style: dict[str, Any] = {"color": colour, "markersize": 3, "drawstyle": panel.drawstyle}
    order = np.argsort(heights, kind="stable") if levels and not levels.ordered else slice(None)
    for place, curve in enumerate(own):
        ax.plot(points, curve[order], ".:" if levels else "-", color=f"C{place}", linewidth=0.9)
    if levels is None:
        ax.plot(points, heights, marker="o" if len(points) <= _MOST_LEVELS else "", **style)
        deciles = [decile for decile in panel.deciles if points[0] <= decile <= points[-1]]
        ax.vlines(deciles, 0, 0.04, canvas.GREY, transform=ax.get_xaxis_transform(), linewidth=0.8)
        ax.locator_params(axis="x", nbins=3)
    else:
        ax.plot(heights[order], marker="o", linestyle="-" if levels.ordered else "", **style)
        canvas.name_columns(ax, canvas.some_labels(levels.labels[points[order]], _MOST_LEVELS))
        if not levels.ordered and len(points) < len(levels.labels):
            note = f"the {len(points)} most common of {len(levels.labels):,} levels"
            ax.set_title(note, fontsize="x-small", color=canvas.GREY)
    if panel.missing:
        dashed: dict[str, Any] = {"linestyle": "--", "linewidth": 0.9}
        for place, gap in enumerate(panel.missing[:-1]):
            ax.axhline(gap, color=f"C{place}", **dashed)
        ax.axhline(
            panel.missing[-1], color=colour if own else canvas.RED, label="missing", **dashed
        )
        ax.legend(frameon=False, fontsize="x-small")
    lines = textwrap.wrap(canvas.label(panel.name, 3 * _LETTERS_A_LINE - 10), _LETTERS_A_LINE)
    ax.set_xlabel("\n".join(lines), fontsize="small", **canvas.LITERAL)
    ax.tick_params(labelsize="x-small")
    ax.spines[["top", "right"]].set_visible(False)
