"""The hypograph of a Choquet integral as a mixed-integer linear program, in several formulations.

Each takes a matrix x of rows, and gives a vector and constraints under which the vector can reach
C(x) − v(∅) and no more. Only binary variables need the bounds: the lows, above the highs.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.transforms import table_derivative
from fuzzymeasure._measures.algebra import conjugate
from fuzzymeasure._measures.storage import TOLERANCE, BySize, Storage, ValueTable
from fuzzymeasure._measures.structure import is_symmetric, means_by_size
from fuzzymeasure._types import Expression, FloatArray

MAX_ENTRIES = 2_000_000
_SMALL = 256
"""Sums of that many entries are preferred to a chain, whose value takes a solve to compute."""
Program: TypeAlias = tuple[Expression, list[Expression]]
_Sum: TypeAlias = tuple[np.ndarray, int, FloatArray]
"""Subsets of one size, a count k, and a factor on the sum of the k least scores in each subset."""


class Formulation(NamedTuple):
    """For one row: its binary variables, its size as a solver feels it, and `build(x, bounds)`."""

    binaries: int
    size: int
    build: Callable[[Expression, Any], Program]
    is_lifted: bool = False
    """Whether it has variables of its own even without binaries."""


def formulations(v: Storage, rows: int) -> list[Formulation]:
    """Return those within the limit. Each may miss by about `TOLERANCE`, to spare binaries."""
    slack, m, found = TOLERANCE * v.magnitude(), v.count, []
    is_listed = not isinstance(v, ValueTable) or 1 << m <= MAX_ENTRIES
    for sign in (1, -1) * is_listed:  # C(x) under v is C(−x) under −v*, where minima are maxima
        with suppress(SizeLimitError):
            for sums in _as_sums(v if sign > 0 else -conjugate(v), slack):
                binaries = sum(s[c < 0, 1:].size for s, k, c in sums if k < s.shape[1])
                entries = sum(sets.size for sets, *_ in sums)
                if rows * entries <= MAX_ENTRIES:
                    found.append(Formulation(binaries, entries, partial(_by_sums, sums, sign)))
    if m > 1 and rows * m << m <= MAX_ENTRIES:
        table = v.value_table() - v.value(())
        pairs = [p for p in combinations(range(m), 2) if table_derivative(table, p).min() < -slack]
        size = _SMALL + table.size  # it has few constraints, where sums have one for each entry
        found.append(Formulation(len(pairs), size, partial(_by_chain, table, pairs), True))
    if not found:
        raise SizeLimitError(
            f"The integral of {rows:,} × {m} expressions is past the limit of {MAX_ENTRIES:,} "
            "entries. Use fewer rows or criteria, or a measure with fewer Möbius coefficients."
        )
    return found


def _as_sums(v: Storage, slack: float) -> Iterator[list[_Sum]]:
    """Yield the integral by ranks if it is symmetric, and by Möbius coefficients."""
    if is_symmetric(v, slack if isinstance(v, ValueTable) else 0.0):
        steps = np.diff(np.diff(means_by_size(v)), prepend=0.0)[::-1]
        ranks = np.flatnonzero(np.abs(steps) > slack / v.count**2)
        yield [(np.arange(v.count)[None], int(k) + 1, steps[[k]]) for k in ranks]
    if not isinstance(v, BySize):
        blocks = [block for block in v.sparse().blocks if block.size]
        least = slack / max(sum(len(sets) for sets, _ in blocks), 1)
        yield [(sets[kept], 1, c[kept]) for sets, c in blocks if (kept := np.abs(c) > least).any()]


def _by_sums(sums: list[_Sum], sign: int, x: Expression, bounds: Any) -> Program:
    """A sum of the least scores is concave. Under a negative factor, binaries choose the scores."""
    total, constraints, rows = cp.Constant(np.zeros(x.shape[0])), [], x.shape[0]
    for all_sets, k, factors in sums:
        for kept in filter(np.any, (factors > 0, factors < 0)):
            sets, size = all_sets[kept], all_sets.shape[1]
            scores = cp.reshape(sign * x[:, sets.ravel()], (-1, size), order="C")
            if k == size:
                least = cp.sum(scores, axis=1)
            elif factors[kept][0] > 0:
                least = cp.min(scores, axis=1) if k == 1 else cp.sum_smallest(scores, k, axis=1)
            else:
                free = cp.Variable((scores.shape[0], size - 1), boolean=True)
                last = k - cp.sum(free, axis=1, keepdims=True)
                chosen, parts = cp.hstack([free, last]), cp.Variable(scores.shape)
                low, high = (np.tile(end[sets], (rows, 1)) for end in sign * bounds[::sign])
                constraints += [last >= 0, last <= 1, parts >= cp.multiply(low, chosen)]
                constraints.append(parts >= scores - cp.multiply(high, 1 - chosen))
                least = cp.sum(parts, axis=1)
            total = total + cp.reshape(least, (rows, -1), order="C") @ factors[kept]
    return total, constraints


def _by_chain(values: FloatArray, pairs: list[Any], x: Expression, bounds: Any) -> Program:
    """Write x as Σ y(S)·1_S, with y ≥ 0 below the full set. On a chain, Σ y(S)·v(S) is C(x).

    To replace two sets by their union and intersection loses nothing, unless they split a pair
    whose second derivative is negative somewhere. So one binary orders each such pair.
    """
    holds = np.arange(values.size - 1)[1:, None] >> np.arange(x.shape[1]) & 1 > 0
    y, least = cp.Variable((x.shape[0], len(holds)), nonneg=True), cp.Variable((x.shape[0], 1))
    constraints = [y @ sparse.csr_array(holds, dtype=float) + least @ np.ones((1, x.shape[1])) == x]
    if pairs:
        (low, high), (i, j) = bounds, np.transpose(pairs)
        ahead = cp.Variable((x.shape[0], len(pairs)), boolean=True)
        constraints += [least >= low.min(), least[:, 0] + cp.sum(y, axis=1) <= high.max()]
        for a, b, allowed in ((i, j, ahead), (j, i, 1 - ahead)):
            leads = y @ sparse.csr_array(holds[:, a] & ~holds[:, b], dtype=float)
            constraints.append(leads <= allowed @ np.diag((high[a] - low[b]).clip(0)))
    return y @ values[1:-1] + values[-1] * least[:, 0], constraints
