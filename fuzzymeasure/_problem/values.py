"""What a solve has found for a declared variable, as plain data and as users get it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.mobius import MobiusCoordinates
from fuzzymeasure._coordinates.rays import PairCoordinates
from fuzzymeasure._coordinates.subset_values import ValueCoordinates
from fuzzymeasure._coordinates.symmetric import symmetric_coordinates
from fuzzymeasure._errors import DegenerateScaleError, SolverError
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.blocks import Reference
from fuzzymeasure._model.point import Point
from fuzzymeasure._terms.term import show_reference
from fuzzymeasure._types import FloatArray, Members


class Values(NamedTuple):
    vectors: FloatArray
    """One line for each member: its normalised measure, or its coefficients."""
    scales: FloatArray | None = None
    """None for a linear variable."""
    subsets: tuple[Members, ...] | None = None
    """Those of the Möbius coefficients; None if the vectors hold all values, in binary order."""
    symmetric: bool = False
    """Whether they hold the weights of an OWA instead."""

    @classmethod
    def at(cls, point: Point, variable: Any) -> "Values":
        """Read them off a point that is in the user's units."""
        place, entries = point.blocks.place(variable), point.blocks.entries(Reference(variable))
        if place.first is None:
            return cls(point.vector[entries].reshape(place.number, -1))
        scales = np.full(point.blocks.space.measure_count, point.scales, float)[place.measures]
        own, vectors = place.coordinates, point.normalized[entries].reshape(place.number, -1)
        subsets = None if own.has_projection or own.is_symmetric else own.subsets
        return cls(vectors, scales, subsets, own.is_symmetric)

    def coordinates(self, variable: Any) -> Coordinates:
        if self.symmetric:
            return symmetric_coordinates(variable.criteria, self.vectors.shape[1])
        if self.subsets is None:
            return ValueCoordinates(variable.criteria)
        kind = PairCoordinates if len(self.subsets[-1]) <= 2 else MobiusCoordinates
        return kind(variable.criteria, self.subsets)

    def shown(self, reference: Reference) -> Any:
        """Return a measure or a series; for all members, a mapping or a frame."""
        variable, member = reference
        members = variable.members if member is None else None
        if np.isnan(self.vectors).any():
            raise SolverError(f"This solve failed, so it has no value for {variable}.")
        vectors = self.vectors
        scales = np.ones(len(vectors)) if self.scales is None else self.scales
        if member == "mean":
            vectors = scales[np.newaxis] @ vectors / (scales.sum() or 1.0)
            scales = scales.mean(keepdims=True)
        elif member is not None:
            vectors, scales = vectors[[member]], scales[[member]]
        if self.scales is None:
            index = None if members is None else pd.Index(members, tupleize_cols=False)
            frame = pd.DataFrame(vectors, index, list(variable.columns), copy=True)
            return frame.iloc[0].rename(variable.name) if members is None else frame
        coordinates = self.coordinates(variable)
        if member == "mean" and scales.any() and variable._monotone:
            vectors = coordinates.made_monotone(vectors[0], normalized=True)[np.newaxis]
        kind = FuzzyMeasure if variable._monotone else SetFunction
        each = zip(vectors, scales, strict=True)
        measures = [coordinates.to_function(own, kind) if scale else None for own, scale in each]
        if members is not None:
            return dict(zip(members, measures, strict=True))
        if measures[0] is None:
            raise DegenerateScaleError(
                f"The best scale γ of {show_reference(reference)} is 0: the scores fit at least as "
                "well without it, so no measure is identified. The targets may run against its "
                "criteria, or a penalty may be too heavy."
            )
        return measures[0]
