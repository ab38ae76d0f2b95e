"""The measure in which a subset weighs as much as its columns tell about a row.

Kojadinovic (2004), "Estimation of the weights of interacting criteria from the set of profiles by
means of information-theoretic functionals", European Journal of Operational Research 155.
"""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import scipy

from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._inputs.arguments import one_of, positive_number, whole_number
from fuzzymeasure._inputs.criteria import read_criteria
from fuzzymeasure._inputs.rounding import distinct_values, snapped
from fuzzymeasure._inputs.tables import as_frame, as_series, is_missing, read_vector, row_label
from fuzzymeasure._lattice.closures import upper_closure
from fuzzymeasure._measures.storage import Named, ValueTable
from fuzzymeasure._types import Data, FloatArray, IntArray

MAX_ENTROPY_CRITERIA = 20
"""Each of their million subsets takes a pass over the rows."""
MAX_ENTROPY_WORK = 1 << 31
"""Distinct rows × subsets."""
_FEW_LEVELS = 10
"""A column with no more distinct values is taken as discrete, however short it is."""
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def from_entropy(X: Data, bins: Any, entropy: Any, alpha: Any) -> Named:
    """Return μ(S) = H(the columns in S) / H(all columns)."""
    kind = one_of("entropy", entropy, ("renyi", "havrda_charvat"))
    entropy_of = partial(_entropy, kind=kind, alpha=positive_number("alpha", alpha))
    frame, bins = as_frame(X, "X"), _read_bins(bins)
    names = read_criteria(list(frame.columns), "the columns of X")
    if len(names) > MAX_ENTROPY_CRITERIA:
        raise SizeLimitError(
            f"X has {len(names)} columns, and from_entropy needs the entropy of every subset of "
            f"them; the limit is {MAX_ENTROPY_CRITERIA} columns. Use fewer."
        )
    columns = [
        _levels(frame.iloc[:, place], f"Column {name!r} of X", bins)
        for place, name in enumerate(names)
    ]
    rows, counts = np.unique(np.column_stack(columns), axis=0, return_counts=True)
    if len(rows) < 2:
        raise InputError(
            f"X has no two rows {'that differ' if bins is None else 'in different bins'}, so its "
            "entropy is 0 and identifies no measure. Give rows that differ."
        )
    if len(rows) << len(names) > MAX_ENTROPY_WORK:
        raise SizeLimitError(
            f"X has {len(rows):,} distinct rows, and the limit for {len(names)} columns is "
            f"{MAX_ENTROPY_WORK >> len(names):,}. Use fewer columns, fewer bins or a sample."
        )
    values = _joint_entropies(np.ascontiguousarray(rows.T), counts / counts.sum(), entropy_of)
    return names, ValueTable(values / values[-1])


def _joint_entropies(
    columns: IntArray, shares: FloatArray, entropy_of: Callable[[Any], float]
) -> FloatArray:
    """Split the rows by one more column at a time, until each stands alone."""
    values, widths = np.zeros(1 << len(columns)), columns.max(axis=1) + 1

    def refine(mask: int, cells: IntArray) -> None:
        for criterion in range(mask.bit_length(), len(columns)):
            finer, found = pd.factorize(cells * widths[criterion] + columns[criterion])
            if found.size > 1:
                values[mask | 1 << criterion] = entropy_of(np.bincount(finer, shares))
            if found.size < shares.size:
                refine(mask | 1 << criterion, finer)

    refine(0, np.zeros(shares.size, dtype=np.int64))
    return upper_closure(values)  # gives the supersets that were skipped their value


def _entropy(shares: FloatArray, kind: str, alpha: float) -> float:
    if alpha == 1:
        return float(scipy.special.entr(shares).sum())
    logs = np.log(shares)
    with np.errstate(over="ignore"):
        excess = shares @ np.expm1((alpha - 1) * logs)  # Σ p^α − 1, exact also near α = 1
    if kind == "havrda_charvat":
        return float(excess / (1 - alpha))
    if excess > -0.5:
        return float(np.log1p(excess) / (1 - alpha))
    with np.errstate(over="ignore"):
        rest = scipy.special.logsumexp(alpha * (logs - logs.max()))
    return float(alpha / (1 - alpha) * logs.max() + rest / (1 - alpha))


def _read_bins(bins: Any) -> int | FloatArray | None:
    if bins is None or not np.iterable(bins) or isinstance(bins, str | Integral):
        return None if bins is None else whole_number("bins", bins, at_least=2)
    if isinstance(bins, Mapping):
        raise InputError(
            "bins must be a count or a list of edges, which holds for all columns. To cut each "
            "column in its own way, use pd.cut first."
        )
    edges = pd.to_numeric(as_series(bins, "bins"), errors="coerce").to_numpy(np.float64)
    if edges.size < 3 or not (edges[:-1] < edges[1:]).all():
        raise InputError(
            f"bins must be a count, or three edges or more in increasing order; got {bins!r}."
        )
    return edges


def _levels(column: pd.Series, where: str, bins: int | FloatArray | None) -> IntArray:
    """Return a number for each entry, which those of one level share."""
    if (missing := is_missing(column)).any():
        raise InputError(
            f"{where} has a missing value at row {row_label(column, int(missing.argmax()))}. Drop "
            "that row, or fill the gaps with a level of their own."
        )
    if not len(column) or pd.api.types.infer_dtype(column) not in _NUMBERS:
        try:
            levels = pd.factorize(column)[0]
        except TypeError as error:
            raise InputError(f"{where} must hold numbers or labels: {error}.") from error
        way_out = "Drop it"
    else:
        values, levels = distinct_values(read_vector(column, where))
        if bins is not None and not (isinstance(bins, int) and values.size <= bins):
            return _binned(values, bins, where)[levels]
        way_out = "Cut it into intervals with bins=" if bins is None else "Lower bins"
    count = levels.max(initial=0) + 1
    if count > max(_FEW_LEVELS, len(column) / 2) and column.dtype != "category":
        raise InputError(
            f"{where} has {count:,} distinct values in {len(column):,} rows, so it would tell "
            f'nearly all about a row by itself. {way_out}, or give it the dtype "category" if each '
            "value is a level."
        )
    return np.asarray(levels, dtype=np.int64)


def _binned(values: FloatArray, bins: int | FloatArray, where: str) -> IntArray:
    """Return the interval of each of some increasing values. One on an edge is in the lower."""
    if isinstance(bins, int):
        steps = np.linspace(0, 1, bins + 1)
        bins = (1 - steps) * values[0] + steps * values[-1]
    values = snapped(values, bins[np.isfinite(bins)])
    if values[0] < bins[0] or values[-1] > bins[-1]:
        raise InputError(
            f"{where} runs from {values[0]:g} to {values[-1]:g}, but bins only from {bins[0]:g} to "
            f"{bins[-1]:g}. Widen the outer edges."
        )
    return np.searchsorted(bins[1:-1], values)
