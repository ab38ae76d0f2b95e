"""Fit a measure with a loss, a penalty and constraints of your own, written in CVXPY."""

import cvxpy as cp
import numpy as np
import pandas as pd

import fuzzymeasure as fm

# Synthetic ratings of flats. One in ten was typed wrongly, which least squares cannot shrug off.
rng = np.random.default_rng(0)
truth = fm.FuzzyMeasure.from_mobius(
    {"size": 0.3, "light": 0.1, "quiet": 0.1, "transit": 0.2, ("light", "quiet"): 0.3}
)
flats = pd.DataFrame(rng.random((300, 4)), columns=truth.criteria)
ratings = truth.choquet(flats) + rng.normal(scale=0.02, size=300)
ratings[:30] = flats["transit"][:30] > 0.5

huber = fm.CustomLoss(lambda score, y: cp.huber(score - y, 0.03))
few_interactions_of_size = fm.CustomTerm(
    lambda mu: cp.norm2(cp.hstack([mu.mobius(["size", other]) for other in mu.criteria[1:]]))
)
problem = fm.Problem(
    k_additive=2,
    objective=fm.EmpiricalRisk(huber, flats, ratings) + 1e-4 * few_interactions_of_size,
    constraints={
        "light and quiet reinforce": fm.Interaction("light", "quiet") >= 0,
        "transit is no main concern": fm.Shapley("transit") <= 0.2,
    },
)
robust = problem.solve()
plain = problem.replace(
    objective=fm.EmpiricalRisk("squared", flats, ratings), constraints=[]
).solve()

print(robust.report)
measures = {"true": truth, "Huber": robust.measure, "least squares": plain.measure}
print("\nShapley values")
print(pd.DataFrame({name: mu.shapley_values() for name, mu in measures.items()}).round(3))
print("\nHow fast the objective would fall if a constraint were loosened")
for label, price in robust.duals.items():
    print(f"  {label}: {price:.5f}")
