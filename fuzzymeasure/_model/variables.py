"""A model's variables in CVXPY."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._conic.rescaling import rewritten
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._types import Expression, FloatArray


@dataclass(eq=False)
class Variables:
    """The variables, and the constraints that parts bring with them."""

    blocks: Blocks
    vector: Expression
    free_scale: bool
    """As for a model."""
    constraints: list[Expression] = field(default_factory=list)
    subgradients: dict[object, Callable[[], FloatArray]] = field(default_factory=dict)
    """For some parts, how to read their slopes, times their weight, from the solved program."""
    divisors: dict[int, Expression] = field(default_factory=dict)
    """By its `id`, the scale by which a constraint on a normalised measure was multiplied."""
    reads_others: bool = False
    """Whether anything but the measures has been asked for."""
    _entries: dict[int, tuple[Expression, int, float]] = field(default_factory=dict)
    """By its `id`, each multiple of a single entry that `linear` gave, with place and factor."""

    @cached_property
    def measure(self) -> Expression:
        return self.vector[self.blocks.measure]

    @cached_property
    def scale(self) -> Expression:
        """For a model of one measure: its total where that is free, and otherwise 1."""
        return self.linear(self.blocks.total) if self.free_scale else cp.Constant(1.0)

    def at(self, entries: slice) -> Expression:
        """Return some entries of the extended vector."""
        blocks = self.blocks
        if entries.start < blocks.size:
            self.reads_others |= entries.stop > blocks.space.size
            return self.vector[entries]
        self.reads_others |= blocks.extension[entries].indices.max() >= blocks.space.size
        return self._means[entries.start - blocks.size : entries.stop - blocks.size]

    def linear(self, slopes: FloatArray) -> Expression:
        """Return slopes·vector. Leaving the zeros out spares CVXPY the 0·∞ in its bounds."""
        self.reads_others |= bool(slopes[self.blocks.others].any())
        used = np.flatnonzero(slopes)
        if used.size != 1:
            return slopes[used] @ self.vector[used] if used.size else cp.Constant(0.0)
        place, factor = int(used[0]), float(slopes[used[0]])
        entry = self.vector[place] if factor == 1 else factor * self.vector[place]
        if place < self.blocks.space.size:  # an unknown gets its unit from where it stands alone
            self._entries[id(entry)] = entry, place, factor
        return entry

    def gathered(self, root: Expression) -> Expression:
        """Return the tree with one selection for each `cp.hstack` of single entries.

        A callback may stack thousands, and CVXPY evaluates and compiles them one by one.
        """
        stack = type(cp.hstack([0.0]))

        def change(original: Expression, node: Expression) -> Expression:
            if not isinstance(original, stack):
                return node
            scalars = (a.args[0] if isinstance(a, cp.reshape) else a for a in original.args)
            found: Any = [self._entries.get(id(scalar)) for scalar in scalars]
            if None in found or original.ndim != 1:
                return node
            _, places, factors = zip(*found, strict=True)
            return cp.multiply(np.array(factors), self.vector[np.array(places)])

        return rewritten(root, change)

    def plain(self, expression: Expression) -> Expression:
        """Return a bare variable that equals an affine expression, by the last of `constraints`.

        CVXPY derives wrong bounds from a product with a matrix that holds zeros, and some solvers
        then call a wrong answer optimal. A bare variable gives it nothing to derive.
        """
        variable = cp.Variable(expression.shape)
        self.constraints.append(expression == variable)
        return variable

    def scores_of(self, part: object, scores: Expression, weights: Any) -> Expression:
        """Return a part's scores as a bare variable, whose duals over `weights` are its slopes.

        That also keeps an atom that uses the scores twice from copying their matrix.
        """
        variable, definition = self.plain(scores), self.constraints[-1]
        self.subgradients[part] = lambda: definition.dual_value / (weights + (weights == 0))
        return variable

    @cached_property
    def _means(self) -> Expression:
        size = self.blocks.size
        return self.plain(self.blocks.extension[size:] @ self.vector[:size])
