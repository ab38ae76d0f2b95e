"""Choose the projects that a budget allows, and then a portfolio, under a fuzzy measure."""

import cvxpy as cp
import numpy as np
import pandas as pd

import fuzzymeasure as fm

# What each project adds to a town's goals, as a share of what the council hopes for.
projects = pd.DataFrame(
    [
        [4, 0.50, 0.00, 0.05],
        [5, 0.45, 0.10, 0.10],
        [3, 0.05, 0.35, 0.10],
        [2, 0.00, 0.10, 0.30],
        [4, 0.10, 0.30, 0.15],
        [2, 0.05, 0.00, 0.25],
    ],
    index=["business park", "harbour", "solar roofs", "cycle paths", "tram", "clinic"],
    columns=["cost", "jobs", "climate", "health"],
)
# Jobs and climate count most together, and climate and health partly replace each other.
council = fm.FuzzyMeasure.from_shapley(
    {"jobs": 0.45, "climate": 0.35, "health": 0.2},
    {("jobs", "climate"): 0.5, ("climate", "health"): -0.15},
)
gains = projects[list(council.criteria)].to_numpy()

take = cp.Variable(len(projects), boolean=True)
value, constraints = council.hypograph(take @ gains, bounds=(0, gains.sum(axis=0)))
budget = projects["cost"].to_numpy() @ take <= 11
cp.Problem(cp.Maximize(value), [*constraints, budget]).solve(solver=cp.HIGHS)
print(f"Worth {value.value:.3f}:", ", ".join(projects.index[take.value > 0.5]))

# Here the criteria are 200 equally likely years. The mean of the worst tenth is concave.
returns = np.random.default_rng(0).normal([0.02, 0.05, 0.08], [0.02, 0.08, 0.2], (200, 3))
worst_tenth = fm.FuzzyMeasure.from_owa([0] * 180 + [1 / 20] * 20)
shares = cp.Variable(3, nonneg=True)
for caution in (0.1, 0.3, 0.9):
    outcomes = returns @ shares
    worth = caution * worst_tenth.choquet(outcomes) + (1 - caution) * cp.mean(outcomes)
    cp.Problem(cp.Maximize(worth), [cp.sum(shares) == 1]).solve(solver=cp.HIGHS)
    print(
        f"Caution {caution}:", "bonds {:.2f}, property {:.2f}, stocks {:.2f}".format(*shares.value)
    )
