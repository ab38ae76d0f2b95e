"""Gains and losses, each with a measure of its own, and a scale that says which looms larger."""

import numpy as np
import pandas as pd

import fuzzymeasure as fm

# Simulated ratings of job offers, as changes from the present job. Gains count if pay and team
# improve together. A loss in either team or commute is enough to hurt, and it hurts twice as much.
rng = np.random.default_rng(0)
change = pd.DataFrame(rng.uniform(-1, 1, (600, 3)), columns=["pay", "team", "commute"])
up, down = change.clip(lower=0), (-change).clip(lower=0)
joy = 0.3 * up.pay + 0.2 * up.commute + 0.5 * up[["pay", "team"]].min(axis=1)
pain = 0.3 * down.pay + 0.7 * down[["team", "commute"]].max(axis=1)
rating = 5 + joy - 2 * pain + rng.normal(scale=0.1, size=600)

gains = fm.MeasureVariable(change.columns, k_additive=2, scale="free", name="gains")
losses = fm.MeasureVariable(change.columns, k_additive=2, scale="free", name="losses")
scores = gains.scores(up) - losses.scores(down) + fm.Unknown("status quo")
risk = fm.EmpiricalRisk("squared", scores, rating)
problem = fm.Problem(objective=risk)
solution = problem.solve()

aversion = solution.evaluate(losses.scale) / solution.evaluate(gains.scale)
print(f"Losses weigh {aversion:.2f} times as much as gains.\n\nShapley values")
measures = {"gains": solution[gains], "losses": solution[losses]}
print(pd.DataFrame({name: mu.shapley_values() for name, mu in measures.items()}).round(2))
for name, mu in measures.items():
    print(f"Orness of {name}: {mu.orness():.2f}")

# How much worse is the fit for a person without loss aversion?
even = problem.replace(constraints={"no loss aversion": losses.scale == gains.scale}).solve()
print(f"\nMean squared error: {solution.objective:.4f}, and {even.objective:.4f} at equal scales")
