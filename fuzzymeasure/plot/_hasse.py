"""The Hasse diagram of a set function."""

from itertools import combinations
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._inputs.criteria import positions
from fuzzymeasure._measures.storage import without_rounding
from fuzzymeasure.plot import _canvas as canvas
from fuzzymeasure.plot._models import DrawnMeasure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CRITERIA = 6
"""The widest row of their diagram has 20 subsets."""
_LETTERS_A_ROW = 150
"""If the widest row of the diagram needs more letters than this, numbers stand for the names."""


def lattice(set_function: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw every subset with its value, and in red the edges along which the value falls.

    Args:
        set_function: A set function or a fuzzy measure of at most 6 criteria.
        ax: Where to draw; by default on a new figure.
    """
    set_function, _, _, note = DrawnMeasure.of(set_function, "set_function")
    criteria = set_function.criteria
    count = len(criteria)
    if count > _MAX_CRITERIA:
        raise SizeLimitError(
            f"The diagram of {count} criteria has 2^{count} subsets; the limit is {_MAX_CRITERIA} "
            "criteria. Use violations() or to_frame() instead."
        )
    names, key, widest = [canvas.label(name) for name in criteria], "", comb(count, count // 2)
    if widest * _letters_a_node(names) > _LETTERS_A_ROW and max(map(len, names)) > 2:
        key = "\n".join(f"{number}: {name}" for number, name in enumerate(names, 1))
        names = [str(number) for number in range(1, count + 1)]
    node_width = 0.35 + 0.075 * max(5, _letters_a_node(names))
    ax = canvas.axes(ax, max(5, widest * node_width), 1 + count * (1.2 if key else 1))
    places = {
        subset: ((at + 0.5) / comb(count, size), size)
        for size in range(count + 1)
        for at, subset in enumerate(combinations(range(count), size))
    }
    violations = set_function.violations()[["subset", "superset"]].to_numpy()
    falling = {(positions(low, criteria), positions(high, criteria)) for low, high in violations}
    for high in list(places)[1:]:
        for low in combinations(high, len(high) - 1):
            ends = np.transpose([places[low], places[high]])
            if (low, high) in falling:
                line = ax.plot(*ends, color=canvas.RED, linewidth=2.2)
                ax.legend(line, ["the value falls"], loc="upper left", frameon=False)
            else:
                ax.plot(*ends, color=canvas.PALE_GREY, linewidth=0.8)
    box = {"boxstyle": "round,pad=0.3", "facecolor": "#eef5fa", "edgecolor": canvas.BLUE}
    style = {"ha": "center", "va": "center", "size": "small", "bbox": box, **canvas.LITERAL}
    values = without_rounding(set_function.to_values(order="cardinality"))
    for (subset, place), value in zip(places.items(), values, strict=True):
        members = ", ".join(names[i] for i in subset)
        ax.text(*place, f"{members or '∅'}\n{value:.3g}", **style)
    ax.set(xlim=(0, 1), ylim=(-0.4, count + 0.4), xticks=[], yticks=[], frame_on=False)
    if note:
        ax.set_title(f"Measure{note}")
    ax.set_xlabel(key, loc="left", **canvas.LITERAL)
    return ax


def _letters_a_node(names: list[str]) -> int:
    """Return the length of the longest label in the crowded rows, just above the middle."""
    return len(", ".join(sorted(names, key=len)[(len(names) - 1) // 2 :]))
