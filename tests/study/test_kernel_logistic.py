"""Kernel logistic regression against scikit-learn's logistic regression on a root of the kernel."""

import numpy as np
import pytest
from kernel_logistic import KernelLogisticCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, pairwise
from sklearn.model_selection import StratifiedKFold

RNG = np.random.default_rng(0)
X = RNG.integers(0, 4, (150, 3)) - 1.5  # most rows are repeated, some with both labels
Y = X[:, 0] * X[:, 1] + X[:, 2] + RNG.logistic(size=150) > 0


def reference_scores(degree, width, penalty, train):
    kernel = {
        1: pairwise.linear_kernel(X),
        2: pairwise.polynomial_kernel(X, degree=2),
        None: pairwise.rbf_kernel(X, gamma=1 / (3 * width**2)),
    }[degree]
    values, vectors = np.linalg.eigh(kernel + 100)
    root = vectors[:, values > 1e-10] * np.sqrt(values[values > 1e-10])
    model = LogisticRegression(
        C=1 / penalty, fit_intercept=False, solver="newton-cholesky", tol=1e-9
    )
    return model.fit(root[train], Y[train]).decision_function(root)


@pytest.mark.parametrize("degree", [1, 2, None])
@pytest.mark.parametrize("penalty", [10.0, 0.01])
def test_scores_are_those_of_the_exact_kernel_on_old_and_new_rows(degree, penalty):
    model = KernelLogisticCV(degree, [penalty], [2.0]).fit(X[:90], Y[:90])
    expected = reference_scores(degree, 2.0, penalty, slice(90))
    assert model.decision_function(X) == pytest.approx(expected, abs=1e-3)


def test_the_candidate_with_the_least_held_out_loss_is_refitted():
    def held_out(candidate):
        scores = np.zeros(len(Y))
        for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, Y):
            scores[test] = reference_scores(None, *candidate, train)[test]
        return log_loss(Y, 1 / (1 + np.exp(-scores)))

    widths, penalties = [20.0, 2.0, 0.3], [10.0, 0.1, 0.001]
    best = min(((width, penalty) for width in widths for penalty in penalties), key=held_out)
    model = KernelLogisticCV(None, penalties, widths).fit(X, Y)
    assert (model.kernel_.width, model.penalty_) == best
    expected = reference_scores(None, *best, slice(None))
    assert model.decision_function(X) == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("degree", [1, 2, None])
def test_separable_labels_converge(degree):
    labels = X[:, 0] > 0
    assert ((KernelLogisticCV(degree).fit(X, labels).decision_function(X) > 0) == labels).all()
