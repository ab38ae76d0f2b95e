"""`learn_utilities`: from raw columns and a ranking to a scaler and a problem."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InfeasibleError, InputError, SizeLimitError
from fuzzymeasure._inputs.alternatives import as_alternatives
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.estimators.scaler import CriteriaScaler
from fuzzymeasure._learning.ranking.curves import Comparisons, CurveSearch, SmoothCurves
from fuzzymeasure._learning.scaling.curves import SIGNS, FittedScaler
from fuzzymeasure._learning.scaling.knots import with_knots
from fuzzymeasure._learning.scaling.scalings import Scalings
from fuzzymeasure._problem.binding import blaming
from fuzzymeasure._problem.conflicts import minimal_conflict
from fuzzymeasure._problem.feasibility import contradict, least_loosening
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._terms.quantities import Margin, Unknown
from fuzzymeasure._terms.ranking import ranking_constraints, read_tiers, statements_of
from fuzzymeasure._types import Data, FloatArray

MAX_CRITERIA, MAX_STATEMENTS = 20, 1_000
_LEAST_MARGIN = 1e-6
"""A ranking is reproduced only by a lead that is well above the tolerance of a statement."""

_Tiers = list[list[Hashable]]


def learn_utilities(
    alternatives: Data,
    ranking: Iterable[Any] | pd.Series,
    *,
    directions: Any = "auto",
    k_additive: int | None = 2,
    indifference: float = 0.0,
) -> tuple[CriteriaScaler, Problem]:
    """Find smooth monotone utilities under which some measure reproduces a ranking.

    The search is not convex, so other curves may fit too. It takes up to 20 criteria and 1,000
    statements.

    Args:
        alternatives: raw columns of numbers or ordered categories, with rows named as for
            `ranking_constraints`. Include those that are not ranked: the curves span all the rows,
            and are level beyond them. A missing value gets its column's mean utility.
        ranking: as for `ranking_constraints`.
        directions: "increasing", "decreasing" or "auto", in any form that `CriteriaScaler` takes.
            The automatic ones are increasing if that fits, and else as the ranking suggests.
        k_additive: as for `Problem`.
        indifference: by how much the scores of tied alternatives may differ, out of 1.

    Returns:
        A fitted scaler, and the problem of the ranking's statements on its utilities, whose
        objective is `-Margin()`.

    Raises:
        InfeasibleError: no curves were found. The message says whether it is proven that none
            exist, and `conflict` has the labels of the statements at fault.
    """
    frame = as_alternatives(alternatives)
    tiers = read_tiers(ranking, frame.index)
    indifference = finite_number("indifference", indifference, at_least=0)
    _require_searchable(tiers, frame.shape[1])
    names = pd.Index([name for tier in tiers for name in tier], tupleize_cols=False)
    rows, ranks = frame.index.get_indexer(names), np.repeat(range(len(tiers)), [*map(len, tiers)])
    with blaming("In alternatives, which a scaler reads as X"):
        sample = Dataset(frame, None).sample(np.zeros(len(frame)))
    columns, values = sample.columns, sample.values[rows]
    bare = Problem(columns.names, k_additive=k_additive)

    def problem_on(scaler: FittedScaler, lead: Any) -> Problem:
        utilities = pd.DataFrame(scaler.transform(values), names, list(columns.names))
        stated = ranking_constraints(utilities, tiers, margin=lead, indifference=indifference)
        return bare.replace(objective=-lead, constraints=stated)

    candidates, unstated = _directions(sample, directions, rows, ranks)
    dominated = [_dominated(values * [SIGNS[d] for d in each], ranks) for each in candidates]
    if all(dominated):
        raise _proven_conflict(names, ranks, tiers, dominated[0], unstated)

    place = {name: number for number, name in enumerate(names)}
    first, second = np.array([(place[a], place[b]) for a, _, b in statements_of(tiers).values()]).T
    stated, searches = Comparisons(ranks, first, second, indifference), []
    distributions = [with_knots(sample, column) for column in range(len(columns.names))]
    for each, pair in zip(candidates, dominated, strict=True):
        if pair is None:
            curves = list(map(SmoothCurves, distributions, each, values.T))
            searches.append(CurveSearch(curves, bare, stated))
    for found in zip(*searches, strict=True):
        for functions in found:
            fitted = FittedScaler(columns, functions)
            # Unlike Margin(), this lead may be negative, so only ties can contradict each other.
            trial = problem_on(fitted, Unknown("lead"))
            if contradict(model := trial._description.model(), model.labels):
                continue
            if -trial.solve().objective > _LEAST_MARGIN:
                scaler = CriteriaScaler("smooth", directions=fitted.directions)
                return scaler._adopt(fitted), problem_on(fitted, Margin())
    raise _unproven_conflict(problem_on(fitted, Margin() + 2 * _LEAST_MARGIN), unstated)


def _require_searchable(tiers: _Tiers, criteria: int) -> None:
    if len(tiers) < 2:
        raise InputError("ranking ties all its alternatives; it must prefer some to others.")
    count = sum(len(a) * (len(a) - 1) // 2 + len(a) * len(b) for a, b in pairwise([*tiers, []]))
    if criteria > MAX_CRITERIA or count > MAX_STATEMENTS:
        raise SizeLimitError(
            f"learn_utilities takes {MAX_CRITERIA} criteria and {MAX_STATEMENTS:,} statements, not "
            f"{criteria:,} and {count:,}. For more, fit a ChoquetOrdinalClassifier to the ranks."
        )


def _directions(
    sample: Sample, directions: Any, rows: Any, ranks: Any
) -> tuple[list[list[str]], str]:
    """Return the directions to try, and a sentence on the columns that have none stated."""
    names, stated = sample.columns.names, Scalings(sample, directions, None).stated
    if "free" in stated:
        raise InputError(
            f"Column {names[stated.index('free')]!r} of alternatives is free, or holds text or "
            "unordered categories, but the curves are monotone. Give it a direction and an order, "
            "as pd.Categorical(column, [first, ..., last], ordered=True) does, or drop it."
        )
    if "auto" not in stated:
        return [stated], ""
    targets, weights = np.zeros((2, len(sample.weights)))
    targets[rows], weights[rows] = -ranks, 1.0
    ranked = replace(sample, targets=targets).weighted(weights)
    presumed = ["increasing" if each == "auto" else each for each in stated]
    suggested = Scalings(ranked, directions, None).directions({})
    unstated = [name for name, each in zip(names, stated, strict=True) if each == "auto"]
    hint = f" That holds only for the directions guessed for {list_names(unstated)}; state them."
    return [presumed] + [suggested] * (suggested != presumed), hint


def _dominated(values: FloatArray, ranks: Any) -> tuple[int, ...] | None:
    """Return the nearest two rows of which the one that ranks higher is nowhere better."""
    ours, theirs = values[:, np.newaxis], values[np.newaxis]
    nowhere_better = ((ours <= theirs) | (np.isnan(ours) & np.isnan(theirs))).all(axis=2)
    pairs = np.argwhere(nowhere_better & (ranks[:, np.newaxis] < ranks)).tolist()
    return min(map(tuple, pairs), key=lambda pair: ranks[pair[1]] - ranks[pair[0]], default=None)


def _proven_conflict(
    names: pd.Index, ranks: Any, tiers: _Tiers, pair: Any, hint: str
) -> InfeasibleError:
    (higher, lower), (start, end) = names[list(pair)].tolist(), ranks[list(pair)]
    chain = set(pairwise([higher, *(tier[0] for tier in tiers[start + 1 : end]), lower]))
    conflict = [label for label, (a, _, b) in statements_of(tiers).items() if (a, b) in chain]
    return InfeasibleError(
        f"No monotone utilities and no measure meet {_quoted(conflict)}: {higher!r} is ranked "
        f"above {lower!r}, but is better on no criterion. Correct the ranking or the directions, "
        f"or add the criterion that sets them apart.{hint}",
        conflict,
    )


def _unproven_conflict(problem: Problem, hint: str) -> InfeasibleError:
    labels = (model := problem._description.model()).labels
    conflict, _ = minimal_conflict(model, labels, least_loosening(model, labels, labels))
    return InfeasibleError(
        "No smooth monotone utilities were found that reproduce the ranking, which does not prove "
        f"that none exist. Under the last that were tried, {_quoted(conflict)} are in conflict. "
        "Reconsider those, raise k_additive or indifference, or treat the ranking as noisy with "
        f"PairwiseRisk.{hint}",
        conflict,
    )


def _quoted(labels: Iterable[Hashable]) -> str:
    return ", ".join(f'"{label}"' for label in labels)
