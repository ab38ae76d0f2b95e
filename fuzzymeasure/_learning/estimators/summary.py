"""A fitted model in words."""

from typing import Any

import numpy as np

from fuzzymeasure._learning.model import ChoquetModel
from fuzzymeasure._learning.scaling.scalings import read_scaling
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import Name

_PAIRS_SHOWN = 10
_MOST_CRITERIA_IN_FULL, _CRITERIA_SHOWN = 200, 40
_LEAST_SHOWN_INTERACTION = 0.0005
"""A smaller one would print as 0.000."""
_RANKED_DECIMALS = 9
"""Importances that agree this far are equal, and keep the order of their columns."""


class Text(str):
    """Text that a console or a notebook shows as it is, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


def summarise(estimator: Any) -> Text:
    """Return how a model was fitted, its formula, its criteria by rank, and its interactions."""
    model, settings = ChoquetModel.of(estimator), estimator._settings
    names = [str(name) for name in model.measure.criteria]
    k = max(estimator.k_additive_, model.measure.k_additive)  # measure_ may be the user's own
    kind = "unrestricted" if k == len(names) > 2 else f"{k}-additive"
    sets = getattr(estimator, "interactions_", None)
    kind = f"{kind} measure" if sets is None else "measure with chosen interactions"
    alpha, shares = estimator.alpha_, read_scaling(model.scaler.scaling)
    kind_of_penalty = (
        f"{settings.penalty} penalty" if isinstance(settings.penalty, str) else settings.penalty
    )
    penalty = f"{kind_of_penalty} {alpha:.3g}" if alpha else "no penalty"
    mixture = " + ".join(f"{share:.2f} {name}" for name, share in shares.items())
    lines = [
        f"{type(estimator).__name__}: {kind}, {settings.loss.name} loss, {penalty} "
        f"({estimator.report_.status})",
        f"Utilities: {mixture if len(shares) > 1 else next(iter(shares)) or 'as given'}",
        _formula(estimator, model.scale),
    ]
    if estimator.correction_ is not None:
        lines.append(
            f"Fitted without monotonicity, then moved by {estimator.correction_:.3g} "
            f"(relaxation={settings.relaxation!r})"
        )
    if not model.scale:
        return Text("\n".join([*lines, "The scale is 0: the data identify no measure."]))
    shapley = np.maximum(model.measure.shapley_values().to_numpy(), 0)
    width, directions = max(map(len, names)), model.scaler.directions_
    lines += ["", "Importance (Shapley values, which sum to 1)"]
    ranked = np.argsort(-shapley.round(_RANKED_DECIMALS), kind="stable")
    shown, rest = np.split(
        ranked, [_CRITERIA_SHOWN if len(names) > _MOST_CRITERIA_IN_FULL else len(names)]
    )
    lines += [f"  {names[i]:<{width}}  {shapley[i]:.3f}  {directions.iloc[i]}" for i in shown]
    if rest.size:
        lines.append(f"  and {rest.size} more, with {shapley[rest].sum():.3f} in all")
    if sets is None:
        interactions = _describe_pairs(model.measure.interaction_matrix().to_numpy(), names)
    else:
        interactions = _describe_sets(model.measure, sets)
    return Text("\n".join([*lines, "", *interactions]))


def _formula(estimator: Any, scale: float) -> str:
    if not hasattr(estimator, "classes_"):
        score = f"{estimator.intercept_:.4g} + {scale:.4g} * C(x)"
        return f"y = exp({score})" if estimator._settings.loss._has_link else f"y = {score}"
    line = f"{scale:.4g} * (C(x) - {{:.3f}})".format
    if hasattr(estimator, "pos_label_"):
        score = line(estimator.threshold_) if scale else f"{estimator.intercept_:.4g}"
        if estimator._settings.loss_name == "logistic":
            return f"P({estimator.pos_label_}) = sigmoid({score})"
        return f"The class is {estimator.pos_label_} when {score} > 0"
    if not scale:
        return "Each class has the probability of its share in training"
    steps = zip(estimator.classes_[:-1], estimator.thresholds_, strict=True)
    return "\n".join(f"P(above {label}) = sigmoid({line(step)})" for label, step in steps)


def _describe_sets(measure: SetFunction, sets: list[tuple[Name, ...]]) -> list[str]:
    """Give each set its synergy. The interaction index of a maximum changes sign with its size."""
    sets = [names for names in sets if len(names) > 1 and set(names) <= set(measure.criteria)]
    if not sets:
        return ["Interactions: none"]
    synergies = [measure.value(names) - sum(map(measure.value, names)) for names in sets]
    labels = [" & ".join(map(str, names)) for names in sets]
    width = max(map(len, labels))
    lines = [
        "Interactions (what a set is worth beyond its members alone;",
        "complementary: all must be good; redundant: one will do)",
    ]
    for label, synergy in zip(labels, synergies, strict=True):
        word = "complementary" if synergy > 0 else "redundant"
        word = word if abs(synergy) >= _LEAST_SHOWN_INTERACTION else "neither"
        lines.append(f"  {label:<{width}}  {synergy:+z.3f}  {word}")
    return lines


def _describe_pairs(matrix: np.ndarray, names: list[str]) -> list[str]:
    pairs = [
        (f"{names[i]} & {names[j]}", matrix[i, j])
        for i, j in np.argwhere(np.triu(np.abs(matrix) >= _LEAST_SHOWN_INTERACTION))
    ]
    if not pairs:
        return ["Interactions: none between pairs"]
    shown = sorted(pairs, key=lambda pair: -abs(pair[1]))[:_PAIRS_SHOWN]
    width = max(len(pair) for pair, _ in shown)
    lines = ["Interactions (complementary: both must be good; redundant: either will do)"]
    lines += [
        f"  {pair:<{width}}  {index:+.3f}  {'complementary' if index > 0 else 'redundant'}"
        for pair, index in shown
    ]
    if weaker := len(pairs) - len(shown):
        lines.append(f"  and {weaker} weaker, in measure_.interaction_matrix()")
    return lines
