"""Linear and quadratic parts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._conic import cp
from fuzzymeasure._coordinates.designs import Directions, dense
from fuzzymeasure._coordinates.direct_sum import repeated
from fuzzymeasure._coordinates.limits import MAX_DENSE_COEFFICIENTS
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.parts import SCORE_ERROR, Smooth
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._model.views import View
from fuzzymeasure._types import Expression, FloatArray


@dataclass(frozen=True, eq=False)
class Linear(Smooth):
    """slopes·vector + constant."""

    blocks: Blocks
    slopes: FloatArray
    constant: float = 0.0

    is_quadratic = True

    @property
    def lower_bound(self) -> float:
        return -math.inf if self.slopes.any() else self.constant

    @property
    def size(self) -> float:
        return float(np.abs(self.slopes).max())

    @property
    def least_size(self) -> float:
        return float(np.abs(self.slopes).min(initial=self.size, where=self.slopes != 0))

    def total(self, scores: FloatArray) -> float:
        return float(self.slopes @ scores + self.constant)

    def expression(self, variables: Variables) -> Expression:
        return variables.linear(self.slopes) + self.constant

    def perspective(self, variables: Variables) -> Expression:
        return variables.linear(self.slopes) + self.constant * variables.scale

    def lifted(self, view: View) -> "Linear":
        slopes = view.map(self.slopes[np.newaxis]).transposed(np.ones(view.number))
        return Linear(view.blocks, slopes, view.number * self.constant)

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self.slopes

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> float:
        return 0.0

    def hessian_bound(self, scores: FloatArray) -> float:
        return 0.0


@dataclass(frozen=True, eq=False)
class Quadratic(Smooth):
    """(x − centre)·form·(x − centre) + constant, on as many first variables as `centre` has."""

    blocks: Blocks
    form: Any
    centre: FloatArray
    constant: float = 0.0

    is_quadratic = True
    lower_bound = 0.0

    @property
    def size(self) -> float:
        return float(self.form.diagonal().max())

    def scores(self, vector: FloatArray) -> FloatArray:
        return vector[: self.centre.size] - self.centre

    def total(self, scores: FloatArray) -> float:
        return float(scores @ (self.form @ scores)) + self.constant

    def expression(self, variables: Variables) -> Expression:
        offset = variables.vector[: self.centre.size] - self.centre
        return cp.quad_form(offset, self.form, assume_PSD=True) + self.constant

    def perspective(self, variables: Variables) -> Expression:
        if self.centre.size > MAX_DENSE_COEFFICIENTS:
            raise SizeLimitError(
                "While the scale is free, a bound on Variance or Distance takes at most "
                f"{MAX_DENSE_COEFFICIENTS:,} coefficients. Fix the scale, or set k_additive."
            )
        offset = variables.vector[: self.centre.size] - self.centre * variables.scale
        factor = np.linalg.cholesky(dense(self.form)).T
        return cp.quad_over_lin(factor @ offset, variables.scale) + self.constant * variables.scale

    def lifted(self, view: View) -> "Quadratic":
        own = view.map(sparse.eye_array(self.centre.size)).matrix[:, view.blocks.measure]
        if view.number == 1 and own.nnz > MAX_DENSE_COEFFICIENTS:
            raise SizeLimitError(
                f"Variance and Distance of a mean take at most {MAX_DENSE_COEFFICIENTS:,} "
                "coefficients in all members. State them for each member instead."
            )
        form = sparse.csr_array(own.T @ repeated(self.form, view.number) @ own)
        centre = np.tile(self.centre, view.number) @ (own != 0)
        return Quadratic(view.blocks, form, centre, view.number * self.constant)

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self._padded(2 * (self.form @ scores))

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> FloatArray:
        measure, others = self.blocks.measure, self.blocks.others
        inner = self.form[measure, measure]
        inner = inner if directions is None else directions.matrix.T @ inner @ directions.matrix
        rest = self._padded(self.form.diagonal())[others]  # only the measure's entries interact
        hessian = np.diag(np.append(np.zeros(inner.shape[0]), rest))
        hessian[: inner.shape[0], : inner.shape[0]] = dense(inner)
        return 2 * hessian

    def hessian_bound(self, scores: FloatArray) -> FloatArray:
        return self._padded(2 * abs(self.form).sum(axis=1))

    def sensitivity(self, point: Point) -> float:
        step = SCORE_ERROR * math.sqrt(self.size)
        return step * (step + 2 * math.sqrt(abs(self.value(point) - self.constant)))

    def _padded(self, vector: FloatArray) -> FloatArray:
        return np.append(vector, np.zeros(self.blocks.size - vector.size))
