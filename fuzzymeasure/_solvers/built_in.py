"""What the built-in methods share: where they start, and the augmented Lagrangian around them."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fuzzymeasure._check.offsets import point_at
from fuzzymeasure._errors import SolverError
from fuzzymeasure._model.closed_forms import on_rows
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.losses import Squared
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import Explicit, Part, Smooth, Summand, of_kind
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import GroupLasso, Lasso
from fuzzymeasure._solvers.base import Iterate, Method, Run
from fuzzymeasure._solvers.lagrangian.method import Schedule, SmoothMethod, lagrangian_iterates

_WARM_VIOLATION, _WARM_GAIN = 1e-9, -1e-12
"""A warm start counts as feasible within these, which is what an earlier solve leaves."""


class BuiltIn(Method):
    """A method for smooth parts and the L1 penalty, to which all else is reduced."""

    takes: tuple[type[Part], ...] = (Smooth, Lasso)
    steps_if_smooth = 100
    """A loss that looked smooth is taken for a kinked one if it needs more steps."""

    @abstractmethod
    def smooth_method(self, model: Model, run: Run) -> SmoothMethod:
        """Return the method for this model, and for the smooth ones that stand in for it."""

    def schedule(self, model: Model) -> Schedule:
        return Schedule(inner_steps=30, rho_growth=10.0)

    def iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        for count, iterate in enumerate(self._iterates(model, run)):
            yield iterate if count else iterate._replace(steps=0)  # the start is no step

    def _iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        """Smooth the losses with kinks, and those that may have some once steps run out."""
        start, method = start_of(model, run), self.smooth_method(model, run)
        fits = [fit for fit in model.fits if isinstance(fit, LocalFit)]
        unsure = [fit for fit in fits if fit.losses.may_be_kinked]
        if any(fit.value(start) == np.inf for fit in unsure):
            start = self._start_in_domain(model, run)
        kinked, schedule = [fit for fit in fits if fit.losses.is_kinked], self.schedule(model)
        groups = [p for p in model.parts if isinstance(p, GroupLasso) and GroupLasso in self.takes]
        if not kinked:
            iterates = lagrangian_iterates(model, start, groups, method, schedule, run.tolerance)
            for iterate in islice(iterates, self.steps_if_smooth if unsure else None):
                start = iterate.point
                yield iterate
        if smoothed := list(dict.fromkeys(kinked + unsure)):
            yield from lagrangian_iterates(
                model, start, [*smoothed, *groups], method, schedule, run.tolerance
            )

    def _start_in_domain(self, model: Model, run: Run) -> Point:
        """Return the least-squares fit to the rows' best scores, where a loss is likely finite."""
        fits: list[Summand[LocalFit]] = of_kind(model.all_summands, LocalFit)
        squares = (
            Summand(
                f.losses.unit**-2, replace(f, losses=on_rows(Squared(), f.losses.origins)), name
            )
            for _, f, name in fits
        )
        callbacks = (each for each in model.summands if not isinstance(each.part, Explicit))
        plain = replace(model, summands=(*squares, *callbacks), convex={})
        *_, last = islice(self._iterates(plain, run), self.schedule(model).inner_steps)
        if any(fit.value(last.point) == np.inf for _, fit, _ in fits):
            raise SolverError(
                f"The loss in {fits[0].name} is infinite at every measure that was tried. Give a "
                "warm_start at which it is finite, or give the loss a method `expression`. If it "
                "only overflows, rewrite it, as with np.logaddexp."
            )
        return last.point


def ties_scales(model: Model) -> bool:
    """Tell whether a statement is on a scale or a mean, and so need not hold at other scales."""
    return model.limits_scales or bool((model.linear.per >= model.space.measure_count).any())


def start_of(model: Model, run: Run, free_scale: float = 0.0) -> Point:
    """Return a feasible point: the warm start if it is one, and better than the cold one."""
    scale, warm = run.feasible.scales if ties_scales(model) else free_scale, run.warm_start
    cold = point_at(model, run.feasible.normalized, scale, run.feasible.unknowns)
    if warm is None or model.linear_violation(warm) > _WARM_VIOLATION:
        return cold
    if model.monotone and model.space.smallest_gains(warm.normalized).min() < _WARM_GAIN:
        return cold
    # Where the cold start may miss a constraint, its objective says nothing.
    unsure = model.convex or model.callbacks
    return warm if unsure or model.objective(warm) < model.objective(cold) else cold
