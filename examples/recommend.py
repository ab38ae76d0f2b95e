"""Recommend a flat: from raw units and noisy answers, and then from answers that are certain.

The decision maker is simulated: she answers by a measure that the program never sees.
"""

import numpy as np
import pandas as pd

import fuzzymeasure as fm

raw = pd.DataFrame(
    [
        [780, 42, 45, 3.0, 48],
        [1450, 95, 35, 4.5, 62],
        [1100, 60, 10, 2.0, 58],
        [950, 70, 50, 6.5, 44],
        [1300, 55, 15, 7.0, 50],
        [1050, 66, 28, 4.0, 53],
        [1600, 88, 20, 5.5, 41],
        [860, 50, 22, 5.0, 66],
    ],
    index=list("ABCDEFGH"),
    columns=["rent", "m²", "minutes to work", "hours of sun", "noise in dB"],
)
directions = dict.fromkeys(["rent", "minutes to work", "noise in dB"], "decreasing")
scaler = fm.CriteriaScaler("minmax", directions=directions).set_output(transform="pandas")
flats = scaler.fit_transform(raw)

rng = np.random.default_rng(2)
her_measure = fm.FuzzyMeasure.random(flats.columns, k_additive=2, random_state=rng)
her_scores = pd.Series(np.asarray(her_measure.choquet(flats)), flats.index)


def ask(pair, error=0.0):
    """Return the pair with the one first that she says is better."""
    return sorted(pair, key=her_scores.get, reverse=bool(rng.random() >= error))


print("She errs one time in ten, so her answers go into the objective.")
problem = fm.Problem(flats.columns, k_additive=2)
ranks, answers = fm.rank_acceptability(problem, flats, n_samples=1000), []
while ranks.question and len(answers) < 6:
    answers.append(ask(ranks.question, error=0.1))
    better, worse = (flats.loc[names] for names in np.transpose(answers))
    noisy = problem.replace(objective=fm.PairwiseRisk("logistic", better, worse))
    ranks = fm.rank_acceptability(noisy.posterior(1000), flats)
    first = ranks.shares[1]
    print(f"She says {' > '.join(answers[-1])}. {first.idxmax()} is best with {first.max():.0%}.")

print("\nIf she never errs, her answers are constraints. After two of them:")
stated = [fm.ranking_constraints(flats, ask(pair)) for pair in ("AB", "CD")]
problem = problem.replace(constraints=stated[0] | stated[1])
ranks = fm.rank_acceptability(problem, flats, n_samples=2000)
table = fm.extreme_ranks(problem, flats).assign(
    first=ranks.shares[1], error=ranks.standard_errors[1]
)
print(table.sort_values("first", ascending=False).round(3), end="\n\n")

while (regret := fm.minimax_regret(problem, flats)).question:
    answer = fm.ranking_constraints(flats, ask(regret.question))
    print(f"{regret.choice} is safest, and can lose {regret.at_stake:.2f}. She says", *answer)
    problem = problem.replace(constraints=problem.constraints | answer)

print(f"\nThe regret of {regret.choice} is 0. Her own favourite is {her_scores.idxmax()}.")
