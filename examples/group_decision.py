"""One measure for each member of a committee, pulled toward the committee's mean."""

import numpy as np
import pandas as pd

import fuzzymeasure as fm

# Simulated ratings: five people have rated 15 past projects each. All want impact and feasibility
# together, and they differ in how much the cost matters.
rng = np.random.default_rng(0)
criteria = ["cost", "impact", "feasibility"]
thrift = pd.Series({"ann": 0.1, "bob": 0.2, "cy": 0.3, "dee": 0.4, "eve": 0.7})
past = pd.DataFrame(rng.random((75, 3)), columns=criteria)
person = np.repeat(thrift.index, 15)
share = thrift[person].to_numpy()
rating = share * past.cost + (1 - share) * past[["impact", "feasibility"]].min(axis=1)
rating += rng.normal(scale=0.05, size=75)

tastes = fm.MeasureVariable(criteria, k_additive=2, members=thrift.index, name="tastes")
risk = fm.EmpiricalRisk("squared", tastes.scores(past, member=person), rating)
pull = fm.MobiusPenalty(2, of=tastes - tastes.mean())
charter = {"cost counts for each": fm.Shapley("cost", of=tastes) >= 0.15}
solution = fm.Problem(objective=risk + 1e-3 * pull, constraints=charter).solve()

measures = {**solution[tastes], "committee": solution[tastes.mean()]}
print("Shapley values")
print(pd.DataFrame({name: mu.shapley_values() for name, mu in measures.items()}).T.round(2))

proposals = pd.DataFrame(
    [[0.9, 0.3, 0.8], [0.2, 0.9, 0.8], [0.6, 0.7, 0.7]], ["repair", "rebuild", "extend"], criteria
)
scores = pd.DataFrame({n: mu.choquet(proposals) for n, mu in measures.items()}, proposals.index)
print("\nScores", scores.round(2), sep="\n")
print("\nFirst choices:", ", ".join(f"{name} {best}" for name, best in scores.idxmax().items()))
