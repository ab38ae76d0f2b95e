"""Whether an objective holds data, which a conclusion from the constraints alone would ignore."""

import contextlib
import math
from typing import Any

from fuzzymeasure._errors import InputError
from fuzzymeasure._problem.description import Description
from fuzzymeasure._terms.callbacks import CustomTerm
from fuzzymeasure._terms.quantities import Choquet, Unknown
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import net_atoms
from fuzzymeasure._types import Name


def require_selection_rule(description: Description) -> None:
    """Refuse an objective that does more than select one of the measures that fit."""
    for weight, atom in net_atoms(description.objective):
        if isinstance(atom, Risk) or (
            isinstance(atom, CustomTerm) and _integrates_rows(atom, description.criteria)
        ):
            fault = f"the data in the objective's {atom!r}"
        elif isinstance(atom, Unknown) and (labels := _relaxed_by(atom, weight, description)):
            label = description.show(labels[0])
            fault = f"the constraint {label}, since only the objective limits its {atom!r}"
        else:
            continue
        raise InputError(
            f"This looks at all measures that meet the constraints, so it would ignore {fault}. "
            "State what must hold as constraints, as ranking_constraints does, and pass "
            "problem.replace(objective=None). For the measure that fits best, use problem.solve(), "
            "and for those that noisy answers leave likely, problem.posterior."
        )


def _integrates_rows(term: CustomTerm, criteria: tuple[Name, ...]) -> bool:
    with contextlib.suppress(InputError):  # a solve says what is wrong with it
        return any(mu.tables for mu in term._readings(criteria, thresholds=1))
    return False


def _relaxed_by(unknown: Unknown, weight: float, description: Description) -> list[Any]:
    """Return the constraints on data of which this is a slack variable that has no bound."""
    extra = next(each for each in description.extras if each.name == unknown._extra.name)
    if math.isfinite(extra.high if weight > 0 else extra.low):
        return []
    return [
        label
        for label, constraint in description.constraints.items()
        if any(isinstance(atom, Choquet | Risk) for atom in constraint._atoms())
        and any(isinstance(a, Unknown) and a._extra.name == extra.name for a in constraint._atoms())
    ]
