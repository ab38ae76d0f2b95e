"""Least-squares ranking and sorting, as problems.

Both seek global scores that respect the given order, and the measure whose integrals are nearest
to them. See Meyer and Roubens (2005), "Choice, ranking and sorting in fuzzy multiple criteria
decision aid", in Multiple Criteria Decision Analysis: State of the Art Surveys, chapter 12.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._inputs.alternatives import as_alternatives
from fuzzymeasure._inputs.arguments import positive_number
from fuzzymeasure._inputs.criteria import suggestion
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.rounding import distinct_values
from fuzzymeasure._inputs.tables import (
    Table,
    as_frame,
    as_series,
    match_rows,
    read_rows,
    read_table,
    read_vector,
    refuse_missing,
)
from fuzzymeasure._pickling import saved_as
from fuzzymeasure._problem.arguments import Constraints, atoms_of, read_constraints
from fuzzymeasure._terms.callbacks import CustomTerm, MeasureExpression
from fuzzymeasure._terms.quantities import Unknown
from fuzzymeasure._terms.term import Constraint, Term
from fuzzymeasure._types import Data, Expression, IntArray, Name

MAX_GLOBAL_SCORES = 300
_HEADERS = ["better", "worse"]

Parts = tuple[Term, dict[Any, Constraint]]


def least_squares_ranking(
    alternatives: Data, pairs: Iterable[tuple[Hashable, Hashable]], margin: float, more: Constraints
) -> Parts:
    """Return the objective and the constraints of `Problem.from_ranking`."""
    frame, margin = as_alternatives(alternatives), positive_number("margin", margin)
    stated = _read_pairs(pairs, frame.index)
    names = list(dict.fromkeys(name for pair in stated for name in pair))
    _require_few(len(names), "pairs names", "alternatives", "PairwiseRisk")
    order = {f"{a} > {b}": Unknown(str(a)) >= Unknown(str(b)) + margin for a, b in stated}
    if len(set(map(str, names))) < len(names) or len(order) < len(stated):
        raise InputError("Two of the names in alternatives read the same as text; rename them.")
    table = read_table(frame.iloc[frame.index.get_indexer(names)], "alternatives")
    misses = _MeanSquare(table, order, list(map(str, names)))
    return misses, _joined(order, more)


def least_squares_sorting(X: Data, classes: Data, margin: float, more: Constraints) -> Parts:
    """Return the objective and the constraints of `Problem.from_sorting`."""
    X, classes = computed_together(X, classes, names=("X", "classes"))
    table, margin = read_rows(X, "X"), positive_number("margin", margin)
    labels, ranks = _read_classes(match_rows(classes, X, "classes"), len(table.values))
    _require_few(len(labels), "classes holds", "classes", "EmpiricalRisk")
    names = [f"{lower} | {upper}" for lower, upper in pairwise(labels)]
    limits = [Unknown(name) for name in names]
    order = {
        f"room for class {label}": above >= below + margin
        for label, (below, above) in zip(labels[1:], pairwise(limits), strict=False)
    }
    misses = _MeanSquare(table, order, names, ranks, margin)
    # With two classes, no constraint brings the one limit into the problem.
    return misses if order else misses + 0 * limits[0], _joined(order, more)


def with_order(objective: Any, constraints: dict[Any, Constraint]) -> dict[Any, Constraint]:
    """Return the constraints, with the order of a ranking or sorting if they hold none of it.

    Without its order, every measure would fit such an objective perfectly.
    """
    for atom in atoms_of(objective):
        order = atom._order if isinstance(atom, _MeanSquare) else {}
        held = {id(constraint) for constraint in constraints.values()}
        if not any(label in constraints or id(own) in held for label, own in order.items()):
            constraints = {**order, **constraints}
    return constraints


@saved_as("_MeanSquare")
class _MeanSquare(CustomTerm):
    """The mean squared distance from each row's integral to its global score, or to its class.

    The `unknowns` are the global scores or, with each row's class in `ranks`, the class limits.
    """

    def __init__(
        self,
        table: Table,
        order: Mapping[Any, Constraint],
        unknowns: Sequence[str],
        ranks: IntArray | None = None,
        margin: float = 0.0,
    ) -> None:
        super().__init__(partial(_mean_square, table, unknowns, ranks, margin))
        self._table, self._order = table, order
        self._targets = {"unknowns": unknowns, "ranks": ranks, "margin": margin}

    def _saved(self) -> dict[str, Any]:
        return {"rows": self._table.saved(), "order": self._order, **self._targets}

    def _restore(self, rows: dict[str, Any], **arguments: Any) -> None:
        table = Table(argument="alternatives" if arguments["ranks"] is None else "X", **rows)
        _MeanSquare.__init__(self, table, **arguments)

    def __repr__(self) -> str:
        kind = "ranking" if self._targets["ranks"] is None else "sorting"
        return f"<the {kind} error of {len(self._table.values)} alternatives>"

    def _criteria(self) -> tuple[Name, ...]:
        return self._table.names


def _mean_square(
    table: Table, names: Sequence[str], ranks: IntArray | None, margin: float, mu: MeasureExpression
) -> Expression:
    integrals = mu.choquet(table.aligned(mu.criteria))
    unknowns = cp.hstack([mu.unknown(name) for name in names])
    if ranks is None:
        return cp.sum_squares(integrals - unknowns) / len(table.values)
    above, below = np.flatnonzero(ranks > 0), np.flatnonzero(ranks < len(names))
    leads = [
        integrals[above] - unknowns[ranks[above] - 1],
        unknowns[ranks[below]] - integrals[below],
    ]
    return cp.sum_squares(cp.pos(margin / 2 - cp.hstack(leads))) / len(table.values)


def _joined(order: Mapping[Any, Constraint], constraints: Constraints) -> dict[Any, Constraint]:
    further = read_constraints(constraints)
    if taken := [label for label in order if label in further]:
        raise InputError(
            f"constraints has the label {taken[0]!r}, which the order itself needs; rename it."
        )
    return {**order, **further}


def _read_pairs(pairs: Any, known: pd.Index) -> list[tuple[Hashable, Hashable]]:
    wanted = "pairs must list (better, worse) names, such as [('a', 'b'), ('b', 'c')]"
    if hasattr(pairs, "columns"):
        table = as_frame(pairs, "pairs")
        table = table[_HEADERS] if set(_HEADERS) <= set(table.columns) else table
        pairs = table.itertuples(index=False, name=None)
    if isinstance(pairs, str | Mapping) or not isinstance(pairs, Iterable):
        raise InputError(f"{wanted}; got {pairs!r}.")
    found, names = [], known.tolist()
    for pair in pairs:
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise InputError(
                f"{wanted}, but holds {pair!r}. For a ranking, give itertools.pairwise(ranking)."
            )
        for name in pair:
            if not isinstance(name, Hashable) or name not in known:
                raise InputError(
                    f"pairs holds {name!r}, which is no alternative.{suggestion(name, known)}"
                )
        better, worse = (names[known.get_loc(name)] for name in pair)
        if better == worse:
            raise InputError(f"pairs prefers {better!r} to itself; drop that pair.")
        found.append((better, worse))
    if not found:
        raise InputError(f"{wanted}, but is empty.")
    return list(dict.fromkeys(found))


def _read_classes(classes: Data, count: int) -> tuple[list[str], IntArray]:
    """Return the classes that occur as text, from the worst, and each row's place among them."""
    series = as_series(classes, "classes", count)
    refuse_missing(series, "classes", "Drop that row.")
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        codes, ranks = np.unique(series.cat.codes, return_inverse=True)
        labels = [str(label) for label in series.dtype.categories[codes]]
    elif any(isinstance(label, str) for label in series.unique()):
        raise InputError(
            "classes holds text, which has no order. Give numbers, or "
            "pd.Categorical(classes, [worst, …, best], ordered=True)."
        )
    else:
        values, ranks = distinct_values(read_vector(series, "classes"))
        labels = [repr(value).removesuffix(".0") for value in values.tolist()]
    if len(labels) < 2:
        raise InputError(f"classes holds only one class ({labels[0]}); sorting needs two or more.")
    return labels, ranks.astype(np.int64)


def _require_few(count: int, subject: str, things: str, other_term: str) -> None:
    if count > MAX_GLOBAL_SCORES:
        raise SizeLimitError(
            f"{subject} {count:,} {things}, each of which takes an Unknown; the limit is "
            f"{MAX_GLOBAL_SCORES}. Use fewer, or minimise {other_term}."
        )
