"""Heat maps: of the interactions of pairs, and of how often each alternative takes each rank."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzymeasure._analysis.acceptability import RankAcceptability
from fuzzymeasure._errors import InputError
from fuzzymeasure._learning.saving.record import unseen_of
from fuzzymeasure._types import FloatArray
from fuzzymeasure.plot import _canvas as canvas
from fuzzymeasure.plot._models import DrawnMeasure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_WITH_NUMBERS = 12
"""With more columns, the cells are too narrow for their numbers."""
_FAINTEST_SCALE = 1e-4
"""As a share of the largest Shapley value. A solver's noise must not fill the colour scale."""


def interactions(measure: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the interaction of every pair as a heat map centred on 0.

    Of more than 200 criteria, it shows the 40 that interact most.

    Args:
        measure: A fuzzy measure or a set function, or a fitted model. The pairs that none of its
            training rows shows are then grey.
        ax: Where to draw; by default on a new figure.
    """
    measure, estimator, _, note = DrawnMeasure.of(measure, "measure")
    matrix = measure.interaction_matrix().to_numpy(copy=True)
    for members in unseen_of(estimator):
        if len(members) == 2:
            matrix[members] = matrix[members[::-1]] = np.nan
    shown, which = canvas.places_to_show(np.nansum(np.abs(matrix), axis=1), "that interact most")
    labels = [canvas.label(measure.criteria[i]) for i in shown]
    matrix = matrix[np.ix_(shown, shown)]
    faintest = _FAINTEST_SCALE * measure.shapley_values().abs().max()
    reach = max(np.nanmax(np.abs(matrix)), faintest) or 1
    scale = {"cmap": "RdBu", "vmin": -reach, "vmax": reach, "aspect": "equal"}
    key = "redundant  ←  0  →  complementary"
    ax = _heat_map(ax, matrix, labels, dict(enumerate(labels)), "{:z.3f}".format, scale, key)
    if np.isnan(matrix).any():
        ax.set_facecolor(canvas.PALE_GREY)
        ax.set_xlabel("grey: no training row shows the pair", color=canvas.GREY)
    ax.set_title(f"Interaction{which}{note}")
    return ax


def rank_acceptability(ranks: RankAcceptability, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the share of each rank as a heat map, with the best mean rank on top; at most 40 rows.

    Args:
        ranks: What `rank_acceptability` returns.
        ax: Where to draw; by default on a new figure.
    """
    if not isinstance(ranks, RankAcceptability):
        raise InputError(
            f"ranks must be what fm.rank_acceptability returns; got a {type(ranks).__name__}."
        )
    table, count = ranks.shares, len(ranks.shares)
    shown = np.argsort(table.to_numpy() @ np.arange(count), kind="stable")[: canvas.MOST_SHOWN]
    labels = [canvas.label(name) for name in table.index[shown]]
    shares, which = table.to_numpy()[shown], ""
    if count > len(shown):
        shares = shares[:, : np.flatnonzero(shares.any(axis=0))[-1] + 1]
        which = f" (of {count:,} alternatives, the {len(shown)} best)"
    ticks = {i: str(i + 1) for i in canvas.at_most(canvas.MOST_SHOWN, shares.shape[1])}
    scale = {"cmap": "Blues", "vmin": 0, "vmax": shares.max(), "aspect": "auto"}
    ax = _heat_map(ax, shares, labels, ticks, _percentage, scale, "share of the measures")
    ax.set_xlabel(f"rank{which}")
    return ax


def _heat_map(
    ax: "Axes | None",
    numbers: FloatArray,
    labels: list[str],
    ticks: Mapping[int, str],
    text: Callable[[float], str],
    scale: dict[str, Any],
    key: str,
) -> "Axes":
    """Draw a matrix with `labels` on its rows and `ticks` on its columns; `key` names the scale."""
    with_numbers = numbers.shape[1] <= _MOST_WITH_NUMBERS
    width, height = np.maximum(
        (0.6 if with_numbers else 0.24) * np.array([len(ticks), len(labels)]), 2.6
    )
    below = 0.75 * canvas.room_for(ticks.values())
    ax = canvas.axes(ax, width + canvas.room_for(labels) + 1.6, height + below + 0.6)
    image = ax.imshow(numbers, **scale)
    ax.figure.colorbar(image, ax.inset_axes((1 + 0.12 / width, 0, 0.16 / width, 1)), label=key)
    for row, column in np.argwhere(np.nan_to_num(numbers)) if with_numbers else ():
        number = numbers[row, column]
        ink = "white" if abs(number) > 0.6 * scale["vmax"] else "black"
        ax.text(column, row, text(number), color=ink, ha="center", va="center", size="small")
    canvas.name_rows(ax, labels)
    canvas.name_columns(ax, ticks)
    return ax


def _percentage(share: float) -> str:
    return f"{share:.0%}" if share >= 0.005 else "<1%"
