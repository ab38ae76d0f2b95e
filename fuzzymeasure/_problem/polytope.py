"""The measures that meet a problem's linear constraints, as a polytope to draw from."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._errors import InputError, SizeLimitError, warn
from fuzzymeasure._inputs.arguments import flag, read_seed, whole_number
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.model import Model
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.elimination import on_measure_alone
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._types import FloatArray
from fuzzymeasure._walk.facets import Facets, ListedFacets, PairFacets
from fuzzymeasure._walk.hull import FLAT, Frame, find_frame
from fuzzymeasure._walk.sampler import Draws, draw

_MOST_COEFFICIENTS, _MOST_GAIN_ENTRIES, _MOST_NUMBERS = 300, 200_000, 10**8
"""The limits on a polytope's dimension, on its listed monotonicity, and on a whole sample."""
_SPARSE_SHARE = 0.08
"""Inequalities with a larger share of nonzero entries are quicker as a dense matrix."""
_LOOKED_AT, _IDLE_GAIN = 20, 1e-7
"""A gain this small in one of so many draws shows that equalities hold it at 0."""
_FLAT_ALLOWANCE = 1e-9
"""In a flat polytope some gains are 0 throughout, and their rounding must not act as a facet."""


def require_polytope(description: Description, purpose: str) -> None:
    """Refuse constraints that are not linear, and a monotonicity too large to list."""
    if labels := description.nonlinear:
        raise InputError(
            f"{purpose} takes only linear statements, which {list_names(labels)} is not known to "
            "be. Write it by comparing quantities, or leave it out with problem.replace."
        )
    coordinates = description.coordinates
    listed = description.monotone and not coordinates.has_rays
    if listed and coordinates.listed_entries > _MOST_GAIN_ENTRIES:
        raise SizeLimitError(
            f"{purpose} lists every marginal gain, which here takes "
            f"{coordinates.listed_entries:,.0f} numbers; the limit is {_MOST_GAIN_ENTRIES:,}. Use "
            "k_additive=2, or a few chosen interactions."
        )


def read_request(description: Description, count: Any, purpose: str) -> int:
    """Return the number of measures to draw, if that can be done."""
    description.require_one_measure(purpose, "it walks through the polytope of that measure")
    count, size = whole_number("n_samples", count), description.coordinates.size
    if size > _MOST_COEFFICIENTS:
        raise SizeLimitError(
            f"{purpose} takes measures of up to {_MOST_COEFFICIENTS} coefficients, and these have "
            f"{size:,}. Use a smaller k_additive, or a few chosen interactions."
        )
    if count * size > _MOST_NUMBERS:
        raise SizeLimitError(
            f"n_samples is {count:,}; with {size} coefficients a measure, the limit is "
            f"{_MOST_NUMBERS // size:,}."
        )
    require_polytope(description, purpose)
    return count


def polytope_of(extremes: Extremes, box: FloatArray) -> tuple[list[Facets], Frame]:
    """Return the vectors of the measures for which some unknowns are feasible.

    Each row (low, high) of `box` adds a coordinate after those of the measure.
    """
    model, blocks = extremes.model, extremes.blocks
    matrix, bounds = on_measure_alone(extremes)

    def least(slopes: FloatArray) -> FloatArray:
        if (point := extremes.vertex(blocks.join(slopes))) is None:
            raise InputError(
                "With monotone=False these constraints leave the set function unbounded, so there "
                "is no uniform distribution. Bound it, or set monotone=True."
            )
        return point.normalized

    system = model.linear
    plain = system.matrix[system.equal & ~system.unknowns.any(axis=1)].toarray()
    equalities = np.vstack([model.coordinates.total, plain])
    frame, is_flat = find_frame(least, extremes.feasible.normalized, equalities)
    frame, coordinates, unlisted = _with_box(frame, box), model.coordinates, list[Facets]()
    if model.monotone and (incidence := _pairs_of_any_sign(coordinates)) is not None:
        incidence = np.pad(incidence, [(0, len(box)), (0, 0)])
        unlisted.append(PairFacets(incidence, _FLAT_ALLOWANCE * is_flat))
    elif model.monotone:
        gains: Any = (
            coordinates.compact_monotonicity(0) if coordinates.has_rays else coordinates.all_gains
        )
        matrix, bounds = sparse.vstack([matrix, gains]), np.append(bounds, np.zeros(gains.shape[0]))
    sides = np.vstack([np.eye(len(box)), -np.eye(len(box))])
    matrix = sparse.csr_array(sparse.block_diag([matrix, sparse.csr_array(sides)]))
    bounds = np.concatenate([bounds, box[:, 0], -box[:, 1]])
    return [*_listed(matrix, bounds, frame), *unlisted], frame


def uniform_vectors(extremes: Extremes, count: int, random_state: Any, verbose: Any) -> Draws:
    """Return vectors that are uniform on the polytope."""
    rng, verbose = read_seed(random_state), flag("verbose", verbose)
    draws = draw(*polytope_of(extremes, np.empty((0, 2))), count, rng, verbose=verbose)
    if draws.doubt:
        warn(
            f"The sample cannot be trusted to be uniform: {draws.doubt}. Use a smaller k_additive, "
            "or write the statements that leave next to no room as equalities."
        )
    return draws


def measures_of(model: Model, vectors: FloatArray) -> list[Any]:
    """Return the measures at points of the polytope, or without monotonicity set functions."""
    coordinates = model.coordinates
    vectors = vectors / (vectors @ coordinates.total)[:, np.newaxis]
    if not model.monotone:
        return [coordinates.to_function(vector, SetFunction) for vector in vectors]
    # A point inside is monotone as it is. Where equalities hold gains at 0, rounding needs mending.
    if min(coordinates.smallest_gains(x).min() for x in vectors[:_LOOKED_AT]) < _IDLE_GAIN:
        vectors = np.array([coordinates.made_monotone(x, normalized=True) for x in vectors])
    return [coordinates.to_function(vector, FuzzyMeasure) for vector in vectors]


def _with_box(frame: Frame, box: FloatArray) -> Frame:
    low, high = box.T
    widths = np.minimum(high - low, 2.0) / 4
    centre = np.append(frame.centre, np.clip(0.0, low + widths, high - widths))
    return Frame(centre, linalg.block_diag(frame.axes, np.diag(widths)[:, widths > FLAT]))


def _listed(matrix: sparse.csr_array, bounds: FloatArray, frame: Frame) -> list[Facets]:
    # An inequality that is constant on the hull is no facet, whatever rounding makes of its slack.
    reach = np.linalg.norm(matrix @ frame.axes, axis=1) * (frame.dimension + 2)
    if not (is_facet := (reach > FLAT / 10) & np.isfinite(bounds)).any():
        return []
    matrix, bounds = matrix[is_facet], np.minimum(bounds, matrix @ frame.centre)[is_facet]
    dense = matrix.nnz > _SPARSE_SHARE * np.prod(matrix.shape)
    return [ListedFacets(matrix.toarray() if dense else matrix, bounds)]


def _pairs_of_any_sign(coordinates: Coordinates) -> FloatArray | None:
    """Return which criteria each pair holds, if the coordinates are of criteria and such pairs."""
    if not coordinates.has_rays or coordinates.simple_measures().shape[1] == coordinates.size:
        return None
    meetings = [coordinates.meets((criterion,)) for criterion in range(coordinates.count)]
    return np.array(meetings, dtype=np.float64).T[coordinates.count :]
