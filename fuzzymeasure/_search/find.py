"""`find_interactions`: add the patterns that promise most, drop those that do not pay, repeat."""

from typing import Any

import numpy as np

from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._coordinates.limits import check_size
from fuzzymeasure._errors import InputError, SizeLimitError, warn
from fuzzymeasure._inputs.arguments import whole_number
from fuzzymeasure._model.loss import gives
from fuzzymeasure._problem.description import Description
from fuzzymeasure._search.candidates import promising
from fuzzymeasure._search.evidence import Evidence
from fuzzymeasure._search.mixture import Mixture
from fuzzymeasure._search.patterns import Pattern
from fuzzymeasure._terms.choices import ChoiceRisk
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._types import Members, Name

DEFAULT_MAX_SIZE, MAX_SIZE = 6, 10
"""The most criteria in one set, by default and at all. A set of 10 has 1,023 coefficients."""
MAX_PATTERNS = 100
"""A measure that needs more is not sparse."""
_MOST_ITERATIONS, _MOST_ADDED = 50, 12
"""The most iterations of the search, and the most patterns that one of them adds."""
_BESIDE_CURVES = 0.4
"""Curves take a part of a true pattern's gain too, so beside them it need earn only this share."""
_CLEARLY = 3.0
"""A pattern that the quadratic model values at so many times its penalty needs no refit."""


def find_interactions(risk: Risk, *, max_size: int = DEFAULT_MAX_SIZE) -> list[tuple[Name, ...]]:
    """Return the sets of criteria whose interaction the data show, the strongest first.

    Give the result to `Problem` as `interactions`. It is a deterministic search that can miss a
    set, and keeps one only if it gains more than the best of so many would by chance.

    Args:
        risk: an `EmpiricalRisk` or `PairwiseRisk` with a smooth loss, on up to 2,000 criteria.
            Its scale and threshold are free during the search.
        max_size: the most criteria in one set, from 2 to 10.
    """
    if not isinstance(risk, Risk):
        raise InputError(
            f'risk must be one risk, such as EmpiricalRisk("squared", X, y), without a penalty or '
            f"a factor; got {risk!r}."
        )
    if whole_number("max_size", max_size, at_least=2) > MAX_SIZE:
        raise SizeLimitError(f"max_size is {max_size}; the limit is {MAX_SIZE}. Lower it.")
    if reason := _why_unsearchable(risk):
        raise InputError(f"find_interactions cannot take {risk!r}: {reason}")
    criteria = risk._criteria()
    mixture = _searched(Evidence(risk, criteria), min(max_size, len(criteria)))
    strengths: dict[Members, float] = {}
    for pattern, strength in zip(mixture.patterns, mixture.losses_without(), strict=True):
        strengths[pattern.members] = strengths.get(pattern.members, 0.0) + strength
    sets = _that_fit(sorted(strengths, key=lambda members: -strengths[members]), criteria)
    return [tuple(criteria[i] for i in members) for members in sets]


def _why_unsearchable(risk: Risk) -> str | None:
    """Return why a risk has no quadratic model that the search could use, and the way out."""
    if isinstance(risk, ChoiceRisk):
        return (
            "the loss must treat each row by itself. Search with a PairwiseRisk of each chosen row "
            "against another of its situation, and then fit those sets."
        )
    if not risk._is_tabular:
        return "it searches the criteria of one measure. Give the risk a table, and not scores."
    criteria = risk._criteria()
    check_size(len(criteria), 1, chosen=True)
    if risk._remote is not None:
        return "its rows are on a Dask cluster. Search on a sample of them that fits in memory."
    model = Description(criteria, 1, risk, {}, None, None, True).model()
    bends = gives(risk._loss, "curvature")  # however sharply, as a narrow Huber loss does
    if model.callbacks or (not bends and model.fits[0].losses.is_kinked):
        smooth = '"logistic" or "squared_hinge"' if risk._loss.labels else '"squared" or HuberLoss'
        return (
            f"the loss must be smooth, and treat each row by itself. Search with {smooth}, and "
            "then fit the sets with your own."
        )
    return None


def _searched(evidence: Evidence, max_size: int) -> Mixture:
    best = Mixture.best(evidence, [], [], None)
    for _ in range(_MOST_ITERATIONS if max_size > 1 else 0):
        # With as many weights as rows, anything fits.
        spare_rows = int(evidence.most_observations / 2) - int(np.count_nonzero(best.weights))
        room = min(MAX_PATTERNS - len(best.patterns), _MOST_ADDED, spare_rows)
        if room <= 0 or not (new := promising(best, max_size, room)):
            break
        trial = _with_those_that_pay(best, new)
        null_gain = min(trial.null_gain, best.null_gain)
        same = {*trial.patterns, *trial.ramps} == {*best.patterns, *best.ramps}
        if same or trial.cost(null_gain) >= best.cost(null_gain):
            break
        best = trial
    return best


def _with_those_that_pay(mixture: Mixture, new: list[Pattern]) -> Mixture:
    """Add the patterns that pay and are no curved utilities, and the curves that are real."""
    evidence, old = mixture.evidence, mixture.ramps
    straight = _pruned(Mixture.best(evidence, [*mixture.patterns, *new], old, mixture))
    doubted = {i for pattern in straight.patterns if pattern in new for i in pattern.members}
    if not (ramps := evidence.ramps(sorted(doubted - {ramp.criterion for ramp in old}))):
        return straight
    curved = _pruned(
        Mixture.best(evidence, straight.patterns, old + ramps, straight), _BESIDE_CURVES
    )
    if curved.patterns != straight.patterns:
        straight = Mixture.best(evidence, curved.patterns, old, straight)
    return _pruned(min(straight, curved, key=lambda each: each.cost(curved.null_gain)))


def _pruned(mixture: Mixture, share: float = 1.0) -> Mixture:
    """Drop patterns, the weakest first, while they save less than this share of their penalty."""
    evidence, needed = mixture.evidence, set[Pattern]()
    while mixture.patterns:
        null_gains = share * mixture.null_gains
        penalties = null_gains * np.array([evidence.penalty(p) for p in mixture.patterns])
        worth: Any = mixture.losses_without() / penalties
        worth[[pattern in needed for pattern in mixture.patterns]] = np.inf
        if worth.min() > _CLEARLY:
            break
        weakest, null_gain = mixture.patterns[place := int(worth.argmin())], null_gains[place]
        others = [pattern for pattern in mixture.patterns if pattern != weakest]
        smaller = Mixture.best(evidence, others, mixture.ramps, mixture)
        if smaller.cost(null_gain) <= mixture.cost(null_gain):
            mixture = smaller
        else:
            needed.add(weakest)
    return mixture


def _that_fit(sets: list[Members], criteria: tuple[Name, ...]) -> list[Members]:
    """Return as many of the first sets as a `Problem` takes."""
    count = len(sets)
    while True:
        try:
            Family(criteria, sets=tuple(sets[:count])).coordinates()
            break
        except SizeLimitError:
            count -= 1
    if count < len(sets) or len(sets) >= MAX_PATTERNS:
        warn(
            f"The data show more interactions than the {count} that are returned, which are as "
            "many as one search keeps. The measure may not be sparse: try k_additive=2."
        )
    return sets[:count]
