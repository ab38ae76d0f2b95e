"""What a solve returns."""

import html
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._coordinates.direct_sum import Copies
from fuzzymeasure._coordinates.family import coordinates_holding, of_columns
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names, suggestion
from fuzzymeasure._measures.distorted import restored
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.blocks import Blocks, Extra, Reference
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.units import Units
from fuzzymeasure._pickling import Picklable, restore
from fuzzymeasure._problem.binding import blaming, objective_parts
from fuzzymeasure._problem.layout import laid_out
from fuzzymeasure._problem.values import Values
from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._terms.term import Atom, Operand, Term
from fuzzymeasure._types import Expression, FloatArray


@dataclass(frozen=True)
class Report(Picklable):
    """How a solve went.

    Attributes:
        solver: the name of the solver whose answer this is. Ours and CVXPY's are in lower case.
        status: "optimal" if the gap, or else the optimality conditions, were checked to be within
            the tolerance; otherwise "inaccurate" or "time_limit", in a path "failed", and from
            `solve_family` "local".
        seconds: wall-clock time, with building and checking.
        iterations: as the solver counts them.
        gap: an upper bound on the distance to the optimal objective, or NaN if none is known.
        violation: by how much the solver's answer missed the worst constraint, before repair.
    """

    solver: str
    status: str
    seconds: float
    iterations: int
    gap: float
    violation: float
    _history = np.empty((0, 2))

    @property
    def history(self) -> pd.DataFrame:
        """How the objective fell: a frame with the columns `seconds` and `objective`.

        Each row has the time since the solve began, and the least objective of a feasible iterate
        by then. The last row is the checked answer. CVXPY's solvers show no iterates, so they have
        only that row. The report of a model that was read from JSON has no rows.
        """
        return pd.DataFrame(self._history, columns=["seconds", "objective"], copy=True)

    def _with_history(self, iterates: Sequence[tuple[float, float]], objective: float) -> "Report":
        """Return this report, with the (seconds, objective) of the iterates before its answer."""
        seconds, objectives = np.array([*iterates, (self.seconds, objective)]).T
        # An iterate can lie below the answer, by what the tolerance on constraints allows.
        least = np.minimum.accumulate(objectives).clip(objective)
        return restore(Report, self._saved() | {"history": np.column_stack([seconds, least])})

    def _saved(self) -> dict[str, Any]:
        return super()._saved() | {"history": self._history}

    def _restore(self, history: FloatArray, **figures: Any) -> None:
        super()._restore(**figures)
        # It is no field, so that reports still compare, print and convert as six plain values.
        object.__setattr__(self, "_history", history)


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Picklable):
    """The checked answer to a `Problem`. The score of a row is scale·(C(x) − threshold).

    `solution[variable]` is a `MeasureVariable`'s measure, or a `LinearVariable`'s series. With
    members, it is a mapping to measures, with None where the scale is 0, or a frame. One member,
    their mean, or a variable's name may stand in the brackets too.

    Attributes:
        threshold: β, or None if the problem has none. It is NaN at a scale of 0.
        objective: the objective, recomputed from the solution.
        report: how the solve went.
    """

    _measure: SetFunction | None
    """None, like the scale, unless the problem has one measure."""
    _scale: float | None
    threshold: float | None
    objective: float
    report: Report
    _intercepts: FloatArray
    """−γ·β for each threshold. At a scale of 0 these are the best constant scores."""
    _duals: dict[Hashable, float]
    _unknowns: dict[Hashable, float]
    """By name, which is None for `Margin()`."""
    _variables: tuple[tuple[Expression, Any], ...]
    """The CVXPY variables that callbacks bring, each with its value."""
    _separable: bool = False
    _separated_share: float = 0.0
    _declared: dict[Any, Values] = field(default_factory=dict)
    _parameters: dict[str, FloatArray] = field(default_factory=dict)
    """Of a measure from `solve_family`, as it is saved."""

    __iter__ = None  # or `__getitem__` would make it pass for a sequence

    @property
    def measure(self) -> SetFunction:
        """The problem's one measure: a `FuzzyMeasure`, or a `SetFunction` without monotonicity.

        Where a path of the short form identifies none, it is the set function 0.
        """
        if self._measure is None:
            raise self._not_one("measure", "solution[variable]")
        return self._measure if self._scale or not self._measures else self[self._measures[0]]

    @property
    def scale(self) -> float:
        """γ of the problem's one measure."""
        if self._scale is None:
            raise self._not_one("scale", "solution.evaluate(variable.scale)")
        return self._scale

    @property
    def duals(self) -> dict[Hashable, float]:
        """By label: how fast the objective would fall if that constraint were loosened.

        It is never negative. A label of several inequalities loosens them all at once. It is NaN
        for a constraint that is built into the variables: `Symmetric` above 300 coefficients,
        `NoInteraction` above 1,100, and `NonnegativeMobius` beyond pairs above 2,000.
        """
        return dict(self._duals)

    @property
    def parameters(self) -> dict[str, Any]:
        """From `solve_family`: "densities" and "lambda_", or "weights" and "owa_weights"."""
        return restored(self._parameters).shown(self.measure.criteria) if self._parameters else {}

    def __getitem__(self, variable: Any) -> Any:
        if isinstance(variable, str):
            if len(named := [each for each in self._declared if each.name == variable]) != 1:
                names = [each.name for each in self._declared if each.name]
                raise InputError(
                    f"{len(named)} of the problem's variables have the name {variable!r}."
                    f"{'' if named else suggestion(variable, names)} Give the variable itself."
                )
            (variable,) = named
        weights = [w for w, _ in variable._combination] if isinstance(variable, Operand) else []
        if weights != [1]:
            raise InputError(
                f"A solution takes a variable, one of its members or their mean; got {variable!r}. "
                "For a term or for scores, use solution.evaluate."
            )
        ((_, reference),) = variable._combination
        return self._declared[self._point.blocks.variable(reference.variable)].shown(reference)

    def evaluate(self, term: Term | Scores) -> Any:
        """Return the value of any quantity or term at this solution, or scores as an array.

        At a scale of 0, a risk is that of the best constant score, and a term on the normalised
        measure is NaN.
        """
        point, blocks = self._point, self._point.blocks
        if isinstance(term, Scores):
            placed = term._data(()).placed(blocks)
            return placed.map.apply(point.vector) + placed.shift
        if not isinstance(term, Term):
            raise InputError(
                f"term must be a quantity or a term, such as Orness(), or scores; got {term!r}."
            )
        atoms = list(term._summands())
        if self.report.status == "failed" or any(self._is_undefined(atom) for _, atom in atoms):
            return math.nan
        known = {id(variable): value for variable, value in self._variables}
        summands, callbacks = objective_parts(atoms, blocks, {}, free_scale=False, fixed=known)
        total = sum(w * part.value(point) for w, part, _ in summands if part is not callbacks)
        return float(total + (callbacks.extreme_value(point) if callbacks else 0.0))

    @property
    def _is_constant(self) -> bool:
        """Whether it is of the short form, and its scale is 0."""
        return self._scale == 0 and not self._measures

    @cached_property
    def _measures(self) -> list[Any]:
        return [variable for variable in self._declared if variable._is_measure]

    @cached_property
    def _point(self) -> Point:
        """With each γ as the unit of its measure, the vector holds μ itself, also where γ is 0."""
        measures = {v: own for v, own in self._declared.items() if v._is_measure}
        linear = {v: own for v, own in self._declared.items() if not v._is_measure}
        if measures:
            copies = {
                v: Copies(own.coordinates(v), len(own.vectors)) for v, own in measures.items()
            }
            vector = _joined(own.vectors for own in measures.values())
        else:
            plain = of_columns((0,)), np.ones(1)
            held, vector = plain if self._measure is None else coordinates_holding(self._measure)
            copies = {None: Copies(held, 1)}
        blocks = replace(
            laid_out(copies, list(linear)),
            offset_count=self._intercepts.size,
            extras=tuple(Extra(name) for name in self._unknowns),
            units=Units(self._scales_of(measures)),
        )
        coefficients = _joined(own.vectors for own in linear.values())
        others = -self._intercepts, list(self._unknowns.values()), coefficients
        return Point(blocks, blocks.join(vector, *others), 1.0)

    def _scales_of(self, variables: Iterable[Any]) -> Any:
        """Return the one scale, or else those of the measures among these variables."""
        if self._scale is not None:
            return self._scale
        each = [self._declared[variable].scales for variable in variables if variable._is_measure]
        return _joined(each) if each else 1.0

    def _is_undefined(self, atom: Atom) -> bool:
        """Tell whether it speaks of a normalised measure whose scale is 0."""
        blocks, references = self._point.blocks, atom._references()
        each = (Reference(blocks.variable(variable), member) for variable, member in references)
        with blaming(f"In {atom!r}"):
            undefined = any(not blocks.unit(reference).all() for reference in each)
        return atom._needs_fixed_scale and (undefined or (self._scale == 0 and not references))

    def _point_in(self, blocks: Blocks, measure: FloatArray) -> Point:
        """Return it in a model of its variables, given its normalised measures there."""
        coefficients = _joined(
            self._declared[v].vectors if v in self._declared else np.zeros(place.size)
            for v, place in blocks.places.items()
            if not v._is_measure
        )
        plain = replace(blocks, units=Units())
        unknowns = [self._unknowns.get(extra.name, 0.0) for extra in blocks.extras]
        offsets = -self._intercepts if self._intercepts.size == blocks.offset_count else 0.0
        others = Point(plain, plain.join(0, offsets, unknowns, coefficients), 0.0)
        return others.with_measures(measure, self._scales_of(blocks.places)).in_units(blocks.units)

    def _not_one(self, wanted: str, way_out: str) -> InputError:
        return InputError(
            f"The problem has no single {wanted}, but the variables "
            f"{list_names(list(self._declared))}. Use {way_out}."
        )

    def _saved(self) -> dict[str, Any]:
        """Leave out what only decides the warnings of the solve itself."""
        fields = super()._saved() | {"declared": [(v, *own) for v, own in self._declared.items()]}
        return {key: fields[key] for key in fields if key not in ("separable", "separated_share")}

    def _restore(self, declared: Sequence[Any] = (), **fields: Any) -> None:
        super()._restore(declared={variable: Values(*own) for variable, *own in declared}, **fields)

    def _without_measure(self) -> "Solution":
        """Return it with γ·μ = 0 in place of the arbitrary measure that a scale of 0 leaves."""
        if self._measure is None:
            return self
        nothing = SetFunction.from_mobius({}, criteria=self._measure.criteria)
        # At γ = 0 every constraint on γ·μ is tight, so a multiplier other than 0 is arbitrary.
        duals = {label: math.nan if rate else 0.0 for label, rate in self._duals.items()}
        return replace(self, _measure=nothing, _duals=duals)

    def _failed(self) -> "Solution":
        """Return what stands for a solve of the same variables that gave no answer."""
        return replace(
            self._without_measure(),
            _scale=self._scale if self._scale is None else math.nan,
            threshold=None if self.threshold is None else math.nan,
            objective=math.nan,
            _intercepts=math.nan * self._intercepts,
            report=Report(self.report.solver, "failed", math.nan, 0, math.nan, math.nan),
            _duals=dict.fromkeys(self._duals, math.nan),
            _declared={
                v: own._replace(vectors=math.nan * own.vectors) for v, own in self._declared.items()
            },
        )

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value}" for name, value in self._figures().items())
        return f"Solution({figures}{f', measure={self._measure!r}' if self._shows_measure else ''})"

    def _repr_html_(self) -> str:
        duals = {f"dual of {label}": f"{rate:.4g}" for label, rate in self._duals.items()}
        rows = "".join(
            f"<tr><th>{html.escape(name)}</th><td>{html.escape(value)}</td></tr>"
            for name, value in (self._figures() | duals).items()
        )
        # The classes stop a notebook from typesetting what stands between dollar signs.
        table = f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'
        measure = self.measure._repr_html_() if self._shows_measure else ""
        return f"<div><strong>Solution</strong>{table}{measure}</div>"

    @property
    def _shows_measure(self) -> bool:
        return self._measure is not None and (bool(self._scale) or not self._measures)

    def _figures(self) -> dict[str, str]:
        figures = {
            "status": self.report.status,
            "solver": self.report.solver,
            "objective": f"{self.objective:.6g}",
        }
        figures |= {} if self._scale is None else {"scale": f"{self._scale:.4g}"}
        figures |= {} if self.threshold is None else {"threshold": f"{self.threshold:.4g}"}
        names = ", ".join(map(str, self._declared))
        return figures | ({"variables": f"[{names}]"} if names else {})


def _joined(arrays: Iterable[Any]) -> FloatArray:
    return np.concatenate([[], *arrays], axis=None)
