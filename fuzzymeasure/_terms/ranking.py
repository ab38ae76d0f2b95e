"""A decision maker's ranking as constraints."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import combinations, pairwise, product
from typing import Any

import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.alternatives import as_alternatives
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import is_numbered, suggestion
from fuzzymeasure._inputs.tables import read_table
from fuzzymeasure._terms.quantities import Choquet, Quantity
from fuzzymeasure._terms.term import Constraint
from fuzzymeasure._types import Data


def ranking_constraints(
    alternatives: Data,
    ranking: Iterable[Any] | pd.Series,
    *,
    margin: float | Quantity = 0.0,
    indifference: float = 0.0,
    of: Any = None,
) -> dict[str, Constraint]:
    """Return the constraints of a ranking with ties, labelled "a > b" and "b ~ c".

    Args:
        alternatives: a frame with one named row of scores an alternative, a mapping from names to
            rows, or an array, whose rows are named by position.
        ranking: names from best to worst, where a list, tuple or set of names is a tie; or a
            series of ranks indexed by name, where the lowest is best. It may leave some out.
        margin: by how much the better of two neighbours must score higher: a number, or a
            quantity such as `Margin()`.
        indifference: by how much the scores of tied alternatives may differ.
        of: the variable whose ranking it is, if the problem has several.
    """
    frame = as_alternatives(alternatives)
    if not isinstance(margin, Quantity):
        margin = finite_number("margin", margin, at_least=0)
    indifference = finite_number("indifference", indifference, at_least=0)
    tiers = read_tiers(ranking, frame.index)
    ranked = [name for tier in tiers for name in tier]
    read_table(frame.loc[ranked], "alternatives")  # so that a fault is named as this argument's
    score = {name: Choquet(frame.loc[[name]], of=of) for name in ranked}
    return {
        label: score[a] >= score[b] + margin
        if sign == ">"
        else (score[a] - score[b]).between(-indifference, indifference)
        for label, (a, sign, b) in statements_of(tiers).items()
    }


def statements_of(tiers: list[list[Hashable]]) -> dict[str, tuple[Hashable, str, Hashable]]:
    """Return by label each (a, "~", b) within a tier, and each (a, ">", b) between neighbours."""
    stated = []
    for tier, next_tier in pairwise([*tiers, []]):
        stated += [(a, "~", b) for a, b in combinations(tier, 2)]
        stated += [(a, ">", b) for a, b in product(tier, next_tier)]
    # Names such as 1 and "1", or "b > c", can give two statements one label; quotes part them.
    times = Counter(f"{a} {sign} {b}" for a, sign, b in stated)
    labelled = {
        (plain if times[plain := f"{a} {sign} {b}"] == 1 else f"{a!r} {sign} {b!r}"): (a, sign, b)
        for a, sign, b in stated
    }
    if len(labelled) < len(stated):
        raise InputError("The names of alternatives give two statements one label; rename them.")
    return labelled


def read_tiers(ranking: Any, known: pd.Index) -> list[list[Hashable]]:
    """Return the names from best to worst, with those that are tied in one list."""
    if isinstance(ranking, pd.Series) and ranking.dtype.kind in "fiu":
        if ranking.isna().any():
            raise InputError(f"ranking has no rank for {ranking.isna().idxmax()!r}; drop that row.")
        ranking = [list(tier.index) for _, tier in ranking.groupby(ranking)]
    if isinstance(ranking, str | set | frozenset | Mapping | pd.DataFrame) or not isinstance(
        ranking, Iterable
    ):
        raise InputError(
            "ranking must list names from best to worst, such as ['a', ['b', 'c'], 'd'], or be a "
            f"series of ranks; got {ranking!r}."
        )
    tiers = [tier for entry in ranking if (tier := _read_tier(entry, known))]
    seen = set()
    for name in (name for tier in tiers for name in tier):
        if not isinstance(name, Hashable) or name not in known:
            hint = suggestion(name, known)
            if isinstance(name, str) and is_numbered(list(known)):
                hint = (
                    " The rows have only numbers, so give a frame with the names as its index. "
                    'A scaler keeps those after set_output(transform="pandas").'
                )
            raise InputError(f"ranking holds {name!r}, which is no alternative.{hint}")
        if name in seen:
            raise InputError(f"ranking holds {name!r} twice; give each alternative one place.")
        seen.add(name)
    if len(seen) < 2:
        raise InputError("ranking must hold at least two alternatives.")
    return tiers


def _read_tier(entry: Any, known: pd.Index) -> list[Hashable]:
    is_name = isinstance(entry, str) or (isinstance(entry, tuple) and entry in known.tolist())
    if is_name or not isinstance(entry, Iterable):
        return [entry]
    return sorted(entry, key=str) if isinstance(entry, set | frozenset) else list(entry)
