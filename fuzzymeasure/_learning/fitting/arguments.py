"""An estimator's arguments, checked before any work is done."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from fuzzymeasure._coordinates.limits import MAX_LISTED_CRITERIA, check_size
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, one_of, whole_number
from fuzzymeasure._inputs.criteria import read_interactions
from fuzzymeasure._learning.complexity import require_coverable
from fuzzymeasure._learning.fitting.constraints import Constraints, bounds_scores, structural
from fuzzymeasure._learning.fitting.response import Response
from fuzzymeasure._learning.scaling.scalings import read_scaling
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._projection.repair import METHODS, require_repairable
from fuzzymeasure._projection.target import require_at_most
from fuzzymeasure._solvers.base import read_limits
from fuzzymeasure._terms.penalties import GroupPenalty, MobiusPenalty
from fuzzymeasure._types import Name

NORMS: dict[Any, Any] = {"l1": 1, "l2": 2, "linf": "inf"}
"""By the names that `penalty` and `relaxation` give them."""
_DEFAULT_K = 2
"""The one `k_additive` that gives way to `interactions`."""


class AutoAlpha(NamedTuple):
    """A penalty weight against the summed loss, in the unit of `Response.penalty_unit`."""

    weight: float = 0.01


@dataclass(frozen=True, eq=False)
class Settings:
    """What to fit. The fields are the estimators' arguments, as they have been read."""

    response: Response
    scaling: Any
    directions: Any
    bounds: Any
    refits: int
    k_additive: Any
    """At most the number of criteria, or "auto". It is unused beside `interactions`."""
    interactions: Any
    """None, "auto", or the sets as tuples of names."""
    penalty: str | MobiusPenalty | GroupPenalty | None
    alpha: float | AutoAlpha
    interaction_cost: float
    constraints: Constraints
    relaxation: str | None
    solver: Any
    tolerance: float
    time_limit: float | None
    verbose: Any
    threshold_bounds: Any = None
    per_alternative: bool = False

    @property
    def family(self) -> dict[str, Any]:
        """The argument of `Problem` that says which sets may interact."""
        chosen = self.interactions is not None
        return {"interactions": self.interactions} if chosen else {"k_additive": self.k_additive}

    @property
    def options(self) -> dict[str, Any]:
        return solve_options(vars(self))

    @property
    def penalty_term(self) -> MobiusPenalty | GroupPenalty:
        if isinstance(self.penalty, MobiusPenalty | GroupPenalty):
            return self.penalty
        cost = self.interaction_cost
        weights = None if cost == 1 else lambda subset: cost if len(subset) > 1 else 1.0
        return MobiusPenalty(NORMS.get(self.penalty, 2), weights)

    @property
    def takes_interaction_cost(self) -> bool:
        return self.penalty in ("l1", "l2") and self.relaxation is None

    def mean_alpha(self, total_weight: float) -> float:
        """Return the penalty's weight against the mean loss."""
        if self.penalty is None:
            return 0.0
        return self.alpha.weight / total_weight if isinstance(self.alpha, AutoAlpha) else self.alpha


def read_settings(arguments: Mapping[str, Any], criteria: tuple[Name, ...]) -> Settings:
    """Check an estimator's arguments, of which "response" and "constraints" have been read."""
    given = Settings(**{f.name: arguments[f.name] for f in fields(Settings) if f.name in arguments})
    solve_options(arguments)
    penalty = _read_penalty(given.penalty, has_threshold="threshold_bounds" in arguments)
    settings = replace(
        given,
        **_read_family(given.k_additive, given.interactions, len(criteria)),
        refits=whole_number("refits", given.refits, at_least=0),
        penalty=penalty,
        alpha=_read_alpha(given.alpha, penalty),
        interaction_cost=finite_number("interaction_cost", given.interaction_cost, at_least=0),
        relaxation=one_of("relaxation", given.relaxation, (None, *NORMS, *METHODS)),
    )
    if given.k_additive != _DEFAULT_K:
        require_same_family(given.k_additive, settings.interactions)
    _check_combinations(settings)
    if "auto" not in (settings.k_additive, settings.interactions):
        _check_size(settings, criteria)
    if settings.relaxation is not None:
        _check_relaxation(settings, len(criteria))
    return settings


def solve_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Check and return the arguments that any estimator passes to each solve for a measure."""
    read_limits(arguments["tolerance"], arguments["time_limit"])
    return {name: arguments[name] for name in ("solver", "tolerance", "time_limit")}


def require_same_family(k_additive: Any, interactions: Any) -> None:
    """Refuse a k beside `interactions`, unless it is None or the size of their largest set."""
    if k_additive is None or interactions is None:
        return
    if isinstance(interactions, str) or k_additive != max([1, *map(len, interactions)]):
        raise InputError(
            f"k_additive={k_additive!r} and interactions both say which criteria interact. Leave "
            "one of them out."
        )


def _is_auto(argument: str, value: Any, allowed: str) -> bool:
    if isinstance(value, str) and value != "auto":
        raise InputError(f"{argument} must be {allowed}; got {value!r}.")
    return isinstance(value, str)


def _read_family(k: Any, interactions: Any, count: int) -> dict[str, Any]:
    if _is_auto("interactions", interactions, "None, 'auto' or a list of sets of criteria"):
        check_size(count, 1, chosen=True)
        return {"k_additive": 1}
    if interactions is not None:
        return {"k_additive": 1, "interactions": read_interactions(interactions)}
    if _is_auto("k_additive", k, "a number, None or 'auto'"):
        require_coverable(count)
        return {}
    return {"k_additive": count if k is None else min(whole_number("k_additive", k), count)}


def _read_penalty(penalty: Any, *, has_threshold: bool) -> Any:
    if isinstance(penalty, MobiusPenalty | GroupPenalty):
        if penalty._of is not None:
            raise InputError("penalty acts on the estimator's own measure; leave of= out.")
        return penalty
    names = ("l2", "l1", "paper", None) if has_threshold else ("l2", "l1", None)
    try:
        return one_of("penalty", penalty, names)
    except InputError as error:
        raise InputError(f"{error} It may also be a MobiusPenalty or a GroupPenalty.") from None


def _read_alpha(alpha: Any, penalty: Any) -> float | AutoAlpha:
    if isinstance(alpha, AutoAlpha):
        return alpha
    if _is_auto("alpha", alpha, "a number or 'auto'"):
        return AutoAlpha()
    if finite_number("alpha", alpha, at_least=0) and penalty is None:
        raise InputError(
            f"alpha={alpha!r} is the weight of a penalty, but penalty is None. Choose a penalty, "
            "or leave alpha out."
        )
    return float(alpha)


def _check_combinations(settings: Settings) -> None:
    if "smooth" not in read_scaling(settings.scaling, settings.bounds) and settings.refits:
        raise InputError(
            f"refits={settings.refits} refits smooth curves, but scaling is {settings.scaling!r}. "
            "Set scaling='smooth', or refits=0."
        )
    if settings.interaction_cost != 1 and not settings.takes_interaction_cost:
        raise InputError(
            "interaction_cost needs penalty='l2' or 'l1', and relaxation=None. Set it to 1; a "
            "MobiusPenalty has weights of its own."
        )
    for label, constraint in settings.constraints.items():
        if bounds_scores(constraint) and (settings.relaxation or settings.penalty == "paper"):
            raise InputError(
                f"The constraint {label!r} depends on γ, which a relaxation and penalty='paper' "
                "choose without it. Set relaxation=None and another penalty."
            )


def _check_size(settings: Settings, criteria: tuple[Name, ...]) -> None:
    """Refuse a measure past the limits before the scaling, as its `Problem` would after it."""
    stated, monotone = structural(settings.constraints), settings.relaxation is None
    if settings.interactions is None and not stated:
        check_size(len(criteria), settings.k_additive)
    else:
        Problem(criteria, **settings.family, constraints=stated, monotone=monotone)


def _check_relaxation(settings: Settings, count: int) -> None:
    if not isinstance(settings.penalty, str | None):
        raise InputError(
            f"A relaxation takes a penalty by name, such as 'l2'; got {settings.penalty!r}."
        )
    relaxation, is_restricted = settings.relaxation, settings.k_additive != count
    if relaxation in NORMS:
        if is_restricted or settings.constraints:
            purpose = f"relaxation={relaxation!r} with k_additive, interactions or constraints"
            require_at_most(MAX_LISTED_CRITERIA, count, purpose, "Set relaxation=None.")
        return
    for is_stated, lost in (
        (settings.interactions is not None, "the chosen interactions. Set them to None"),
        (is_restricted, f"k_additive={settings.k_additive!r}. Set k_additive=None"),
        (settings.constraints, "the declared constraints. Drop them"),
    ):
        if is_stated:
            raise InputError(
                f"relaxation={relaxation!r} cannot keep {lost}, or use relaxation='l1', 'l2' or "
                "'linf', which can."
            )
    require_repairable(str(relaxation), count)
