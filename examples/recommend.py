"""Recommend a flat from a few statements, show how sure that is, and ask until it is certain.

The decision maker is simulated: she answers by a measure that the program never sees.
"""

import numpy as np
import pandas as pd

import fuzzymeasure as fm

CRITERIA = ["rent", "size", "commute", "light", "quiet"]
rng = np.random.default_rng(2)
flats = pd.DataFrame(rng.integers(0, 21, (8, 5)), list("ABCDEFGH"), CRITERIA)
her_measure = fm.FuzzyMeasure.random(CRITERIA, k_additive=2, random_state=rng)
her_scores = pd.Series(np.asarray(her_measure.choquet(flats)), flats.index)


def ask(first, second):
    """Return her answer as a labelled constraint."""
    return fm.ranking_constraints(flats, list(her_scores[[first, second]].nlargest(2).index))


problem = fm.Problem(CRITERIA, k_additive=2, constraints=ask("A", "B") | ask("C", "D"))

ranks = fm.rank_acceptability(problem, flats, n_samples=2000, random_state=0)
table = fm.extreme_ranks(problem, flats).assign(
    first=ranks.shares[1], error=ranks.standard_errors[1]
)
print("After two statements: the extreme ranks, and how often each flat comes first")
print(table.sort_values("first", ascending=False).round(3), end="\n\n")

while (regret := fm.minimax_regret(problem, flats)).question:
    answer = ask(*regret.question)
    print(f"{regret.choice} is safest, and can lose {regret.at_stake:.2f}. She says", *answer)
    problem = problem.replace(constraints=problem.constraints | answer)

print(f"\nThe regret of {regret.choice} is 0. Her own favourite is {her_scores.idxmax()}.")
