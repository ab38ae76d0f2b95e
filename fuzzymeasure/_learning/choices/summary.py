"""A fitted model of choices in words."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._learning.choices.intervals import NO_INTERVALS
from fuzzymeasure._learning.estimators.summary import (
    Text,
    aligned,
    describe_measure,
    describe_scaling,
)
from fuzzymeasure._learning.fitting.model import ChoquetModel

FITS = {
    "null": "equal chances",
    "additive": "additive measure",
    "population": "this model",
    "people": "with each person's own measure",
}


def summarise(estimator: Any) -> Text:
    """Return how well it fits, the population's measure, and how alternatives and people differ."""
    fits, people = estimator.log_likelihoods_, len(estimator.person_measures_)
    penalty = f"l2 penalty {estimator.alpha_:.3g}" if estimator.alpha_ else "no penalty"
    constant = " + constant" * bool(len(estimator.constants_))
    rows = [
        (FITS[key], f"{value:,.1f}", f"{1 - value / fits['null']:z.3f}")
        for key, value in fits.items()
    ]
    kind, status = f"{estimator.k_additive_}-additive measure", estimator.report_.status
    own = ", for each alternative" * bool(estimator.scalers_)
    mean = ", in the mean over the alternatives" * bool(estimator.measures_)
    lines = [
        f"{type(estimator).__name__}: {kind}, {penalty} ({status})",
        describe_scaling(estimator.scaler_.scaling) + own,
        f"P(chosen) = softmax({estimator.scale_:.4g} * C(x){constant}){mean}",
        "",
        f"Log-likelihood of {estimator.n_choices_:,.0f} choices, and McFadden's rho-squared",
        *aligned(rows),
    ]
    intervals, note = None, "The scale is 0: the data identify no measure."
    if sandwich := estimator._record["sandwich"]:
        shapley, pairs = estimator.intervals()
        intervals = SimpleNamespace(shapley=shapley, interactions=pairs, directions=None)
        note = f"In brackets: 95% intervals, which take {sandwich['clusters']:,.0f} " + (
            "people as independent" if people else "choices as independent (no person was given)"
        )
    elif estimator.scale_:
        note = NO_INTERVALS
    if estimator.scale_:
        scaler, shares = estimator.scaler_._fitted, estimator.feature_importances_
        model = ChoquetModel(scaler, estimator.measure_, estimator.scale_, np.zeros(1))
        lines += describe_measure(estimator, model, shares, intervals)
    if constant:
        lines += ["", *_describe_alternatives(estimator)]
    if people:
        shapley = pd.DataFrame([mu.shapley_values() for mu in estimator.person_measures_.values()])
        ends = shapley.quantile([0.1, 0.9]).items()
        lines += ["", f"Shapley values of the middle 80% of {people:,} people"]
        lines += aligned([(str(name), "{:z.3f} to {:z.3f}".format(*e)) for name, e in ends])
    return Text("\n".join([*lines, "", note]))


def _describe_alternatives(estimator: Any) -> list[str]:
    rows = [[str(label), f"{value:+z.3f}"] for label, value in estimator.constants_.items()]
    if not (measures := estimator.measures_.values()):
        return ["Constants", *aligned(rows)]
    for row, measure, scale in zip(rows, measures, estimator.scales_, strict=True):
        row.append(f"{scale:.4g}")
        row += [f"{value:z.3f}" if scale else "" for value in measure.shapley_values()]
    heads = ["", "constant", "scale", *map(str, estimator.measure_.criteria)]
    return ["Alternatives, with their own Shapley values", *aligned([heads, *rows])]
