"""A primal-dual interior-point method for problems with very many kinks or active constraints.

In value variables, the L1 penalty has a kink along an oblique direction for each coefficient. Among
many chosen sets, about one monotonicity constraint binds for each. Gradient methods need
thousands of steps for those, and active sets a pivot for each. This method needs some twenty dense
factorisations, however many there are. The same holds for the kinks of a piecewise linear loss,
and for many members, whose factorisation is sparse.
"""

from collections.abc import Generator, Iterator
from itertools import islice

import numpy as np

from fuzzymeasure._check.tolerance import assured_gap
from fuzzymeasure._coordinates.space import Space
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import Smooth
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import Absolutes
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.built_in import BuiltIn
from fuzzymeasure._solvers.lagrangian.method import SmoothMethod
from fuzzymeasure._solvers.newton.arrowhead import owners_of
from fuzzymeasure._solvers.newton.central_path import MOST_ENTRIES, SAFETY, CentralPath
from fuzzymeasure._solvers.newton.piecewise import Piecewise, is_piecewise
from fuzzymeasure._solvers.newton.working_set import WorkingSetNewton

_MOST_FINISHING_STEPS = 40
"""More steps mean that the rows which were left out are needed to hold the measure."""
_MOST_VARIABLES = 7_000
_MANY_INTERACTING, _SPARSE_WORK = 350, 0.05
"""From these coefficients on, pivots are many. Constraints are sparse if their products take this
share of size³."""


class InteriorPoint(BuiltIn):
    name = "interior_point"
    takes = (Smooth, Absolutes)
    max_iterations, safety = 100, SAFETY

    def refusal(self, model: Model) -> str | None:
        space, is_alone = model.space, model.space.measure_count == 1 and owners_of(model) is None
        if not model.monotone:
            return "it takes monotone measures"
        if model.convex or any(f.losses.is_kinked and not is_piecewise(f) for f in model.fits):
            return "it takes no bound on a convex term, and kinks only in a piecewise linear loss"
        reason = super().refusal(model) or (WorkingSetNewton().refusal(model) if is_alone else None)
        if reason or space.has_projection:
            return reason
        compact = space.compact_monotonicity(MOST_ENTRIES)
        if compact is None and not is_alone:
            return "monotonicity has too many constraints for it to hold them all"
        size = model.blocks.size + (0 if compact is None else compact.shape[1] - space.size)
        if size > _MOST_VARIABLES and owners_of(model) is None:
            return f"it takes at most {_MOST_VARIABLES:,} variables, unless each row has one member"
        return None

    def smooth_method(self, model: Model, run: Run) -> SmoothMethod:
        return lambda smooth, start: CentralPath(smooth, start, run.tolerance).iterates()

    def _iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        pieces = Piecewise(model)
        return map(pieces.invert, super()._iterates(pieces.model, run))

    def finished(self, model: Model, run: Run, near: Point) -> Generator[Iterate, None, bool]:
        """Yield iterates on the rows that are near a kink at a point, and if need be on all.

        Tell whether the last is as good as this method aims at.
        """
        for pieces in (Piecewise(model, each) for each in (near, None)):
            iterates = CentralPath(pieces.model, near, run.tolerance).iterates()
            for iterate in map(pieces.invert, islice(iterates, _MOST_FINISHING_STEPS)):
                if not (iterate.feasible and iterate.gap < np.inf):
                    yield iterate._replace(feasible=False)  # its objective is not the true one
                    continue
                objective = model.objective(iterate.point)
                gap = iterate.gap + (crossed := objective - iterate.objective)
                yield iterate._replace(objective=objective, gap=gap)
                allowed = run.tolerance * abs(objective) + assured_gap(model, objective)
                if gap <= self.safety * allowed:
                    return True
                if crossed > allowed:
                    break
        return False


def has_sparse_monotonicity(space: Space) -> bool:
    """Tell whether a step costs little more than its factorisation, and pivots would be many."""
    if space.has_rays or space.size - space.count < _MANY_INTERACTING:
        return False
    if (rows := space.compact_monotonicity(MOST_ENTRIES)) is None:
        if space.listed_entries > space.entries_worth_listing:
            return False
        rows = space.all_gains
    products = np.square(np.diff(rows.indptr), dtype=np.float64).sum()
    return bool(products <= _SPARSE_WORK * space.size**3)


def generates_gains(space: Space) -> bool:
    """Tell whether it has no short form of monotonicity, and adds the violated gains as it goes."""
    is_short = space.has_rays or space.has_projection
    return not is_short and space.compact_monotonicity(MOST_ENTRIES) is None
