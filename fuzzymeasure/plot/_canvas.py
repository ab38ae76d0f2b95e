"""What all figures share. matplotlib is imported only once a figure is drawn."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzymeasure._errors import FuzzyMeasureError, InputError
from fuzzymeasure._pickling import saved_as
from fuzzymeasure._types import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, PALE_BLUE, RED, GREY = "#2166ac", "#92c5de", "#b2182b", "#707070"
PALE_RED, PALE_GREY = "#f4a582", "#c8c8c8"

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which a dollar sign is a dollar sign."""

MOST_SHOWN = 40
"""The most bars, rows or panels of a figure that has to choose among them."""
_MOST_IN_FULL = 200
"""Up to so many criteria, a figure of them does not choose."""
_LONGEST_LABEL = 60
"""The letters of a name, beyond which its middle is left out."""
_INCHES_A_LETTER = 0.08
"""The mean width of a letter in matplotlib's default font."""


@saved_as("_MissingExtraError")
class _MissingExtraError(FuzzyMeasureError, ImportError):
    """An optional dependency is not installed."""


def axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    """Return `ax`, or the Axes of a new figure of this size in inches."""
    try:
        from matplotlib.axes import Axes
    except ImportError as error:
        raise _MissingExtraError(
            "Plots need matplotlib, which is not installed. Run `pip install matplotlib`, or "
            "install fuzzymeasure with its extra: fuzzymeasure[plot]."
        ) from error
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes; got a {type(ax).__name__}.")
    return ax


def label(name: Any, longest: int = _LONGEST_LABEL) -> str:
    """Return a name on one line. A very long one keeps both ends, where names tend to differ."""
    text, half = " ".join(str(name).split()), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"


def room_for(*columns: Iterable[str]) -> float:
    """Return about how many inches these columns of labels take, side by side."""
    return _INCHES_A_LETTER * sum(max(map(len, labels), default=0) for labels in columns)


def places_to_show(sizes: FloatArray, which: str) -> tuple[list[int], str]:
    """Return the places of all criteria, or of the largest few and the words that say so."""
    if len(sizes) <= _MOST_IN_FULL:
        return list(range(len(sizes))), ""
    largest = np.argsort(-np.abs(sizes), kind="stable")[:MOST_SHOWN].tolist()
    return sorted(largest), f" (of {len(sizes):,} criteria, the {MOST_SHOWN} {which})"


def at_most(most: int, count: int) -> range:
    """Return up to `most` evenly spaced places among `count`, from the first."""
    return range(0, count, -(-count // most) or 1)


def some_labels(levels: Sequence[Any], most: int) -> dict[int, str]:
    """Return short labels for up to `most` of the levels, by place."""
    return {place: label(levels[place], 18) for place in at_most(most, len(levels))}


def legend(ax: "Axes", lines: Sequence[Any], labels: Sequence[str], **style: Any) -> None:
    # A legend leaves out labels that start with an underscore, so they are written in afterwards.
    drawn = ax.legend(lines, [""] * len(lines), frameon=False, **style)
    for text, words in zip(drawn.get_texts(), labels, strict=True):
        text.set(text=words, **LITERAL)


def name_rows(ax: "Axes", labels: Sequence[str]) -> None:
    """Label the rows 0, 1, … from the top down."""
    ax.set_yticks(range(len(labels)), labels, **LITERAL)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def name_columns(ax: "Axes", labels: Mapping[int, str]) -> None:
    """Label these places along the bottom, at a slant unless they are as short as numbers."""
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    style = LITERAL | slant if any(len(text) > 2 for text in labels.values()) else LITERAL
    ax.set_xticks(list(labels), list(labels.values()), **style)
