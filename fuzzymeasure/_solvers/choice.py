"""Solvers by name or as objects, and the choice that solver="auto" makes."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any

from fuzzymeasure._errors import InputError, NotInstalledError, UnsupportedError
from fuzzymeasure._inputs.criteria import list_names, suggestion
from fuzzymeasure._model.fit import without_expression
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.polynomials import Quadratic
from fuzzymeasure._solvers.base import Method, Run
from fuzzymeasure._solvers.cvxpy.method import CvxpyMethod, installed_solvers
from fuzzymeasure._solvers.first_order.projected_gradient import ProjectedGradient
from fuzzymeasure._solvers.heuristic import HeuristicLeastSquares
from fuzzymeasure._solvers.newton.arrowhead import owners_of
from fuzzymeasure._solvers.newton.interior import (
    InteriorPoint,
    generates_gains,
    has_sparse_monotonicity,
)
from fuzzymeasure._solvers.newton.proximal import ProximalNewton
from fuzzymeasure._solvers.newton.rays import RayNewton
from fuzzymeasure._solvers.newton.working_set import WorkingSetNewton
from fuzzymeasure._solvers.own import OwnMethod, Solver

_RAYS, _INTERIOR, _GRADIENT = RayNewton(), InteriorPoint(), ProjectedGradient()
_WORKING_SET, _PROXIMAL, _CLARABEL = WorkingSetNewton(), ProximalNewton(), CvxpyMethod("clarabel")
_BUILT_IN = (_RAYS, _INTERIOR, _GRADIENT, _WORKING_SET, _PROXIMAL)
_SECOND_OPINIONS = (_WORKING_SET, _GRADIENT, _INTERIOR, _RAYS, _PROXIMAL)
_BY_NAME = {method.name: method for method in (*_BUILT_IN, OwnMethod(HeuristicLeastSquares()))}

_FEW_VALUES = 2**7
"""Up to this size of an unrestricted measure, pivots are cheap however many they are."""
_MANY_VALUES = 2**11
"""Past this size, gradient steps on kinks beat factorisations, if a ridge helps them."""
_MANY_COEFFICIENTS = 150
"""Below this size of a k-additive measure, pivots are cheap too."""
_ROWS_A_CUBE = 2.2e-5
"""With fewer rows than this times size³, so many constraints bind that pivots cost too much."""
_FEW_ROWS, _LITTLE_WORK = 3_000, 2e6
"""Smoothing kinks takes a hundred steps, which pays past these rows, or rows × (entries a row)²."""
_CROWDED = 0.3
"""With so many linear constraints for each coefficient, cheap monotonicity gains nothing."""
_FEW_VARIABLES = 200
"""Up to here, the pivots among several measures cost less than twenty factorisations."""
_NEWTON_STEPS = 8
"""About so often "proximal_newton" solves for the rows inside a callback."""
_MOST_FALLBACK_WORK = 2e9
"""About a minute of Clarabel. Past that, a warning serves better than a second attempt."""


def _is_small_conic(model: Model) -> bool:
    """Tell whether there are kinks on few rows, or no rows and no single exact Newton step."""
    if not model.fits:
        return not (model.parts and all(isinstance(part, Quadratic) for part in model.parts))
    return any(
        fit.row_count <= _FEW_ROWS and fit.entries**2 / fit.row_count <= _LITTLE_WORK
        for fit in model.fits
        if fit.losses.is_kinked and not fit.why_no_expression("")
    )


def _has_many_variables(model: Model) -> bool:
    """Tell whether several measures, or many members' coefficients, are too many for pivots."""
    several = model.space.measure_count > 1 or owners_of(model) is not None
    return several and model.blocks.size > _FEW_VARIABLES


def _has_kinks_to_follow(model: Model) -> bool:
    """Tell whether there are kinks, unless "rays" or gradient steps would smooth them sooner."""
    kinked = any(fit.losses.is_kinked for fit in model.fits)
    if model.space.has_projection and model.space.size > _MANY_VALUES and model.l2_weights.any():
        return kinked and not _suits_gradients(model)
    return kinked and (not model.space.has_rays or _is_small_conic(model))


def _suits_gradients(model: Model) -> bool:
    """Tell whether the measure is past the size at which factorisations are quicker."""
    if model.l1_weights.any():
        few_rows = sum(fit.row_count for fit in model.fits) < model.space.size
        most_factored = 2**11 if few_rows or len(model.linear) else 2**10
    elif not (model.fits and model.monotone):
        most_factored = 2**10
    elif len(model.linear):
        is_least_squares = model.has_constant_hessian and not model.l2_weights.any()
        most_factored = 2**9 if is_least_squares else 2**10
    else:
        most_factored = 2**8
    return model.space.size > most_factored and not (model.fits and _is_small_conic(model))


def _has_many_active(model: Model) -> bool:
    """Tell whether an active-set method would need many pivots."""
    size, rows = model.space.size, sum(fit.row_count for fit in model.fits)
    if not model.space.has_projection:
        if has_sparse_monotonicity(model.space):
            return True
        if size < _MANY_COEFFICIENTS or not generates_gains(model.space):
            return False
        if not rows:  # Clarabel would start afresh for each round of violated gains
            return _is_small_conic(model)
    elif model.l1_weights.any() or len(model.linear) > size:
        return rows > 0 and size > _FEW_VALUES
    # A ridge keeps the answer off the boundary as more rows would, and so does a projection's one
    # row for each value.
    is_projection = sum(fit.entries for fit in model.fits) == rows
    rows *= 2 if is_projection or model.l2_weights.any() else 1
    return 0 < rows < _ROWS_A_CUBE * size**3


def _has_light_callbacks(model: Model) -> bool:
    inside = model.callbacks.entries if model.callbacks else 0
    outside = sum(fit.entries for fit in model.fits)
    return inside <= max(outside / _NEWTON_STEPS, model.space.size**2)


_AUTO: tuple[tuple[Method, Callable[[Model], Any]], ...] = (
    (_INTERIOR, _has_many_variables),
    (
        _CLARABEL,
        lambda m: _has_many_variables(m) and any(p.members for p in m.blocks.places.values()),
    ),
    (_INTERIOR, _has_kinks_to_follow),
    (_GRADIENT, _suits_gradients),
    (_INTERIOR, _has_many_active),
    (_CLARABEL, _is_small_conic),
    (_RAYS, lambda m: len(m.linear) <= _CROWDED * m.space.size),
    (_WORKING_SET, lambda m: True),
    (_RAYS, lambda m: True),
    (_PROXIMAL, _has_light_callbacks),
    (_CLARABEL, lambda m: True),
)
""""auto" takes the first method that meets its condition and does not refuse the model."""


def automatic_methods(model: Model, run: Run) -> list[Method]:
    """Return the methods to try in turn: the likely fastest, and then one of the other kind."""
    is_able = cache(lambda method: method.refusal(model) is None)  # asking some takes a while
    suited = (method for method, suits in _AUTO if suits(model))
    if (first := next(filter(is_able, chain(suited, _BUILT_IN)), None)) is None:
        reasons = "; ".join(f"{method.name!r}: {method.refusal(model)}" for method in _BUILT_IN)
        why, way_out = without_expression(model.all_summands) or ("", "")
        raise UnsupportedError(
            f"None of our solvers takes this problem ({reasons}), and CVXPY's cannot, since "
            f"{why}. {way_out}"
        )
    if first is not _CLARABEL and is_able(_CLARABEL):
        size = model.space.size
        size //= max((place.number for place in model.blocks.pooled), default=1)  # it is sparse
        work = size**3 / 30 + size * sum(fit.entries for fit in model.fits)
        second: Method = _CLARABEL if work <= _MOST_FALLBACK_WORK else first
    else:
        second = next(filter(is_able, _SECOND_OPINIONS), first)
    following = first
    if first is _INTERIOR and (_has_kinks_to_follow(model) or generates_gains(model.space)):
        # Rounding, or statements that leave no interior, can keep it from a proof.
        following = next((m for m in suited if m is not first and is_able(m)), first)
    methods = dict.fromkeys([first, following, second])
    return [attempt for method in methods for attempt in method.attempts(model, run)]


def solver_names() -> list[str]:
    """Return the name of every solver that is there: ours, and then CVXPY's."""
    return [*_BY_NAME, *installed_solvers()]


def is_automatic(solver: object) -> bool:
    """Tell whether the choice of solver is left to us."""
    return isinstance(solver, str) and solver.lower() == "auto"


def read_solver(given: Any) -> Method:
    """Return the method of this name, or of this object, be it a `Solver` or one of CVXPY's."""
    if isinstance(given, Solver):
        return OwnMethod(given)
    if isinstance(given, type) or not (isinstance(given, str) or hasattr(given, "solve_via_data")):
        hint = f" Call it: {given.__name__}()." if isinstance(given, type) else ""
        raise InputError(
            'solver must be a name, such as "auto" or "clarabel", an instance of a subclass of '
            f"Solver, or one of CVXPY's solver objects; got {given!r}.{hint}"
        )
    if not isinstance(given, str) and not type(given).__module__.startswith("cvxpy."):
        return CvxpyMethod(given)
    # CVXPY takes its own solvers by name only.
    name = (given if isinstance(given, str) else given.name()).lower()
    if name in _BY_NAME:
        return _BY_NAME[name]
    if name not in installed_solvers():
        known = ["auto", *solver_names()]
        raise NotInstalledError(
            f"The solver {name!r} is not installed.{suggestion(name, known)} "
            f"Install it, or use one of {list_names(known)}."
        )
    return CvxpyMethod(name)
