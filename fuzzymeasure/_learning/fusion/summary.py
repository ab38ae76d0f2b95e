"""A fitted fusion in words."""

from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._learning.estimators.summary import LEAST_SHOWN, Text, aligned
from fuzzymeasure._learning.fusion.pool import floor_for

_PAIRS_SHOWN = 5


def summarise(fusion: Any) -> Text:
    """Return the formula, the sources by importance, and the pairs that are alike or interact."""
    measure, each = fusion.measure_, hasattr(fusion, "measures_")
    sources = fusion.sources_.assign(Shapley=measure.shapley_values())
    sources = sources.sort_values("importance", ascending=False, kind="stable")
    alike = [(pair, f"{r:z.3f}") for pair, r in _strongest(fusion.correlations_, signed=True)]
    interactions = [
        (pair, f"{value:+.3f}", "complementary" if value > 0 else "redundant")
        for pair, value in _strongest(measure.interaction_matrix())
        if abs(value) >= LEAST_SHOWN
    ]
    floor = floor_for(len(fusion.classes_))
    lines = [
        f"{type(fusion).__name__}: {len(sources)} sources, {len(fusion.classes_)} classes "
        f"({fusion.report_.status})",
        f"P(class) = softmax({fusion.scale_:.3g} * C(log({1 - floor:.4g} * p + {floor:.4g})) + "
        f"intercept){', on average over the classes' * each}",
        "",
        "Sources (share of the explanations, own error rate, and Shapley value)",
        sources.to_string(float_format="{:z.3f}".format),
        "",
        "Most alike (correlation of the probabilities of the true class; 1: one repeats the other)",
        *aligned(alike or [["none"]]),
        "",
        "Interactions (complementary: both must back a class; redundant: either will do)",
        *aligned(interactions or [["none"]]),
    ]
    return Text("\n".join(lines))


def _strongest(matrix: pd.DataFrame, *, signed: bool = False) -> list[tuple[str, float]]:
    names, values = matrix.index, matrix.to_numpy()
    pairs = zip(*np.triu_indices(len(names), 1), strict=True)
    each = [(f"{names[i]} & {names[j]}", values[i, j]) for i, j in pairs]
    return sorted(each, key=lambda pair: -(pair[1] if signed else abs(pair[1])))[:_PAIRS_SHOWN]
