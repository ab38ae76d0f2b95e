"""The patterns that would lower a mixture's loss most, by a beam search that grows sets."""

from collections.abc import Iterator
from heapq import nlargest
from typing import Any

import numpy as np

from fuzzymeasure._chunks import chunks
from fuzzymeasure._search.mixture import Mixture
from fuzzymeasure._search.patterns import Pattern, patterns_on
from fuzzymeasure._types import FloatArray

_BEAM = 60
"""So many patterns of one size are grown, and so many of all sizes enter the forward selection."""
_CHILDREN = 3
"""So many ways to grow each are judged exactly; the slope alone chooses them."""
_TRIAL_SHARE = 0.3
"""A pattern is tried at this share of its penalty, as it may take the place of a worse one."""
_SPANNED = 1e-9
"""A column that keeps less than this share of its squared length adds nothing to the others."""


def promising(mixture: Mixture, max_size: int, most: int) -> list[Pattern]:
    """Return up to `most` patterns that, one after the other, each gain enough to be tried."""

    def penalty(pattern: Pattern) -> float:
        return _TRIAL_SHARE * mixture.optimistic_null_gain * mixture.evidence.penalty(pattern)

    gains: dict[Pattern, float] = {}
    beam = [other for single in mixture.evidence.singles for other in patterns_on(single.members)]
    for _ in range(1, max_size):
        children = list(dict.fromkeys(_grown(mixture, beam)))
        gains |= _judged(mixture, children)
        beam = nlargest(_BEAM, children, key=gains.__getitem__)
    new = (pattern for pattern in gains if pattern not in mixture.patterns)
    finalists = nlargest(_BEAM, new, key=lambda pattern: gains[pattern] - penalty(pattern))
    return _forward_selection(mixture, finalists, np.array([penalty(p) for p in finalists]), most)


def _grown(mixture: Mixture, parents: list[Pattern]) -> Iterator[Pattern]:
    """Yield each parent with one of the criteria along which the loss then falls fastest."""
    # Single precision takes half the time, and only chooses what is then judged in double.
    of_rows = (mixture.slopes / (np.abs(mixture.slopes).max() or 1.0)).astype(np.float32)
    signed = zip(mixture.evidence.sides, (of_rows, -of_rows), strict=False)
    sides: list[Any] = [(side.astype(np.float32), own) for side, own in signed]
    of_singles: Any = sum(side @ own for side, own in sides)
    buffer = np.empty_like(sides[0][0])
    for parent in dict.fromkeys(pattern._replace(trimmed=False) for pattern in parents):
        members, pick = list(parent.members), np.maximum if parent.is_maximum else np.minimum
        slopes: Any = sum(pick(parent.extreme(side), side, out=buffer) @ own for side, own in sides)
        trimmed = of_singles + of_singles[members].sum() - slopes
        for trim, own in enumerate([slopes, trimmed][: len(members)]):
            own[members] = np.inf
            for joining in np.argsort(own, kind="stable")[:_CHILDREN].tolist():
                if joining not in members:
                    yield Pattern(tuple(sorted([*members, joining])), parent.is_maximum, bool(trim))


def _judged(mixture: Mixture, patterns: list[Pattern]) -> dict[Pattern, float]:
    """Return what each pattern gains in the quadratic model of the loss."""
    gains: dict[Pattern, float] = {}
    for chunk in chunks(len(patterns), mixture.slopes.size):
        scores = mixture.evidence.scores(patterns[chunk])
        slopes = scores @ mixture.slopes
        scores *= mixture.root_curvatures
        whole = np.einsum("ij,ij->i", scores, scores)
        left = whole - np.square(scores @ mixture.basis).sum(axis=1)
        gains.update(zip(patterns[chunk], _gains(slopes, left, whole).tolist(), strict=True))
    return gains


def _gains(slopes: FloatArray, left: FloatArray, whole: FloatArray) -> FloatArray:
    """Return the gains of columns whose squared lengths have this much `left` beside the basis."""
    return np.minimum(slopes, 0.0) ** 2 / np.where(left > _SPANNED * whole, 2 * left, np.inf)


def _forward_selection(
    mixture: Mixture, patterns: list[Pattern], penalties: FloatArray, most: int
) -> list[Pattern]:
    """Choose the best, and judge the others by what they add to it."""
    scores = mixture.evidence.scores(patterns)
    slopes = scores @ mixture.slopes
    scores *= mixture.root_curvatures
    products, inside = scores @ scores.T, scores @ mixture.basis
    whole, chosen = np.diag(products).copy(), list[Pattern]()
    products -= inside @ inside.T
    while patterns and len(chosen) < most:
        profits = _gains(slopes, np.diag(products), whole) - penalties
        if not profits[best := int(profits.argmax())] > 0:
            break
        chosen.append(patterns[best])
        shares = products[best] / products[best, best]
        slopes -= shares * slopes[best]
        products -= np.outer(shares, products[best])
    return chosen
