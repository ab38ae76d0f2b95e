"""Made-up choices, their likelihood by definition, and losses as a user would write them."""

import cvxpy as cp
import numpy as np

import fuzzymeasure as fm
from tests import brute_force


def offers(seed=0, count=60, m=4, sizes=(1, 2, 3, 5), scale=6.0):
    """Return shuffled rows, their utilities with Gumbel noise, and their situations."""
    rng = np.random.default_rng(seed)
    situation = rng.permutation(np.repeat(np.arange(count), rng.choice(sizes, count)))
    X, values = rng.random((situation.size, m)), brute_force.random_measure(rng, m)
    clean = np.array([brute_force.choquet(values, row) for row in X])
    return X, scale * clean + rng.gumbel(size=situation.size), situation


def rows_of(situation):
    return [np.flatnonzero(situation == label) for label in np.unique(situation)]


def ranks_of(utilities, situation):
    ranks = np.zeros(situation.size)
    for rows in rows_of(situation):
        ranks[rows[np.argsort(-utilities[rows])]] = 1 + np.arange(rows.size)
    return ranks


def choices(seed=0, **arguments):
    X, utilities, situation = offers(seed, **arguments)
    return X, ranks_of(utilities, situation) == 1, situation


def mean_loss(scores, chosen, situation):
    return np.mean(
        [
            -np.log(np.exp(scores[rows][chosen[rows]][0]) / np.exp(scores[rows]).sum())
            for rows in rows_of(situation)
        ]
    )


def softmax_in_cvxpy(scores, chosen):
    return cp.log_sum_exp(scores) - scores @ chosen


def optimum(X, chosen, situation, k=2, l1=0, l2=0, scale=None, shapley=0, loss=softmax_in_cvxpy):
    """The plain program: one variable a Möbius coefficient, and one term a situation."""
    m = X.shape[1]
    subsets = brute_force.subsets(m, k)[1:]
    mobius = cp.Variable(len(subsets))
    scores = np.column_stack([X[:, t].min(axis=1) for t in subsets]) @ mobius
    gains = [
        [i in t and set(t) <= {i, *others} for t in subsets]
        for i in range(m)
        for others in brute_force.subsets([j for j in range(m) if j != i])
    ]
    constraints = [np.array(gains, float) @ mobius >= 0]
    constraints += [np.array([(0 in t) / len(t) - shapley for t in subsets]) @ mobius >= 0]
    constraints += [cp.sum(mobius) == scale] if scale else []
    losses = [loss(scores[rows], 1.0 * chosen[rows]) for rows in rows_of(situation)]
    objective = cp.mean(cp.hstack(losses)) + l1 * cp.norm1(mobius) + l2 * cp.sum_squares(mobius)
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")


def solved(objective, solver="auto", k_additive=2, **arguments):
    solution = fm.Problem(k_additive=k_additive, objective=objective, **arguments).solve(solver)
    assert solution.report.status == "optimal"
    return solution


class OwnSoftmax(fm.ChoiceLoss):
    def value(self, score, y):
        return np.log(np.exp(score).sum(axis=1)) - (y * score).sum(axis=1)


class FullSoftmax(OwnSoftmax):
    def slope(self, score, y):
        odds = np.exp(score)
        return odds / odds.sum(axis=1, keepdims=True) - y

    def curvature(self, score, y):
        p = self.slope(score, 0 * y)
        return p[:, :, None] * np.eye(y.shape[1]) - p[:, :, None] * p[:, None, :]

    def expression(self, score, y):
        return cp.log_sum_exp(score, axis=1) - cp.sum(cp.multiply(y, score), axis=1)


class SquaredShortfall(fm.ChoiceLoss):
    """Smooth, with a curvature that jumps."""

    def value(self, score, y):
        lead = (y * score).sum(axis=1, keepdims=True) - score
        return (np.maximum(1 - y - lead, 0) ** 2).sum(axis=1)

    def plain(self, scores, chosen):
        return cp.sum_squares(cp.pos(1 - chosen - scores @ chosen + scores))


class AgainstNothing(fm.ChoiceLoss):
    """The level of the scores matters to it."""

    def value(self, score, y):
        return (
            np.log1p(np.exp(score).sum(axis=1)) - (y * score).sum(axis=1) + 0.01 * (score**2).sum(1)
        )

    def plain(self, scores, chosen):
        with_nothing = cp.log_sum_exp(cp.hstack([scores, np.zeros(1)]))
        return with_nothing - scores @ chosen + 0.01 * cp.sum_squares(scores)


class WorstRival(fm.ChoiceLoss):
    """Crammer and Singer's hinge, which has kinks."""

    def value(self, score, y):
        return (score + 1 - y).max(axis=1) - (y * score).sum(axis=1)

    def expression(self, score, y):
        return cp.max(score + 1 - y, axis=1) - cp.sum(cp.multiply(y, score), axis=1)

    def plain(self, scores, chosen):
        return cp.max(scores + 1 - chosen) - scores @ chosen
