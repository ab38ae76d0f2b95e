"""The classical rules that select one measure among those that meet the constraints."""

from typing import Any, get_args

import numpy as np

from fuzzymeasure._coordinates.base import Metric
from fuzzymeasure._coordinates.designs import SparseDesign
from fuzzymeasure._coordinates.limits import require_listed_gains
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import one_of
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.tables import match_columns
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.polynomials import Quadratic
from fuzzymeasure._model.score_map import ScoreMap
from fuzzymeasure._model.special import NegativeEntropy
from fuzzymeasure._terms.quantities import require_two_criteria
from fuzzymeasure._terms.term import MeasureTerm
from fuzzymeasure._types import Name


class Variance(MeasureTerm):
    """The measure's `variance()`: 0 for the arithmetic mean, 1 for the minimum or maximum."""

    def _bind_alone(self, blocks: Blocks) -> Part:
        coordinates = blocks.coordinates
        require_two_criteria(self, coordinates)
        form, centre, _ = coordinates.distance(
            coordinates.arithmetic_mean(), "choquet_coefficients"
        )
        return Quadratic(blocks, form / (1 - 1 / coordinates.count), centre, 0.0)


class Entropy(MeasureTerm):
    """The measure's `entropy()`. It is concave, so minimise `-Entropy()`."""

    _curvature = -1

    def _bind_alone(self, blocks: Blocks) -> Part:
        coordinates = blocks.coordinates
        require_two_criteria(self, coordinates)
        require_listed_gains(coordinates, repr(self))
        # A k-additive measure repeats its gains, and repeated cones stall interior-point solvers.
        gains = coordinates.all_gains
        fingerprints = gains @ np.random.default_rng(0).random(coordinates.size)
        _, first, group = np.unique(fingerprints, return_index=True, return_inverse=True)
        weights = np.bincount(group, coordinates.shapley_weights()) / np.log(coordinates.count)
        return NegativeEntropy(
            blocks, ScoreMap.of_measure(blocks, SparseDesign(gains[first])), weights
        )


class Distance(MeasureTerm):
    """The squared distance to a reference measure.

    With d the difference of the measures, the metrics below are Σ_i Σ_S w(S)·(d(S ∪ i) − d(S))²
    with Shapley's weights w, Σ_S d(S)², and the integral of C_d(x)².

    Args:
        reference: a measure on the same criteria. It need not be k-additive.
        metric: "choquet_coefficients" compares marginal gains, with Shapley's weights;
            "binary_alternatives" sums over the values of all subsets; "global_scores" integrates
            the difference of the Choquet integrals over the unit cube.
        of: the variable that is meant, if the problem has several.
    """

    def __init__(
        self, reference: SetFunction, metric: Metric = "choquet_coefficients", *, of: Any = None
    ) -> None:
        self._keep_of(of)
        if not isinstance(reference, SetFunction) or reference.value([]) != 0:
            raise InputError(
                "reference must be a FuzzyMeasure, or a SetFunction that is 0 on the empty set; "
                "build one with FuzzyMeasure.from_values."
            )
        self._reference, self._metric = reference, one_of("metric", metric, get_args(Metric))
        self._shown = f"<measure on {list_names(reference.criteria)}>, {self._metric!r}"

    def _criteria(self) -> tuple[Name, ...]:
        return tuple(self._reference.criteria)

    def _bind_alone(self, blocks: Blocks) -> Part:
        coordinates = blocks.coordinates
        reference = matched(self._reference, coordinates.criteria, "reference")
        return Quadratic(blocks, *coordinates.distance(reference, self._metric))


def matched(function: SetFunction, criteria: tuple[Name, ...], argument: str) -> SetFunction:
    """Return `function` with its criteria in the order of `criteria`."""
    names = tuple(function.criteria)
    if len(names) != len(criteria):
        raise InputError(
            f"{argument} is on the criteria {list_names(names)}, but the problem is on "
            f"{list_names(criteria)}; they must be the same."
        )
    ordered = tuple(names[i] for i in match_columns(names, criteria, argument))
    return function if ordered == names else function._reordered(ordered)
