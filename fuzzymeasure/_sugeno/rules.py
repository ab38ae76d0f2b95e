"""A measure as rules: the subsets that are worth more than all their parts."""

import numpy as np
import pandas as pd
from scipy import sparse

from fuzzymeasure._chunks import chunks
from fuzzymeasure._lattice.closures import largest_below, lower_closure, upper_closure
from fuzzymeasure._lattice.subsets import members_of
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._types import FloatArray, IntArray


def focal_sets(table: FloatArray | IntArray) -> IntArray:
    """Return the masks of a monotone table's rules."""
    return np.flatnonzero(table > largest_below(table.astype(np.float64)).clip(0))


def rule_frame(measure: FuzzyMeasure, grades: pd.Index | None) -> pd.DataFrame:
    """Return the rules, the highest and shortest first."""
    values, rules = measure.to_values(order="binary"), []
    for mask in sorted(focal_sets(values).tolist(), key=lambda s: (-values[s], s.bit_count())):
        subset = tuple(measure.criteria[i] for i in members_of(mask))
        level = values[mask] if grades is None else grades[round(values[mask] * (len(grades) - 1))]
        text = f"{level:g}" if isinstance(level, float) else level
        tests = " and ".join(f"{f'x{n}' if isinstance(n, int) else n} ≥ t" for n in subset)
        rules.append((subset, level, f"if {tests} then y ≥ t, for t up to {text}"))
    return pd.DataFrame(rules, columns=["subset", "level", "rule"])


def with_few_rules(least: IntArray, steps: FloatArray) -> IntArray:
    """Return an optimum in which rules of the `least` one are merged, where that costs nothing.

    The fewest rules are a set cover, so this is greedy. A merged rule has the criteria that its
    parts share, and the highest of their levels. Ties are all taken, as no order must matter.
    """
    lines = np.arange(len(steps))[:, None]
    first_cost = np.where((lines >= least) & (steps != 0), lines, len(steps)).min(axis=0)
    first_cost[0] = 0
    highest = lower_closure(first_cost.astype(np.float64))
    rules, general = np.setdiff1d(focal_sets(least), least.size - 1), focal_sets(highest)
    parts = (general[part, None] for part in chunks(general.size, rules.size))
    covers = sparse.vstack(
        [sparse.csr_array((rules & g == g) & (least[rules] <= highest[g])) for g in parts], "csr"
    )
    merged, is_open = np.zeros(least.size), np.ones(rules.size, dtype=np.int64)
    while (counts := covers @ is_open).max() > 1:
        best = covers[counts == counts.max()].tolil().rows
        for covered in [rules[row][is_open[row] > 0] for row in best]:
            shared = np.bitwise_and.reduce(covered)
            merged[shared] = max(merged[shared], least[covered].max())
        is_open[np.concatenate(best)] = 0
    fewer = np.maximum(upper_closure(merged), least).astype(np.int64)
    return min(least, fewer, key=lambda table: focal_sets(table).size)
