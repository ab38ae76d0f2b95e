"""All the absolute values in a model's objective, as one list of scores."""

from itertools import accumulate, pairwise

import numpy as np

from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import of_kind
from fuzzymeasure._model.regularisers import Absolutes, Lasso
from fuzzymeasure._model.score_map import ScoreMap
from fuzzymeasure._types import FloatArray


class L1Terms:
    """The scores that have a weight, each in its unit. Penalties on the same ones share theirs."""

    def __init__(self, model: Model) -> None:
        plain = [part for part in model.parts if isinstance(part, Lasso)]
        others = [s for s in of_kind(model.summands, Absolutes) if s.part not in plain]
        self._groups = [(plain, model.l1_weights)] if plain else []
        self._groups += [([part], weight * part.weights) for weight, part, _ in others]
        self._parts = [parts[0] for parts, _ in self._groups]
        self.maps: list[ScoreMap] = [part.map for part in self._parts]
        every = np.concatenate([np.empty(0), *(weights for _, weights in self._groups)])
        self._ends = [0, *accumulate(weights.size for _, weights in self._groups)]
        self._size, self._used = model.blocks.size, every > 0
        units = [part.unit for part in self._parts]
        self._units = np.repeat(units, np.diff(self._ends))[self._used]
        self.weights = every[self._used] * self._units

    def scores(self, vector: FloatArray) -> FloatArray:
        each = (part.scores(vector) for part in self._parts)
        return np.concatenate([np.empty(0), *each])[self._used] / self._units

    def moves(self, step: FloatArray) -> FloatArray:
        """Return what a step adds to the scores. Their difference would round a short one away."""
        each = (np.resize(part.map.apply(step), part.weights.size) for part in self._parts)
        return np.concatenate([np.empty(0), *each])[self._used] / self._units

    def transposed(self, slopes: FloatArray) -> FloatArray:
        each = zip(self.maps, self._by_map(slopes / self._units), strict=True)
        return sum((own.transposed(part) for own, part in each), np.zeros(self._size))

    def matrix(self) -> FloatArray:
        each = (own.columns(np.ones(self._size, np.bool_)) for own in self.maps)
        return np.vstack([np.empty((0, self._size)), *each])[self._used] / self._units[:, None]

    def by_map(self, curvatures: FloatArray) -> list[FloatArray]:
        """Turn the curvature in each score into that in each row of each map."""
        return self._by_map(curvatures / self._units**2)

    def _by_map(self, each: FloatArray) -> list[FloatArray]:
        return [part.by_row(own) for part, own in zip(self._parts, self._split(each), strict=True)]

    def _split(self, each: FloatArray) -> list[FloatArray]:
        every = np.zeros(self._used.size)
        every[self._used] = each
        return [every[start:end] for start, end in pairwise(self._ends)]

    def subgradients(self, slopes: FloatArray) -> dict[object, Subgradient]:
        """Return those of the penalties, given the slopes of their weighted sum."""
        each = zip(self._groups, self._split(slopes / self.weights), strict=True)
        return {part: Subgradient(own) for (parts, _), own in each for part in parts}
