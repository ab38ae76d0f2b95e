"""The Choquet integral of scores that are CVXPY expressions."""

import sys
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.tables import match_columns, read_table
from fuzzymeasure._measures.derivative_signs import find_violation
from fuzzymeasure._measures.formulations import Program, formulations
from fuzzymeasure._measures.storage import NEGLIGIBLE_SHARE, Storage
from fuzzymeasure._types import Data, Expression, FloatArray, Name

_NOT_DCP = (
    "The scores must be affine in the variables. Under a monotone measure they may also be "
    "concave, for a concave integral or a hypograph, or convex, for a convex integral."
)


def holds_expression(x: Data) -> bool:
    """Tell, without importing CVXPY, whether x is an expression or has one among its entries."""
    x = list(x.values()) if isinstance(x, Mapping) else x
    kind = getattr(sys.modules.get("cvxpy"), "Expression", ())
    return any(isinstance(e, kind) for e in (x if isinstance(x, list | tuple | pd.Series) else [x]))


def choquet(v: Storage, criteria: tuple[Name, ...], X: Data) -> Expression:
    """Return the integral as an expression that is concave or convex by CVXPY's rules."""
    x, shape = _read_scores(X, "X", criteria)
    signed = {1: formulations(v, x.shape[0]), -1: formulations(-v, x.shape[0])}
    usable = [(form, sign) for sign, forms in signed.items() for form in forms if not form.binaries]
    for form, sign in sorted(usable, key=lambda each: each[0].size):
        if form.is_lifted:
            values, known = [], {each.id for each in x.variables()}
            for copy, link in (_copy_of(x[[row]], v, sign) for row in range(x.shape[0])):
                total, constraints = form.build(copy, None)
                best = cp.Problem(cp.Maximize(cp.sum(total)), [link, *constraints])
                own = [each for each in best.variables() if each.id not in known]
                values.append(cp.transforms.partial_optimize.partial_optimize(best, own))
        else:
            values = [form.build(x, None)[0]]
        if (value := cp.hstack(values)).is_dcp():
            return cp.reshape(sign * value + v.value(()), shape, order="C")
    raise InputError(
        _NOT_DCP
        if usable
        else "The integral of an expression needs a supermodular measure, to be concave, or a "
        "submodular one, to be convex; on many criteria or rows, also Möbius "
        "coefficients of one sign. Maximise any other with "
        "`value, constraints = measure.hypograph(x, bounds=(low, high))`."
    )


def hypograph(v: Storage, criteria: tuple[Name, ...], scores: Data, bounds: Data) -> Program:
    """Return a variable, and the constraints that hold it at or below the integral."""
    x, shape = _read_scores(scores, "x", criteria)
    form = min(formulations(v, x.shape[0]), key=lambda each: (each.binaries, each.size))
    ends = None if bounds is None and not form.binaries else _read_bounds(bounds, criteria)
    (copy, link), value = _copy_of(x, v, 1), cp.Variable(shape)
    total, constraints = form.build(copy, ends)
    if ends is not None:
        low, high = (np.broadcast_to(end, x.shape) for end in ends)
        constraints += [copy >= low, copy <= high]
    return value, [link, *constraints, value <= cp.reshape(total, shape, order="C") + v.value(())]


def _copy_of(x: Expression, v: Storage, sign: int) -> tuple[Expression, Expression]:
    """Return a variable that stands for x, and its link. If v is monotone, one side is enough."""
    copy = cp.Variable(x.shape)
    if x.is_affine():
        return copy, copy == x
    if not (sign * x).is_concave() or find_violation(v, 1, NEGLIGIBLE_SHARE * v.magnitude()):
        raise InputError(_NOT_DCP)
    return copy, sign * copy <= sign * x


def _read_scores(x: Data, name: str, criteria: tuple[Name, ...]) -> tuple[Expression, tuple]:
    """Return a matrix with a column for each criterion, and the shape of its integral."""
    if not holds_expression(x):
        raise InputError(f"{name} must be a CVXPY expression. For numbers, call choquet.")
    if not isinstance(x, cp.Expression):
        is_named = isinstance(x, Mapping | pd.Series)
        keys, entries = zip(*(x.items() if is_named else enumerate(x)), strict=True)
        scalars = [entries[i] for i in match_columns(keys, criteria, name, is_named)]
        for criterion, entry in zip(criteria, scalars, strict=True):
            if not (isinstance(entry, cp.Expression) and entry.size == 1):
                finite_number(f"Unless it is a scalar expression, {name}'s {criterion!r}", entry)
        x = cp.hstack(scalars)
    if x.ndim > 2 or (x.shape or (1,))[-1] != len(criteria):
        raise InputError(
            f"{name} has the shape {x.shape}, but needs an entry or a column for each of the "
            f"{len(criteria)} criteria."
        )
    return cp.reshape(x, (-1, len(criteria)), order="C"), x.shape[:-1]


def _read_bounds(bounds: Data, criteria: tuple[Name, ...]) -> FloatArray:
    pair = bounds.tolist() if isinstance(bounds, np.ndarray) else bounds
    if isinstance(pair, tuple | list) and len(pair) == 2:
        rows = (end if np.iterable(end) else np.full(len(criteria), end) for end in pair)
        ends = np.vstack([read_table(row, "bounds", criteria).values for row in rows])
        if len(ends) == 2 and (ends[0] <= ends[1]).all():
            return ends
    raise InputError(
        "bounds must be (low, high), with low ≤ high and every feasible score between them, such "
        f"as bounds=(0, 1) for utilities; got {bounds!r}. Each is a number, or has one for each "
        "criterion. Only a supermodular measure can do without."
    )
