"""Kernel logistic regression, with its penalty and width chosen by cross-validation.

The score f minimises Σ log(1 + exp(−t·f(x))) + λ/2·‖f‖², in the space of the kernel K + 100.
The constant is an intercept that is all but free. Nothing is approximated.
"""

import warnings
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold

_CONSTANT = 100.0
_MAX_STEPS = 100
_TOLERANCE = 1e-5
"""On the Newton decrement, as a share of the objective. One more step follows, and squares it."""


class Polynomial:
    """The kernel x·z for degree 1 and (1 + x·z/m)² for degree 2, through its feature map."""

    def __init__(self, degree, rows):
        self.degree = degree
        self.design = self.basis(rows)

    def basis(self, X):
        constant, m = np.full((len(X), 1), np.sqrt(_CONSTANT + self.degree - 1)), X.shape[1]
        if self.degree == 1:
            return np.hstack([constant, X])
        i, j = np.triu_indices(m)
        products = X[:, i] * X[:, j] * np.where(i == j, 1, np.sqrt(2)) / m
        return np.hstack([constant, np.sqrt(2 / m) * X, products])

    def squared_norm(self, coefficients, scores):
        return coefficients @ coefficients

    def newton_step(self, coefficients, slopes, curvatures, penalty):
        hessian = self.design.T * curvatures @ self.design + penalty * np.eye(len(coefficients))
        return -np.linalg.solve(hessian, self.design.T @ slopes + penalty * coefficients)


class Gaussian:
    """The kernel exp(−‖x − z‖² / (m·width²)), with one coefficient a training row."""

    def __init__(self, width, rows):
        self.width, self.rows = width, rows
        self.design = self.basis(rows)

    def basis(self, X):
        distances = cdist(X, self.rows, "sqeuclidean")
        return np.exp(-distances / (X.shape[1] * self.width**2)) + _CONSTANT

    def squared_norm(self, coefficients, scores):
        return coefficients @ scores

    def newton_step(self, coefficients, slopes, curvatures, penalty):
        # The gradient and the Hessian both start with the factor K, which cancels.
        system = self.design.copy()
        system[np.diag_indices_from(system)] += penalty / curvatures
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        gradient = slopes + penalty * coefficients
        return -cho_solve(factor, gradient / curvatures, check_finite=False)


class KernelLogisticCV(ClassifierMixin, BaseEstimator):
    """The kernel logistic regression of boolean labels with the least held-out log loss.

    Args:
        degree: 1 for plain logistic regression, 2 for the quadratic kernel, None for the Gaussian.
        penalties: The values of λ to try, from the largest down.
        widths: The widths of the Gaussian kernel to try, for standardised columns.
        cv: The number of stratified folds.
    """

    def __init__(
        self,
        degree,
        penalties=(100.0, 10.0, 1.0, 0.1, 0.01, 0.001, 0.0001),
        widths=(5.0, 2.0, 0.8),
        cv=3,
    ):
        self.degree = degree
        self.penalties = penalties
        self.widths = widths
        self.cv = cv

    def fit(self, X, y):
        X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=bool)
        shapes = self.widths if self.degree is None else [self.degree]
        folds = StratifiedKFold(self.cv, shuffle=True, random_state=0).split(X, y)
        losses = np.zeros((len(shapes), len(self.penalties)))
        for (train, test), (place, shape) in product(folds, enumerate(shapes)):
            kernel, path = self._path(shape, X[train], y[train], self.penalties)
            losses[place] += _log_loss(path @ kernel.basis(X[test]).T, y[test], ~y[test])
        place, last = np.unravel_index(losses.argmin(), losses.shape)
        self.kernel_, path = self._path(shapes[place], X, y, self.penalties[: last + 1])
        self.coefficients_, self.penalty_ = path[-1], self.penalties[last]
        self.classes_ = np.array([False, True])
        return self

    def decision_function(self, X):
        return self.kernel_.basis(np.asarray(X, dtype=float)) @ self.coefficients_

    def _path(self, shape, X, y, penalties):
        """Return the kernel and one row of coefficients a penalty. Equal rows count as one."""
        rows, kind = np.unique(X, axis=0, return_inverse=True)
        positives, negatives = (np.bincount(kind.ravel(), labels) for labels in (y, ~y))
        kernel = (Gaussian if self.degree is None else Polynomial)(shape, rows)
        path = [np.zeros(kernel.design.shape[1])]
        for penalty in penalties:
            path.append(_minimise(kernel, positives, negatives, penalty, start=path[-1]))
        return kernel, np.array(path[1:])


def _log_loss(scores, positives, negatives):
    return np.logaddexp(0, -scores) @ positives + np.logaddexp(0, scores) @ negatives


def _minimise(kernel, positives, negatives, penalty, start):
    """Take Newton steps, each halved until the objective falls."""

    def objective(coefficients, scores):
        norm = kernel.squared_norm(coefficients, scores)
        return _log_loss(scores, positives, negatives) + penalty / 2 * norm

    coefficients, scores = start, kernel.design @ start
    value = objective(coefficients, scores)
    for _ in range(_MAX_STEPS):
        up, down = expit(scores), expit(-scores)
        curvatures = np.maximum((positives + negatives) * up * down, 1e-30)
        step = kernel.newton_step(
            coefficients, negatives * up - positives * down, curvatures, penalty
        )
        change = kernel.design @ step
        decrement = curvatures @ change**2 + penalty * kernel.squared_norm(step, change)
        if decrement <= _TOLERANCE * value:
            return coefficients + step
        while (lower := objective(coefficients + step, scores + change)) > value:
            step, change = step / 2, change / 2
        coefficients, scores, value = coefficients + step, scores + change, lower
    warnings.warn("Kernel logistic regression did not converge.", ConvergenceWarning, stacklevel=2)
    return coefficients
