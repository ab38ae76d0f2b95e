"""From a model to one checked answer: choose, iterate, check, and try again where that helps."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._clock import seconds_left
from fuzzymeasure._errors import NoFeasiblePointError, SizeLimitError, SolverError, UnboundedError
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._solvers.answer import Answer, check
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE, Method, Run, refused
from fuzzymeasure._solvers.choice import automatic_methods
from fuzzymeasure._solvers.driver import drive
from fuzzymeasure._solvers.reformulations import Loosening, rescaled


def minimise(
    model: Model, run: Run, chosen: Method | None = None, *, insist: bool = False
) -> Answer:
    """Return the answer of the chosen method, or else of those that "auto" takes.

    With `insist`, as with "auto", any unproven answer is a reason to loosen the statements.
    """
    answer = first_proven(model, run, chosen)
    if loosening := Loosening.of(answer, if_unproven=insist or chosen is None):
        with contextlib.suppress(SolverError):
            answer = loosening.invert(first_proven(loosening.apply(), run, chosen))
    return answer


def first_proven(model: Model, run: Run, chosen: Method | None = None, besides: str = "") -> Answer:
    """Try methods in turn, `besides` last. Return the first proven answer, or else the best."""
    if chosen is None:
        methods = sorted(automatic_methods(model, run), key=lambda method: method.name == besides)
    elif reason := chosen.refusal(model):
        raise refused(chosen.name, reason)
    else:
        methods = chosen.attempts(model, run)
        run = replace(run, reference=reference_solve(model, run, chosen.name))
    best: Answer | None = None
    failure: Exception = SolverError("No solver takes this problem.")
    steps_taken = 0
    while methods:
        method = methods[0]
        try:
            progress = drive(method, model, run, steps_taken)
            answer = check(model, method.name, progress, run)
        except (SolverError, SizeLimitError, UnboundedError) as error:
            failure = _true_cause(error, model, method.name)
            # Without data, our own methods are a second opinion, and no way past a size limit.
            too_large = isinstance(error, SizeLimitError) and not model.fits
            if best is None and (too_large or isinstance(failure, UnboundedError)):
                raise failure from error.__cause__
        else:
            best = answer if best is None else _better(best, answer)
            if best.checked.separable or best.timed_out:
                break
            run = replace(run, warm_start=best.checked.point)
            may_go_on = method.is_ours and progress.steps < method.step_limit(run.options)
            if may_go_on and (finer := rescaled(model, best.checked)):
                model, steps_taken = finer, progress.steps
                continue  # with the same method
        if best and best.checked.precise:
            break
        methods, steps_taken = methods[1:], 0
    if best is None or (isinstance(failure, UnboundedError) and not best.checked.optimal):
        raise failure
    return best


def reference_solve(model: Model, run: Run, besides: str) -> Callable[[Point], Checked | None]:
    """Return a function that solves the model as "auto" does, once, and remembers the answer."""
    found: list[Checked | None] = []

    def reference(start: Point) -> Checked | None:
        if not found and seconds_left() > 0:
            found.append(None)
            own = Run(run.feasible, min(run.tolerance, DEFAULT_TOLERANCE) / 10, warm_start=start)
            with contextlib.suppress(SolverError, SizeLimitError):
                found[0] = first_proven(model, own, besides=besides).checked
        return found[0] if found else None

    return reference


def _better(earlier: Answer, later: Answer) -> Answer:
    """Return the better of two answers, with the higher of their bounds."""
    if later.checked.precise or later.checked.separable:
        return later
    best, other = sorted((earlier, later), key=lambda answer: answer.checked.user_objective)
    checked = best.checked.with_bounds_of(other.checked)
    if other.checked.optimal and not checked.optimal:
        return other
    return replace(best, checked=checked, timed_out=later.timed_out)


def _true_cause(error: Exception, model: Model, solver: str) -> Exception:
    """A solver's verdict on the problem stands only where the problem allows it."""
    if isinstance(error, UnboundedError) and model.may_be_unbounded:
        return UnboundedError(
            "The objective can fall without end. Add a constraint that limits it. An Unknown may "
            "need low or high, and a Margin() must stand on the weaker side of a statement."
        )
    may_have_domain = model.callbacks is not None and isinstance(error, NoFeasiblePointError)
    if isinstance(error, UnboundedError | NoFeasiblePointError) and not may_have_domain:
        return SolverError(
            f"{solver} lost its way in rounding: the problem has an optimum, and it found none. "
            'Try another solver, or solver="auto".'
        )
    return error
