"""What is drawn with replacement: rows, situations, their repeats, or groups."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.situations import whole_labels
from fuzzymeasure._inputs.tables import as_series, match_rows, refuse_missing
from fuzzymeasure._terms.given_rows import GivenRows
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._types import FloatArray, IntArray

_BY_RISK = "Give groups={risk: labels, ...}, in which equal labels are drawn together."


def times_drawn(rng: np.random.Generator, sizes: Any, strata: Any) -> IntArray:
    """Return how often each unit is drawn, within its stratum, if it is there `sizes` times."""
    times = np.zeros(len(sizes), np.int64)
    for stratum in np.unique(strata[sizes > 0]):
        own = np.flatnonzero((sizes > 0) & (strata == stratum))
        if (total := int(sizes[own].sum())) == own.size:
            times += np.bincount(rng.choice(own, total), minlength=times.size)
        else:  # there may be too many repeats to list
            times[own] = rng.multinomial(total, sizes[own] / total)
    return times


class SamplingUnits(NamedTuple):
    """The sampling units of a problem's risks. Risks that share none are strata of their own."""

    of_rows: dict[Risk, IntArray]
    sizes: FloatArray
    strata: IntArray

    @classmethod
    def of(cls, given: dict[Risk, GivenRows], groups: Any) -> "SamplingUnits":
        of_rows = _as_given(given) if groups is None else _in_groups(given, groups)
        count = max(units.max() for units in of_rows.values()) + 1
        sizes, strata = np.zeros(count), np.arange(count)
        for place, (risk, units) in enumerate(of_rows.items()):
            counts, used = given[risk].counts if groups is None else None, given[risk].weights > 0
            sizes[units[used]] = 1 if counts is None else counts[used]
            strata[np.isin(strata, strata[units[used]])] = count + place
        for risk, units in of_rows.items():
            own = sizes[strata == strata[units[given[risk].weights.argmax()]]]
            if (own != own.round()).any():
                raise InputError(
                    f"The counts of {risk!r} are not whole numbers, so they have no repeats to "
                    "draw. To draw whole situations, give their labels as groups."
                )
            if own.sum() < 2:
                kind = "observation" if groups is None else "of the groups"
                raise InputError(
                    f"{risk!r} has only one {kind}, so every resample would be the same. Give more."
                )
        return cls(of_rows, sizes, strata)

    def factors(self, rng: np.random.Generator) -> FloatArray:
        """Return what one resample multiplies the weight of each unit by."""
        return times_drawn(rng, self.sizes, self.strata) / self.sizes.clip(1)


def _as_given(given: dict[Risk, GivenRows]) -> dict[Risk, IntArray]:
    """Number the rows or situations. Risks on equally many rows must be on the same ones."""
    of_rows: dict[Risk, IntArray] = {}
    for risk, rows in given.items():
        alike = [other for other in of_rows if other._given_rows == risk._given_rows]
        if not alike:
            are_whole = rows.situations is not None and rows.counts is None
            own: Any = rows.situations if are_whole else np.arange(risk._given_rows)
            of_rows[risk] = own + max((units.max() + 1 for units in of_rows.values()), default=0)
        elif any(rows.are_those_of(given[other]) for other in alike):
            of_rows[risk] = of_rows[alike[0]]
        else:
            raise InputError(
                f"{alike[0]!r} and {risk!r} have equally many rows, but their data do not show "
                f"whether those are the same observations. If they are, give groups one label for "
                f"each row. Otherwise: {_BY_RISK}"
            )
    return of_rows


def _in_groups(given: dict[Risk, GivenRows], groups: Any) -> dict[Risk, IntArray]:
    """Number the groups, by their labels in all the risks."""
    if not isinstance(groups, Mapping):
        if len({risk._given_rows for risk in given}) > 1:
            raise InputError(f"The risks differ in their numbers of rows. {_BY_RISK}")
        groups = dict.fromkeys(given, groups)
    labels = []
    for risk, rows in given.items():
        if groups.get(risk) is None:
            raise InputError(f"groups has no labels for {risk!r}. {_BY_RISK}")
        table = None if rows.labels is None else pd.DataFrame(index=rows.labels)
        own = match_rows(whole_labels(groups[risk]), table, "groups")
        labels.append(own := as_series(own, "groups", risk._given_rows))
        refuse_missing(own, "groups", "Give every row a group, if need be one of its own.")
    try:
        codes = pd.factorize(np.concatenate([own.to_numpy(object) for own in labels]))[0]
    except TypeError as error:
        raise InputError(f"groups must hold labels, such as numbers or text: {error}.") from error
    ends = np.cumsum([len(own) for own in labels])
    of_rows = dict(zip(given, np.split(codes, ends[:-1]), strict=True))
    for risk, rows in given.items():
        if rows.situations is not None and sole_units(rows.situations, of_rows[risk]) is None:
            raise InputError(
                f"groups splits a situation of {risk!r}. Give all its rows the same group."
            )
    return of_rows


def sole_units(owners: IntArray, units: IntArray, count: int = 0) -> IntArray | None:
    """Return the unit of each owner's rows, or -1 if it has none; None if any owner has several."""
    sole = np.full(max(count, owners.max() + 1), -1)
    sole[owners] = units
    return sole if (sole[owners] == units).all() else None
