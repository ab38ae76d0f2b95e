"""The plain CVXPY program of a `Case`: the oracle for several measures.

It shares no code with the package: one variable a Möbius coefficient of γ·μ, and every gain a row.
"""

import operator
from math import factorial, log

import cvxpy as cp
import numpy as np

from tests import brute_force
from tests.several import cases
from tests.several.cases import MEAN, Linear, Measure

SENSES = {">=": operator.ge, "<=": operator.le, "==": operator.eq}


def all_subsets(m):
    return brute_force.subsets(m)[1:]


def min_terms(X):
    return np.column_stack([X[:, t].min(axis=1) for t in all_subsets(X.shape[1])])


def gain_rows(m):
    """Return the slopes of every marginal gain, and Shapley's weight of each."""
    edges = [(i, s) for i in range(m) for s in brute_force.subsets(sorted(set(range(m)) - {i}))]
    rows = [[i in t and set(t) <= {i, *s} for t in all_subsets(m)] for i, s in edges]
    shares = [factorial(len(s)) * factorial(m - len(s) - 1) / factorial(m) for _, s in edges]
    return np.array(rows, dtype=float), np.array(shares)


def index_slopes(kind, m, argument):
    """Return the slopes of an index in the Möbius coefficients. Criteria are positions."""
    slope = {
        "scale": lambda t: 1,
        "Value": lambda t: set(t) <= set(argument),
        "Mobius": lambda t: t == argument,
        "Shapley": lambda t: (argument[0] in t) / len(t),
        "Interaction": lambda t: set(argument) <= set(t) and 1 / (len(t) - len(argument) + 1),
        "Orness": lambda t: (m - len(t)) / (len(t) + 1) / (m - 1),
        "Choquet": lambda t: min(argument[i] for i in t),
    }[kind]
    return np.array([slope(t) for t in all_subsets(m)], dtype=float)


class Plain:
    def __init__(self, case):
        self.variables, self.unknowns = case.variables, {}
        self.free, self.embeddings, self.constraints = {}, {}, {"built in": []}
        for name, variable in case.variables.items():
            self.embeddings[name] = self._embedding(variable)
            for member in variable.members or [None]:
                self.free[name, member] = cp.Variable(self.embeddings[name].shape[1])
            if isinstance(variable, Measure):
                self.constraints["built in"] += self._built_in(name, variable)
        self.objective = sum(weight * self.term(term) for weight, term in case.objective)
        self.constraints |= {label: self._rows(each) for label, each in case.constraints.items()}

    def optimum(self):
        """Return the least objective, or None if Clarabel is not sure of it."""
        rows = [row for each in self.constraints.values() for row in each]
        for tolerance, step in [(1e-10, 0.8), (1e-9, 0.8), (1e-9, 0.6)]:
            program = cp.Problem(cp.Minimize(self.objective), rows)
            tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
            try:
                program.solve(solver=cp.CLARABEL, max_step_fraction=step, **tight)
            except cp.SolverError:
                continue
            if program.status == cp.OPTIMAL:
                return program.value
        return None

    def move_to(self, coefficients, unknowns):
        """Take all coefficients of each (name, member), of which the forbidden ones must be 0."""
        for (name, member), variable in self.free.items():
            embedding, given = self.embeddings[name], coefficients[name, member]
            variable.value = given @ embedding
            assert np.abs(embedding @ variable.value - given).max() < 1e-9, (name, member)
        for name, variable in self.unknowns.items():
            variable.value = unknowns[name]

    def violations(self):
        return {
            label: max((np.max(row.violation()) for row in rows), default=0.0)
            for label, rows in self.constraints.items()
        }

    def each(self, of):
        """Return the coefficients that `of` stands for: one vector, or one for each member."""
        members = self.variables[of.name].members or [None]
        every = {one: self.embeddings[of.name] @ self.free[of.name, one] for one in members}
        if of.member == MEAN:
            return [sum(every.values()) / len(every)]
        return list(every.values()) if of.member is None else [every[of.member]]

    def scores(self, scores):
        total = scores.shift
        for of, X, factor, member in scores.summands:
            variable = self.variables[of.name]
            design = X if isinstance(variable, Linear) else min_terms(X)
            owners = [1.0] if member is None else [member == one for one in variable.members]
            for owned, vector in zip(owners, self.each(of), strict=True):
                total = total + (design * np.reshape(factor * owned, (-1, 1))) @ vector
        if scores.level_factor:
            total = total + scores.level_factor * self._unknown("level")
        return cp.multiply(scores.factor, total)

    def term(self, term):
        match term:
            case cases.Risk(loss, scores, y, weights, unit):
                weights = np.ones(len(y)) if weights is None else weights
                return weights / weights.sum() @ _losses(loss, self.scores(scores), y, unit)
            case cases.Choices(scores, chosen, situation):
                return self._choices(self.scores(scores), chosen.astype(float), situation)
            case cases.Penalty(norm, combination):
                return sum(self._penalty(norm, vector) for vector in self._combined(combination))
            case cases.Rule(kind, of):
                return sum(self._rule(kind, of, vector) for vector in self.each(of))
            case cases.Disagreement(first, second):
                return cp.norm2(self._first_weights(first) - self._first_weights(second))
        return sum(self._quantity(term))

    @staticmethod
    def _embedding(variable):
        if isinstance(variable, Linear):
            return np.eye(len(variable.columns))
        m = len(variable.criteria)
        allowed = brute_force.subsets(m, variable.k)[1:]
        if variable.interactions is not None:
            allowed = brute_force.parts(m, variable.interactions)
        return np.array([[s == t for t in allowed] for s in all_subsets(m)], dtype=float)

    def _built_in(self, name, variable):
        gains, _ = gain_rows(len(variable.criteria))
        for vector in self.each(cases.Of(name)):
            total = cp.sum(vector)
            yield total >= 0 if variable.scale == "free" else total == variable.scale
            if variable.monotone:
                yield gains @ vector >= 0

    def _unknown(self, name):
        return self.unknowns.setdefault(name, cp.Variable())

    @staticmethod
    def _choices(scores, counts, situation):
        groups = [np.flatnonzero(situation == one) for one in np.unique(situation)]
        total = -counts @ scores
        for size in {len(rows) for rows in groups}:
            alike = np.array([rows for rows in groups if len(rows) == size])
            table = cp.vstack([scores[column] for column in alike.T])
            total = total + counts[alike].sum(axis=1) @ cp.log_sum_exp(table, axis=0)
        return total / counts.sum()

    def _combined(self, combination):
        return _summed([(factor, self.each(of)) for factor, of in combination])

    @staticmethod
    def _penalty(norm, vector):
        if norm != "groups":
            return cp.norm1(vector) if norm == 1 else cp.sum_squares(vector)
        m = vector.size.bit_length()
        holders = [[j for j, t in enumerate(all_subsets(m)) if i in t] for i in range(m)]
        return sum(cp.norm2(vector[group]) for group in holders)

    def _rule(self, kind, of, vector):
        m = len(self.variables[of.name].criteria)
        rows, shares = gain_rows(m)
        gains = rows @ vector / self.variables[of.name].scale
        if kind == "variance":
            return (shares @ cp.square(gains) - 1 / m) / (1 - 1 / m)
        if kind == "distance":
            return shares @ cp.square(gains - rows[:, 0])
        # The slight shift keeps a gain that rounding makes negative within the domain.
        return -shares @ cp.entr(gains + 1e-13) / log(m)

    def _first_weights(self, of):
        variable, (vector,) = self.variables[of.name], self.each(of)
        if isinstance(variable, Linear):
            return vector[:2]
        slopes = [index_slopes("Shapley", len(variable.criteria), (i,)) for i in (0, 1)]
        return np.array(slopes) @ vector

    def _is_homogenised(self, quantity):
        is_index = isinstance(quantity, cases.Index) and quantity.kind != "scale"
        return is_index and self.variables[quantity.of.name].scale == "free"

    def _quantity(self, quantity):
        """Return it for each member. An index of a measure with a free scale comes times γ."""
        if isinstance(quantity, cases.Unknown):
            return [self._unknown(quantity.name)]
        kind, of, argument = quantity
        variable = self.variables[of.name]
        slopes = index_slopes(kind, len(variable.criteria), argument)
        divisor = 1.0 if kind == "scale" or variable.scale == "free" else variable.scale
        return [slopes @ vector / divisor for vector in self.each(of)]

    def sides(self, summands):
        """Return the left side of a statement for each member, with the factor on its bound."""
        sums = _summed([(factor, self._quantity(each)) for factor, each in summands])
        first = summands[0][1]
        if self._is_homogenised(first):
            return list(zip(sums, map(cp.sum, self.each(first.of)), strict=True))
        return [(left, 1.0) for left in sums]

    def _rows(self, constraint):
        match constraint:
            case cases.Statement(summands, sense, bound):
                return [SENSES[sense](left, bound * by) for left, by in self.sides(summands)]
            case cases.Structure(kind, of):
                m = len(self.variables[of.name].criteria)
                return [self._structure(kind, m, vector) for vector in self.each(of)]
        return [self.term(constraint.term) <= constraint.most]

    @staticmethod
    def _structure(kind, m, vector):
        subsets = all_subsets(m)
        if kind == "NonnegativeMobius":
            return vector >= 0
        if kind == "NoInteraction":  # between the first criterion and the others
            return vector[[j for j, t in enumerate(subsets) if 0 in t and len(t) > 1]] == 0
        if kind == "MarginalGains":
            return gain_rows(m)[0] @ vector >= 0.1 * cp.sum(vector)
        pairs = [set(t) for t in subsets if len(t) == 2]
        rows = [
            [p <= set(t) <= set(s) for t in subsets] for p in pairs for s in subsets if p <= set(s)
        ]
        second_differences = np.array(rows, dtype=float) @ vector
        return second_differences >= 0 if kind == "Supermodular" else second_differences <= 0


def _losses(name, s, y, unit):
    return {
        "squared": lambda: cp.square(s - y),
        "absolute": lambda: cp.abs(s - y),
        "huber": lambda: cp.huber(s - y, 0.05 * unit),
        "quantile": lambda: cp.maximum(0.8 * (y - s), -0.2 * (y - s)),
        "tube": lambda: cp.pos(cp.abs(s - y) - 0.02 * unit),
        "logistic": lambda: cp.logistic(-cp.multiply(y, s)),
        "hinge": lambda: cp.pos(1 - cp.multiply(y, s)),
        "squared_hinge": lambda: cp.square(cp.pos(1 - cp.multiply(y, s))),
        "poisson": lambda: cp.exp(s) - cp.multiply(y, s),
    }[name]()


def _summed(summands):
    """Add pairs of a factor and a list, member by member. A list of one holds for all members."""
    count = max(len(each) for _, each in summands)
    return [sum(f * each[at % len(each)] for f, each in summands) for at in range(count)]
