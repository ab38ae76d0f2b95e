"""Random mixtures of several measures and of every term, by seed.

One point meets all constraints of a mixture: each measure additive, with most weight on its first
criterion. The data come from other measures, so that the constraints often bind.
"""

import numpy as np

from tests import brute_force
from tests.several.cases import (
    MEAN,
    Bound,
    Case,
    Choices,
    Disagreement,
    Index,
    Linear,
    Measure,
    Of,
    Penalty,
    Risk,
    Rule,
    Scores,
    Statement,
    Structure,
    Summand,
    Unknown,
)
from tests.several.plain import Plain, all_subsets

DEGREES = {"squared": 2, "huber": 2, "absolute": 1, "quantile": 1, "tube": 1}
"""The losses on amounts, and the power by which each grows with their unit."""
LINKED = ("logistic", "hinge", "squared_hinge", "poisson", "choices")
LOSSES = (*DEGREES, *LINKED, "squared", "logistic", "choices", "choices")
TERMS = ("penalty", "difference", "rule", "linear term", "callback", "second risk")
CONSTRAINTS = (
    *("statement", "structure", "scales", "comparison", "ceiling"),
    *("risk bound", "penalty bound", "rule bound", "callback bound"),
)
STRUCTURES = ("Supermodular", "Submodular", "NonnegativeMobius", "NoInteraction", "MarginalGains")
PEOPLE, ROWS = ("cy", "ann", "bob"), 90


def mixture(seed, unit=None):
    """Return the case of this seed. With `unit=1` it is the same problem in natural units."""
    return _Mixture(seed, unit).case


class _Mixture:
    def __init__(self, seed, unit):
        self.rng, self.case = np.random.default_rng(seed), Case()
        self.loss, drawn_unit = self._any(LOSSES), self._any([1.0, 1.0, 1.0, 1e-3, 1e3])
        self.row_unit, linked = unit or drawn_unit, self.loss in LINKED
        # Amounts have the unit of the rows. Under a link, the scales take that unit out again.
        self.scale_unit = 1 / self.row_unit if linked else 1.0
        self.score_unit = 1.0 if linked else self.row_unit
        self.risk_unit = self.score_unit ** DEGREES.get(self.loss, 0)
        self.usual_scale, self.usual_weight = (3.0, 0.3) if linked else (1.0, 0.05)
        self._draw_variables()
        self.case.units = dict.fromkeys(self.case.variables, self.scale_unit)
        self.case.units |= {"level": self.score_unit, "ceiling": 1.0, "objective": self.risk_unit}
        self.case.objective.append((1.0, self._risk()))
        self._draw_pulls_and_ridges()
        for part in self.rng.choice(
            [*TERMS, *CONSTRAINTS, "statement"], self._any([0, 1, 2, 3, 4])
        ):
            getattr(self, "_" + part.replace(" ", "_"))()

    def _any(self, options):
        return options[self.rng.integers(len(options))]

    def _happens(self, chance):
        return self.rng.random() < chance

    def _draw_variables(self):
        people = self._any([None, None, PEOPLE, (*PEOPLE, "no rows")])
        shared = tuple("abcd"[: self._any([3, 3, 4])])
        for place, name in enumerate(["u", "v", "w"][: self._any([1, 2, 2, 3])]):
            criteria = shared if self._happens(0.7) else tuple("ebfa"[: self._any([2, 3, 4])])
            k, sets = self._any([1, 2, 2, 3, None]), None
            if len(criteria) > 2 and self._happens(0.15):
                k, sets = None, self._any([[(0, 1)], [(0, 1), (1, 2)], [(0, 1, 2)]])
            scale = self._any([1.0, 1.5]) * self.usual_scale * self.scale_unit
            self.case.variables[name] = Measure(
                criteria,
                k and min(k, len(criteria)),
                sets,
                "free" if self._happens(0.55) else scale,
                monotone=not self._happens(0.08),
                members=people if place == 0 or self._happens(0.3) else None,
            )
        self.measures = dict(self.case.variables)
        if self._happens(0.35):
            members = people if self._happens(0.5) else None
            self.case.variables["brand"] = Linear(("p", "q"), members)

    def _draw_pulls_and_ridges(self):
        variables = self.case.variables
        for name in (name for name in variables if variables[name].members):
            if self._happens(0.8):
                self._penalise([(1, Of(name)), (-1, Of(name, MEAN))])
        may_separate = self.loss in LINKED and any(
            each.members or not getattr(each, "monotone", True) for each in variables.values()
        )
        limited = may_separate or self._happens(0.6)
        for name in variables if limited else ():
            self._add(0.01, Penalty(2, [(1, Of(name))]))
        self.case.has_gap = all(
            each.monotone and (limited or each.scale != "free") for each in self.measures.values()
        )

    # The data

    def _risk(self):
        rng, summands, clean = self.rng, [], 0.0
        for name, variable in self.case.variables.items():
            of, member = Of(name), None
            if variable.members and self._happens(0.15):
                of = Of(name, self._any([MEAN, "ann"]))
            elif variable.members:
                member = rng.choice(PEOPLE, ROWS)
            X = rng.random((ROWS, len(variable[0])))
            X = np.floor(3 * X) / 2 if self._happens(0.15) else X
            factor = self._any([1.0, 1.0, -1.0, 0.5, rng.uniform(-1, 1.5, ROWS)])
            # Now and then the data run against a measure, whose best scale is then 0.
            clean += self._any([1] * 7 + [-1]) * factor * self._truth(variable, X, member)
            summands.append(Summand(of, self.row_unit * X, factor, member))
        shift = self._any([0.0, 0.0, 0.2, rng.normal(0, 0.1, ROWS)])
        factor = self._any([1.0, 1.0, 1.0, 2.0, rng.choice([-1.0, 0.5, 1.0], ROWS)])
        level = self._any([0.0, 1.0, -1.0, 2.5])
        clean = factor * (clean + shift - bool(level) * np.mean(clean))
        scores = Scores(summands, level, self.score_unit * shift, factor)
        if self.loss == "choices":
            return Choices(scores, *self._choices(clean))
        weights = self._any([None, rng.uniform(0.5, 2, ROWS)])
        return Risk(self.loss, scores, self._targets(clean), weights, self.score_unit)

    def _truth(self, variable, X, member):
        def one():
            if isinstance(variable, Linear):
                return X @ self.rng.normal(0, 0.3, 2)
            values = brute_force.random_measure(self.rng, X.shape[1])
            return np.array([brute_force.choquet(values, row) for row in X])

        common = one()
        for person in PEOPLE if member is not None else ():
            common = np.where(member == person, (common + one()) / 2, common)
        return self.usual_scale * common

    def _targets(self, clean):
        if self.loss in DEGREES:
            return self.score_unit * (clean + self.rng.normal(0, 0.1, ROWS))
        if self.loss == "poisson":
            return self.rng.poisson(np.exp(clean.clip(-1, 2))).astype(float)
        labels = np.where(clean.clip(-1, 1) + self.rng.logistic(size=ROWS) > 0, 1.0, -1.0)
        return np.r_[1.0, -1.0, labels[2:]]

    def _choices(self, clean):
        """Return situations of 2 to 4 rows in no order, with booleans or with counts."""
        situation = self.rng.permutation(np.repeat(np.arange(30), [2, 3, 4] * 10))
        counts, repeated = np.zeros(ROWS, dtype=int), self._happens(0.3)
        for one in range(30):
            rows = np.flatnonzero(situation == one)
            odds = np.exp(clean[rows].clip(-1.5, 1.5))
            counts[rows] = self.rng.multinomial(1 + repeated * (one % 3), odds / odds.sum())
        return counts if repeated else counts > 0, situation

    # What a term or a constraint is of

    def _of(self, names=None, *, single=False):
        name = self._any(list(self.measures if names is None else names))
        members = self.case.variables[name].members
        if not members:
            return Of(name)
        return Of(name, self._any([MEAN, members[-1], "ann", *[None, None] * (not single)]))

    def _fixed(self, *, monotone=False):
        fixed = {name: each for name, each in self.measures.items() if each.scale != "free"}
        return [name for name, each in fixed.items() if each.monotone or not monotone]

    def _index(self, of):
        row = self.rng.random(len(self.measures[of.name].criteria)).tolist()
        options = [("Shapley", (0,)), ("Shapley", (1,)), ("Value", (1,)), ("Choquet", row)]
        options += [("Orness", None), ("Interaction", (0, 1)), ("Mobius", (0, 1))]
        kind, argument = self._any(options)
        return Index(kind, of, argument)

    def _pair(self):
        first, second = (self._of(self.case.variables, single=True) for _ in range(2))
        return Disagreement(first, second) if first != second else None

    def _any_rule(self, *, single):
        if names := self._fixed(monotone=True):
            return Rule(
                self._any(["variance", "entropy", "distance"]), self._of(names, single=single)
            )
        return None

    # Terms

    def _unit_of(self, term):
        if isinstance(term, Penalty):
            return self.scale_unit ** (2 if term.norm == 2 else 1)
        if isinstance(term, Risk | Choices):
            return self.risk_unit
        is_scale = isinstance(term, Index) and term.kind == "scale"
        return self.scale_unit if is_scale or isinstance(term, Disagreement) else 1.0

    def _add(self, weight, term):
        if term is not None:
            weight *= self.usual_weight * self.risk_unit / self._unit_of(term)
            self.case.objective.append((weight, term))

    def _penalise(self, combination):
        is_measure = combination[0][1].name in self.measures
        norm = self._any([2, 2, 1, "groups" if is_measure else 1])
        self._add(self._any([0.01, 0.1]), Penalty(norm, combination))

    def _penalty(self):
        self._penalise([(1, self._of(self.case.variables))])

    def _difference(self):
        first = self._of()
        criteria = self.measures[first.name].criteria
        second = self._of([n for n, each in self.measures.items() if each.criteria == criteria])
        self._penalise([(1, first), (self._any([-1, -0.5]) if first != second else 0.5, second)])

    def _rule(self):
        self._add(0.2, self._any_rule(single=False))

    def _linear_term(self):
        of = self._of()
        is_fixed = of.name in self._fixed(monotone=True)
        self._add(0.05, self._index(of) if is_fixed else Index("scale", of))

    def _callback(self):
        self._add(0.1, self._pair())

    def _second_risk(self):
        self.case.objective.append((0.5, self._risk()))

    # Constraints

    def _require(self, kind, constraint):
        self.case.constraints[f"{kind} {len(self.case.constraints)}"] = constraint

    def _at_inner_point(self, read):
        """Return what `read` makes of the plain program, at the point that meets everything."""
        plain, coefficients = Plain(Case(self.case.variables)), {}
        expression = read(plain)
        for name, member in plain.free:
            variable = self.case.variables[name]
            scale, m = getattr(variable, "scale", "free"), len(variable[0])
            weights = np.full(2, 0.1)
            if isinstance(variable, Measure):
                weights = [0.3 * (t == (0,)) + 0.7 / m * (len(t) == 1) for t in all_subsets(m)]
            scale = self.usual_scale * self.scale_unit if scale == "free" else scale
            coefficients[name, member] = scale * np.array(weights)
        plain.move_to(coefficients, {"level": 0.0})
        return float(expression.value)

    def _state(self, kind, summands, unit=1.0):
        def left_side(plain):
            left, factor = plain.sides(summands)[0]
            return left / factor

        sense = self._any([">=", "<=", ">=", "<=", "=="])
        room = {">=": -0.01, "<=": 0.01, "==": 0.0}[sense] * unit
        self._require(kind, Statement(summands, sense, self._at_inner_point(left_side) + room))

    def _statement(self):
        of = self._of()
        summands = [(1.0, self._index(of)), (-0.5, self._index(of))]
        self._state("statement", summands[: self._any([1, 2])])

    def _comparison(self):
        if names := self._fixed():
            first, second = self._of(names), self._of(names)
            self._state("comparison", [(1.0, self._index(first)), (-2.0, self._index(second))])

    def _scales(self):
        summands = [(1.0, Index("scale", self._of())), (-0.8, Index("scale", self._of()))]
        self._state("scales", summands[: self._any([1, 2])], self.scale_unit)

    def _ceiling(self):
        if names := self._fixed():
            for i in (0, 1):
                summands = [
                    (1.0, Index("Shapley", self._of(names), (i,))),
                    (-1, Unknown("ceiling")),
                ]
                self._require("ceiling", Statement(summands, "<=", 0.0))
            self._require("ceiling", Statement([(1.0, Unknown("ceiling"))], ">=", 0.1))
            self._add(0.2, Unknown("ceiling"))

    def _structure(self):
        self._require("structure", Structure(self._any(STRUCTURES), self._of()))

    def _bound(self, kind, term):
        if term is None:
            return
        value = self._at_inner_point(lambda plain: plain.term(term))
        room = 0.01 * abs(value) + 0.02 * self.usual_weight * self._unit_of(term)
        self._require(kind, Bound(term, value + room))

    def _risk_bound(self):
        self._bound("risk bound", self._risk())

    def _penalty_bound(self):
        of = self._of(self.case.variables, single=True)
        self._bound("penalty bound", Penalty(self._any([1, 2]), [(1, of)]))

    def _rule_bound(self):
        self._bound("rule bound", self._any_rule(single=True))

    def _callback_bound(self):
        self._bound("callback bound", self._pair())
