"""The solutions of one problem at many weights of a penalty."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._errors import InputError, SolverError, UnboundedError, warn
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import Summand
from fuzzymeasure._model.score_map import Curvature, ScoreMap
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.diagnostics import with_warnings
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._problem.solve import solve
from fuzzymeasure._terms.term import net_atoms
from fuzzymeasure._types import FloatArray

_STALE = 0.04
"""A Hessian serves until the rows' curvatures have changed by this share. It only steers."""
_MOST_STALE_STEPS = 4
"""More steps in one solve mean that a few rows, whose change that share hides, hold a direction."""
_MOST_KEPT = 500
"""With more variables, the Hessian on the rays in use is cheaper than the whole."""


def solve_path(
    described: Iterable[tuple[float, Description]], **settings: Any
) -> dict[float, Solution]:
    """Solve in the order given, each from the solution before."""
    solutions, errors = dict[float, Solution](), dict[float, Exception]()
    maps: dict[tuple[int, ...], dict[int, _KeptMap]] = {}
    for weight, description in described:
        # A term whose net weight is 0 is absent, which changes the others' places and units.
        atoms = tuple(id(atom) for _, atom in net_atoms(description.objective))
        reuse = partial(_with_kept_maps, maps.setdefault(atoms, {}))
        try:
            found = with_warnings(solve(description, **settings, reuse=reuse))
        except InputError:
            raise
        except (SolverError, UnboundedError) as error:
            errors[weight] = error
        else:
            solutions[weight] = found._without_measure() if found._is_constant else found
            settings |= {} if found._is_constant else {"warm_start": found}
    if constant := [f"{weight:g}" for weight, each in solutions.items() if each._is_constant]:
        warn(
            f"The best scale γ is 0 at the weights {', '.join(constant)}, so no measure is "
            "identified there. The penalty is too heavy, or the targets run against the criteria."
        )
    for weight, failure in errors.items():
        if not solutions:
            raise failure
        warn(f"The solve at the weight {weight:g} failed. {failure}")
        solutions[weight] = next(iter(solutions.values()))._failed()
    return solutions


class _KeptMap(ScoreMap):
    """Holds its matrix, and its last Gram matrix."""

    def __init__(self, given: ScoreMap) -> None:
        super().__init__(given.blocks, given.held().pieces)
        self._last: tuple[FloatArray, FloatArray] | None = None
        self.steps = 0

    def gram(self, curvature: Curvature, directions: Directions | None = None) -> FloatArray:
        weights, self.steps = curvature.diagonal, self.steps + 1
        allowed = _STALE * weights.sum() if self.steps <= _MOST_STALE_STEPS else 0.0
        if self._last is None or np.abs(weights - self._last[0]).sum() > allowed:
            self._last = weights, super().gram(curvature)
        gram, size = self._last[1], self.blocks.space.size
        if directions is None:
            return gram.copy()
        along = sparse.csr_array(directions.matrix).T  # each ray has three entries at most
        for _ in range(2):
            gram = np.vstack([along @ gram[:size], gram[size:]]).T
        return gram


def _with_kept_maps(maps: dict[int, _KeptMap], model: Model) -> Model:
    """Give the model's fits the maps of the first model, which `maps` collects by their place."""
    if model.blocks.size > _MOST_KEPT:
        return model
    summands = list(model.summands)
    for place, (weight, fit, name) in enumerate(summands):
        if isinstance(fit, LocalFit) and not fit.losses.is_kinked:
            maps[place] = maps.get(place) or _KeptMap(fit.map)
            maps[place].steps = 0
            summands[place] = Summand(weight, replace(fit, map=maps[place]), name)
    return replace(model, summands=tuple(summands))
