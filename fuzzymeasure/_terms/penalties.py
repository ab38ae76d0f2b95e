"""Terms that hold the Möbius coefficients back."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.designs import SparseDesign
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, one_of
from fuzzymeasure._inputs.criteria import positions, read_subset
from fuzzymeasure._measures.inner_products import incidence
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.regularisers import Absolutes, GroupLasso, Lasso, Ridge, Squares
from fuzzymeasure._model.score_map import ScoreMap
from fuzzymeasure._terms.functions import UserFunction
from fuzzymeasure._terms.term import MeasureTerm
from fuzzymeasure._types import FloatArray, IntArray, Name, Subset


class MobiusPenalty(UserFunction, MeasureTerm):
    """Σ |γ·m(T)| for `norm=1`, or Σ (γ·m(T))² for `norm=2`.

    The first makes coefficients 0, but at a fixed scale it is constant on belief functions.

    Args:
        norm: 1 or 2.
        weights: `weights(subset)` multiplies that subset's summand, and is 0 or more. The subset
            is a tuple of names. With `lambda subset: len(subset) - 1`, only interactions cost.
        of: a variable, or a linear combination of variables with the same criteria. Of a
            `LinearVariable`, each column counts as a single criterion.
    """

    _needs_fixed_scale, _takes_combinations = False, True
    _function: Any = None

    def __init__(
        self,
        norm: Literal[1, 2] = 1,
        weights: Callable[[tuple[Name, ...]], float] | None = None,
        *,
        of: Any = None,
    ) -> None:
        self._keep_of(of)
        self._norm = one_of("norm", norm, (1, 2))
        self._shown = f"norm={self._norm}"
        if weights is not None:
            self._keep_function(weights, "weights")
            self._shown = f"norm={self._norm}, weights={self._function_name}"

    def _saved(self) -> dict[str, Any]:
        weights = None if self._function is None else self._f
        return {"norm": self._norm, "weights": weights, "of": self._of}

    def _bind_alone(self, blocks: Blocks) -> Part:
        coordinates = blocks.coordinates
        weights = blocks.units.scale**self._norm * self._weights(coordinates)
        if not weights.any():
            return Linear(blocks, blocks.join())
        if not coordinates.is_symmetric and weights.size == coordinates.size:
            return (Lasso if self._norm == 1 else Ridge)(blocks, _coefficients(blocks), weights)
        # A coefficient is as much smaller as it has more copies, so the scores take their number.
        factors = sparse.diags_array(coordinates.copies ** (1 / self._norm), format="csr")
        together = SparseDesign(factors @ coordinates.mobius_design().matrix)
        kind = Absolutes if self._norm == 1 else Squares
        return kind(blocks, ScoreMap.of_measure(blocks, together), weights)

    def _weights(self, coordinates: Coordinates) -> FloatArray:
        if self._function is None:
            return np.ones(coordinates.copies.size)
        criteria, (subsets, places) = coordinates.criteria, coordinates.every_subset()
        with self._calling() as function:
            each = [self._weight(function, tuple(criteria[i] for i in s)) for s in subsets]
        return np.bincount(places, each) / coordinates.copies

    @staticmethod
    def _weight(function: Callable[..., Any], subset: tuple[Name, ...]) -> float:
        try:
            weight = function(subset)
        except Exception as error:
            raise InputError(
                f"weights({subset!r}) failed with {error!r}. It must take every subset, as a tuple."
            ) from error
        weight = float(weight) if isinstance(weight, bool | np.bool_) else weight
        return finite_number(f"weights({subset!r})", weight, at_least=0)


class GroupPenalty(MeasureTerm):
    """The sum of each group's Euclidean norm of γ·m(T), which makes whole groups 0.

    That takes a free scale: at a fixed one the coefficients sum to 1, and it mostly spreads them.

    Args:
        groups: each a list of subsets; they may overlap. By default there is one per criterion, of
            all the subsets that hold it, so that criteria drop out of the model. For k ≥ 3 those
            overlap so much that few do.
        of: as for `MobiusPenalty`.
    """

    _needs_fixed_scale, _takes_combinations = False, True
    _norm = 1
    """The power of γ by which it grows."""

    def __init__(self, groups: Iterable[Iterable[Subset]] | None = None, *, of: Any = None) -> None:
        self._keep_of(of)
        self._groups = None if groups is None else _read_groups(groups)
        self._shown = "" if self._groups is None else f"<{len(self._groups)} groups>"

    def _bind_alone(self, blocks: Blocks) -> Part:
        groups = [group for group in self._places(blocks.coordinates) if group.size]
        weights = np.full(sum(map(len, groups)), blocks.units.scale)
        if not groups:
            return Linear(blocks, blocks.join())
        layout = np.concatenate(groups), np.array([group.size for group in groups])
        width = blocks.coordinates.copies.size
        return GroupLasso(blocks, _coefficients(blocks), weights, *layout, width)

    def _places(self, coordinates: Coordinates) -> list[IntArray]:
        """Return where each group's coefficients stand. Those past k_additive are 0 anyway."""
        subsets, every = coordinates.every_subset()
        if self._groups is None:
            holders = incidence(subsets, coordinates.count).tocsc()
            return np.split(every[holders.indices], holders.indptr[1:-1])
        places = dict(zip(subsets, every.tolist(), strict=True))
        groups = [{positions(subset, coordinates.criteria) for subset in g} for g in self._groups]
        return [np.array(sorted(places[s] for s in group if s in places)) for group in groups]


def _coefficients(blocks: Blocks) -> ScoreMap:
    return ScoreMap.of_measure(blocks, blocks.coordinates.mobius_design())


def _read_groups(groups: Any) -> tuple[tuple[tuple[Name, ...], ...], ...]:
    def listed(given: Any) -> list[Any]:
        if isinstance(given, str) or not isinstance(given, Iterable) or not (items := list(given)):
            raise InputError(
                "groups must be a list of groups, each a list of one or more subsets, as in "
                f"[[['a'], ['a', 'b']], [['c']]]; it holds {given!r}."
            )
        return items

    return tuple(tuple(read_subset(subset) for subset in listed(group)) for group in listed(groups))
