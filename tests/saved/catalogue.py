"""An object of every public class but the estimators, in each state that pickles differently.

With a release on the path, `python -m tests.saved.catalogue` writes that release's fixtures.
"""

import json
import pickle
import warnings
from functools import cache, partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd

import fuzzymeasure as fm

NAMES = list("abcd")
X = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (24, 4)) / 8, columns=NAMES)
X.iloc[-2:] = X.iloc[:2].to_numpy()
Y = 0.5 * X[["a", "b"]].min(axis=1) + 0.3 * X["c"] + 0.2 * X.max(axis=1) ** 2
LABELS = Y + 0.2 * np.sin(np.arange(24)) > 0.5
RELEASE = getattr(fm, "__version__", "1.0.0")
IS_FIRST_RELEASE = RELEASE == "1.0.0"


def squared_error(score, y):
    return cp.square(score - y)


def largest_importance(mu):
    return cp.max(cp.hstack([mu.shapley(name) for name in mu.criteria]))


def even_weights(mu):
    return mu.shapley("a") == mu.shapley("b")


def size_less_one(subset):
    return len(subset) - 1


def variable_itself(variable, mu):
    return variable


def variable_above(variable, mu):
    return [variable >= mu.shapley(name) for name in mu.criteria]


if not IS_FIRST_RELEASE:

    class Quartic(fm.Loss):
        def __init__(self, factor):
            self.factor = factor

        def value(self, score, y):
            return self.factor * (score - y) ** 4

    class NamedHuber(fm.HuberLoss):
        def __init__(self, note):
            super().__init__(0.1)
            vars(self)["note"] = note

    class FrankWolfe(fm.Solver):
        def __init__(self, note):
            self.note = note

        def iterates(self, model):
            x = model.start()
            for step in range(20):
                x = x + 2 / (step + 2) * (model.vertex(model.gradient(x)) - x)
                yield x


class OwnMeasure(fm.FuzzyMeasure):
    pass


def measures():
    return {
        "values": fm.FuzzyMeasure.random(NAMES, random_state=0),
        "pairs": fm.FuzzyMeasure.random(NAMES, k_additive=2, random_state=0),
        "signed": fm.SetFunction.from_mobius({(): 1, (0,): -2, (0, 2): 3}, criteria=3),
        "zero": fm.SetFunction.from_mobius({}, criteria=2),
        "subclass": OwnMeasure.from_weights([0.25, 0.75]),
    }


def terms():
    shapley, weights = fm.Shapley("a"), np.arange(24) % 3
    found = {
        "value": fm.Value(["a", "b"]),
        "mobius": fm.Mobius(["a", "c"]),
        "interaction": fm.Interaction("a", "b"),
        "shapley": shapley,
        "orness": fm.Orness(),
        "named row": fm.Choquet(X.iloc[3, ::-1]),
        "plain row": fm.Choquet([0.1, 0.2, 0.7, 0.4]),
        "linear sum": 2 * shapley - fm.Orness() + 1,
        "sum": fm.Variance() - 0.5 * fm.Entropy() + 2,
        "distance": fm.Distance(measures()["values"], "global_scores"),
        "lasso": fm.MobiusPenalty(1),
        "ridge": fm.MobiusPenalty(2),
        "custom": fm.CustomTerm(largest_importance),
        "custom loss": fm.EmpiricalRisk(fm.CustomLoss(squared_error), X, Y),
        "squared": fm.EmpiricalRisk("squared", X, Y, weights),
        "absolute": fm.EmpiricalRisk("absolute", X.to_numpy(), Y.to_numpy()),
        "logistic": fm.EmpiricalRisk("logistic", X, LABELS),
        "hinge": fm.EmpiricalRisk("hinge", X, LABELS),
        "pairwise": fm.PairwiseRisk("logistic", X[:12], X[12:].to_numpy(), weights[:12]),
    }
    if IS_FIRST_RELEASE:
        return found
    return found | {
        "weighted lasso": fm.MobiusPenalty(1, size_less_one),
        "groups": fm.GroupPenalty(),
        "chosen groups": fm.GroupPenalty([[["a"], ["a", "b"]], [["c"]]]),
        "poisson": fm.EmpiricalRisk("poisson", X, np.round(5 * Y), offset=X["d"]),
        "squared hinge": fm.EmpiricalRisk("squared_hinge", X, LABELS),
        "huber": fm.EmpiricalRisk(fm.HuberLoss(0.05), X, Y),
        "quantile": fm.EmpiricalRisk(fm.QuantileLoss(0.8), X, Y),
        "own loss": fm.EmpiricalRisk(Quartic(3.0), X, Y),
    }


def constraints():
    found = {
        "at least": fm.Shapley("a") >= 0.4,
        "between": (fm.Value("c") - fm.Value("d")).between(-0.1, 0.05),
        "equal": fm.Orness() == 0.6,
        "symmetric": fm.Symmetric(),
        "submodular": fm.Submodular(),
        "supermodular": fm.Supermodular(),
        "belief": fm.NonnegativeMobius(),
        "no interaction": fm.NoInteraction([["a", "c"]]),
        "gains": fm.MarginalGains(low=0.1),
        "custom": fm.CustomConstraint(even_weights),
    }
    if IS_FIRST_RELEASE:
        return found
    return found | {
        "cap": fm.Variance() <= 0.01,
        "tolerant": fm.KTolerant(3),
        "interactive": fm.KInteractive(1, level=0.6),
        "unknown": fm.Shapley("a") >= fm.Unknown("least", 0.45, 0.9),
    }


def with_variables():
    person = np.arange(24) % 3
    tastes = fm.MeasureVariable(NAMES, 2, scale="free", members=range(3), name="tastes")
    common, slope = fm.MeasureVariable(NAMES[:3]), fm.LinearVariable(["d"])
    scores = tastes.scores(X, member=person) - (1 + person) * common.scores(X) + slope.scores(X)
    risk = fm.EmpiricalRisk("squared", scores + fm.Unknown("level"), Y)
    stated = [fm.Shapley("a", of=tastes[1]) >= 0.4, tastes.scale >= 0.1, fm.Symmetric(of=common)]
    pull = fm.MobiusPenalty(2, of=tastes - tastes.mean())
    return {"several": fm.Problem(objective=risk + pull, constraints=stated)}


def problems():
    risk, logistic = fm.EmpiricalRisk("squared", X, Y), terms()["logistic"]
    ranking = fm.ranking_constraints(X, [5, 3], margin=fm.Margin())
    found = {f"k = {k}": fm.Problem(k_additive=k, objective=risk) for k in (1, 2, 3, None)} | {
        "not monotone": fm.Problem(k_additive=2, objective=risk, monotone=False),
        "threshold": fm.Problem(objective=logistic + 0.01 * fm.MobiusPenalty(2)),
        "bounded threshold": fm.Problem(objective=logistic, scale=4, threshold_bounds=(0.6, 0.7)),
        "margin": fm.Problem(objective=-fm.Margin(), constraints=ranking | {0: fm.Orness() == 0.5}),
        "no objective": fm.Problem(3, constraints=[fm.Shapley(0) == 1]),
    }
    if IS_FIRST_RELEASE:
        return found
    wide, limit = np.random.default_rng(0).random((8, 24)), fm.Unknown("limit", high=0.9)
    largest = cp.Variable()
    found |= with_variables() if hasattr(fm, "MeasureVariable") else {}
    if hasattr(fm, "ChoiceRisk"):
        choices = fm.ChoiceRisk.from_ranks(X, 1 + np.arange(24) % 3, np.arange(24) // 3)
        found["choices"] = fm.Problem(k_additive=2, objective=choices, scale=2.0)
    return found | {
        "chosen": fm.Problem(interactions=[("a", "b", "c")], objective=risk),
        "large belief": fm.Problem(
            k_additive=3,
            objective=fm.EmpiricalRisk("squared", wide, wide[:, :3].min(axis=1) + 0.1),
            constraints=[fm.NonnegativeMobius()],
        ),
        "unknown": fm.Problem(objective=risk - 0.01 * limit, constraints=[fm.Value("a") >= limit]),
        "own variable": fm.Problem(
            objective=risk + 0.1 * fm.CustomTerm(partial(variable_itself, largest)),
            constraints=[fm.CustomConstraint(partial(variable_above, largest))],
        ),
        "ranking": fm.Problem.from_ranking(X, [(0, 1), (1, 2), (2, 3)], margin=0.2, k_additive=2),
        "sorting": fm.Problem.from_sorting(X, np.round(3 * X["a"] * X["d"]), margin=0.1),
        "two classes": fm.Problem.from_sorting(X, LABELS, margin=0.1, k_additive=1),
    }


def raised(function, *arguments):
    try:
        function(*arguments)
    except fm.FuzzyMeasureError as error:
        return error


def sugeno_fit():
    return fm.fit_sugeno_integral([["good", "bad"]], ["good"], levels=["bad", "good"])


def results():
    stated = fm.Problem(NAMES, k_additive=2, constraints=[fm.Shapley("a") >= 0.4])
    fit, signed = problems()["k = 2"], measures()["signed"]
    contradictory = fm.Problem(2, constraints={"x": fm.Shapley(0) >= 2})
    found = {
        "projection": fm.project(signed),
        "repair": fm.repair(signed, onto="cone"),
        "relations": fm.preference_relations(stated, X[:3]),
        "comparison": fm.compare_solvers(fit, ["rays"])[["solver", "objective"]],
        "bootstrap": fm.bootstrap(fm.ChoquetRegressor(), X, Y, n_resamples=20),
        "custom loss": fm.CustomLoss(squared_error, labels=True),
        "infeasible": raised(contradictory.solve),
        "unbounded": raised(fm.Problem(2, objective=-fm.Margin()).solve),
        "bad input": raised(fm.Shapley, 0.5),
        "bad entry": raised(fm.Choquet, np.array([{}, 1.0])),
        "too large": raised(fm.Problem, 90),
        "not installed": raised(fit.solve, "mosek"),
        "unsupported": raised(problems()["k = None"].solve, "rays"),
        "degenerate": fm.DegenerateScaleError("The scale is 0."),
        "warning": fm.FuzzyMeasureWarning("Less than was asked for."),
    }
    if IS_FIRST_RELEASE:
        return found
    benchmarks = fm.benchmark_problems("small")
    found |= {"sugeno": sugeno_fit()} if hasattr(fm, "SugenoFit") else {}
    return found | {
        "acceptability": fm.rank_acceptability(stated, X[:3], 200),
        "regret": fm.minimax_regret(stated, X[:3]),
        "interactions": fm.find_interactions(fm.EmpiricalRisk("squared", X, Y)),
        "law": measures()["pairs"].choquet_distribution(),
        "law of values": measures()["values"].choquet_distribution(),
        "heuristic": fm.HeuristicLeastSquares(learning_rate=0.1, max_passes=7),
        "own solver": FrankWolfe("mine"),
        "own huber": NamedHuber("mine"),
        "prediction": fm.Prediction(X.iloc[2]) >= fm.Prediction({"a": "text", "b": 1.0}),
        "benchmarks": {name: each for name, each in benchmarks.items() if "custom" in name},
    }


def catalogue():
    stated = problems()
    return {
        "measures": measures(),
        "terms": terms(),
        "constraints": constraints(),
        "solutions": {name: (problem, problem.solve()) for name, problem in stated.items()},
        "results": results(),
    }


@cache
def fixed_solution():
    return fm.Problem(NAMES, objective=fm.Distance(measures()["pairs"]), k_additive=2).solve()


def observed(group, value):
    """Return what a user can see of an object, as texts and numbers."""
    if group == "terms":
        return [repr(value), fixed_solution().evaluate(value)]
    if group == "constraints":
        risk = fm.EmpiricalRisk("squared", X, Y)
        return [repr(value), fm.Problem(objective=risk, constraints=[value]).solve().objective]
    if group == "solutions":
        problem, solution = value
        if getattr(problem, "variables", None):
            shown = [repr(solution[variable]) for variable in problem.variables]
            return [*map(repr, value), *shown, solution.evaluate(problem.objective)]
        asked = [fm.Orness(), fm.Margin(), fm.MobiusPenalty(2), problem.objective or fm.Variance()]
        figures = [solution.scale, solution.threshold, solution.objective, solution.report.seconds]
        return [
            *map(repr, value),
            *figures,
            *solution.duals.values(),
            *map(solution.evaluate, asked),
        ]
    if isinstance(value, fm.SetFunction):
        return [repr(value), *value.to_values(order="binary")]
    if isinstance(value, Exception):
        kinds = [kind.__name__ for kind in type(value).__mro__ if kind.__name__ in fm.__all__]
        return [*kinds, str(value), *getattr(value, "conflict", ())]
    if isinstance(value, pd.DataFrame):
        return [*value.columns.tolist(), *value.to_numpy().ravel().tolist()]
    if isinstance(value, dict):
        return [seen for each in value.values() for seen in (repr(each), each.solve().objective)]
    if hasattr(value, "cdf"):
        return [value.mean(), value.cdf(0.4)]
    tables = ("projected", "necessary", "possible", "shapley", "shares", "wins", "pairwise")
    parts = [observed(group, getattr(value, name)) for name in tables if hasattr(value, name)]
    attributes = [getattr(value, name) for name in ("note", "labels") if hasattr(value, name)]
    return [repr(value), *attributes, *(seen for part in parts for seen in part)]


def write_fixtures():
    warnings.simplefilter("ignore")
    objects, stem = catalogue(), f"catalogue_{RELEASE.replace('.', '_')}"
    seen = {
        group: {name: observed(group, value) for name, value in members.items()}
        for group, members in objects.items()
    }
    Path(__file__).with_name(f"{stem}.pickle").write_bytes(pickle.dumps(objects))
    Path(__file__).with_name(f"{stem}.json").write_text(json.dumps(seen) + "\n", encoding="utf-8")


if __name__ == "__main__":
    from tests.saved import catalogue as by_its_own_name

    by_its_own_name.write_fixtures()
