"""A `Case` as a user would state it to the package."""

import operator
from functools import reduce

import cvxpy as cp
import numpy as np
import pandas as pd

import fuzzymeasure as fm
from tests import brute_force
from tests.several import cases
from tests.several.cases import MEAN, Linear

SENSES = {">=": operator.ge, "<=": operator.le, "==": operator.eq}


class Stated:
    def __init__(self, case):
        self.case = case
        self.variables = {name: _variable(name, each) for name, each in case.variables.items()}
        self.objective = _total(weight * self.term(term) for weight, term in case.objective)
        constraints = {label: self._constraint(each) for label, each in case.constraints.items()}
        self.problem = fm.Problem(objective=self.objective, constraints=constraints)

    def measures(self, solution, name):
        """Return a variable's measures by member, which is None if it has no members."""
        if self.case.variables[name].members:
            return solution[self.variables[name]]
        try:
            return {None: solution[self.variables[name]]}
        except fm.DegenerateScaleError:
            return {None: None}

    def coefficients(self, solution):
        """Return all Möbius coefficients of γ·μ, or the linear ones, by (name, member)."""
        found = {}
        for name, variable in self.case.variables.items():
            if isinstance(variable, Linear):
                answer = solution[self.variables[name]]
                for member in variable.members or [None]:
                    row = answer if member is None else answer.loc[member]
                    found[name, member] = row[list(variable.columns)].to_numpy()
                continue
            subsets = brute_force.subsets(len(variable.criteria))[1:]
            for member, measure in self.measures(solution, name).items():
                found[name, member] = np.zeros(len(subsets))
                if measure is not None:
                    scale = solution.evaluate(self.of(cases.Of(name, member)).scale)
                    values = scale * measure.to_values(order="binary")
                    found[name, member] += [brute_force.mobius(values, t) for t in subsets]
        return found

    def of(self, of):
        variable = self.variables[of.name]
        if of.member is None:
            return variable
        return variable.mean() if of.member == MEAN else variable[of.member]

    def scores(self, scores):
        summands = []
        for of, X, factor, member in scores.summands:
            table = pd.DataFrame(X, columns=self._names(of)).iloc[:, ::-1]  # names must decide
            rows = self.of(of).scores(table, **({} if member is None else {"member": member}))
            summands.append(factor * rows)
        total = _total(summands) + scores.shift
        if scores.level_factor:
            total = total + scores.level_factor * fm.Unknown("level")
        return total * scores.factor

    def term(self, term):
        match term:
            case cases.Risk(loss, scores, y, weights, unit):
                return fm.EmpiricalRisk(_loss(loss, unit), self.scores(scores), y, weights)
            case cases.Choices(scores, chosen, situation):
                return fm.ChoiceRisk(self.scores(scores), chosen, situation)
            case cases.Penalty(norm, combination):
                of = _total(self.of(of) if f == 1 else f * self.of(of) for f, of in combination)
                return fm.GroupPenalty(of=of) if norm == "groups" else fm.MobiusPenalty(norm, of=of)
            case cases.Rule("variance", of):
                return fm.Variance(of=self.of(of))
            case cases.Rule("entropy", of):
                return -fm.Entropy(of=self.of(of))
            case cases.Rule("distance", of):
                names = self._names(of)
                first = fm.FuzzyMeasure.from_mobius({names[0]: 1.0}, criteria=names)
                return fm.Distance(first, of=self.of(of))
            case cases.Disagreement():
                return fm.CustomTerm(_disagreement, scaled=True, of=[self.of(of) for of in term])
            case cases.Unknown(name):
                return fm.Unknown(name)
            case cases.Index("scale", of):
                return self.of(of).scale
            case cases.Index("Orness", of):
                return fm.Orness(of=self.of(of))
            case cases.Index("Choquet", of, row):
                return fm.Choquet(dict(zip(self._names(of), row, strict=True)), of=self.of(of))
        kind, of, positions = term
        return getattr(fm, kind)([self._names(of)[i] for i in positions], of=self.of(of))

    def _names(self, of):
        variable = self.case.variables[of.name]
        return list(variable.columns if isinstance(variable, Linear) else variable.criteria)

    def _constraint(self, constraint):
        match constraint:
            case cases.Statement(summands, sense, bound):
                return SENSES[sense](_total(f * self.term(each) for f, each in summands), bound)
            case cases.Structure("NoInteraction", of):
                return fm.NoInteraction([self._names(of)[1:]], of=self.of(of))
            case cases.Structure("MarginalGains", of):
                return fm.MarginalGains(low=0.1, of=self.of(of))
            case cases.Structure(kind, of):
                return getattr(fm, kind)(of=self.of(of))
            case cases.Bound(cases.Disagreement() as pair, most):
                return fm.CustomConstraint(
                    lambda a, b: _disagreement(a, b) <= most,
                    scaled=True,
                    of=[self.of(of) for of in pair],
                )
        return self.term(constraint.term) <= constraint.most


def _total(summands):
    return reduce(operator.add, summands)


def _variable(name, variable):
    if isinstance(variable, Linear):
        return fm.LinearVariable(variable.columns, members=variable.members, name=name)
    criteria, k, sets, scale, monotone, members = variable
    sets = sets and [[criteria[i] for i in positions] for positions in sets]
    return fm.MeasureVariable(
        criteria, k, interactions=sets, scale=scale, monotone=monotone, members=members, name=name
    )


def _loss(name, unit):
    if name == "huber":
        return fm.HuberLoss(0.05 * unit)
    if name == "tube":
        return fm.CustomLoss(lambda score, y: cp.pos(cp.abs(score - y) - 0.02 * unit))
    return fm.QuantileLoss(0.8) if name == "quantile" else name


def _disagreement(first, second):
    def weights(one):
        if isinstance(one, cp.Expression):
            return one[:2]
        return cp.hstack([one.shapley(name) for name in one.criteria[:2]])

    return cp.norm2(weights(first) - weights(second))
