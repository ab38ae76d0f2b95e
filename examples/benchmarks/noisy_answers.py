"""Measure the posterior's effective draws, and the regret that its questions leave.

    python examples/benchmarks/noisy_answers.py [--problems 3] [--dialogues 30]

A decision maker has a random measure on 6 criteria, and gives the wrong answer one time in ten,
however far apart the two alternatives are. In a dialogue the measure is 2-additive, and there are
30 alternatives, of which none dominates another. The choice is the one with the highest mean score
under the posterior. Its regret is what she loses by it, as a share of the range of her scores.
"""

import argparse

import harness
import numpy as np
import pandas as pd
from tqdm import tqdm

import fuzzymeasure as fm

CRITERIA, ALTERNATIVES, ERROR, CHECKPOINTS = 6, 30, 0.1, (0, 10, 20, 40)


def answer(scores, pair, rng):
    """Return the pair with the one first that she says is better."""
    return sorted(pair, key=scores.__getitem__, reverse=bool(rng.random() >= ERROR))


def problem_of(rows, answers, k=2):
    better, worse = rows[np.transpose(answers)]
    return fm.Problem(CRITERIA, k_additive=k, objective=fm.PairwiseRisk("logistic", better, worse))


def mixing(k, seed):
    """Return the time of 2,000 draws after 200 answers, and what they are worth at the least."""
    rng = np.random.default_rng(seed)
    rows = rng.random((400, CRITERIA))
    scores = fm.FuzzyMeasure.random(CRITERIA, k_additive=k, random_state=rng).choquet(rows)
    answers = [answer(scores, pair, rng) for pair in np.arange(400).reshape(-1, 2)]
    seconds, measures = harness.timed(lambda: problem_of(rows, answers, k).posterior(2000, rng))
    # The draws come from 400 independent chains in turn.
    values = np.array([mu.to_values(order="binary")[1:-1] for mu in measures])
    effective = 400 * values.var(axis=0) / values.reshape(5, 400, -1).mean(axis=0).var(axis=0)
    return {"k": k or CRITERIA, "seconds": seconds, "effective draws": effective.min()}


def among_unbeaten(ranks, rng):
    """Return a random pair of those that no other beats under 95 % of the measures."""
    beaten = ranks.wins.max().to_numpy()
    unbeaten = np.argsort(beaten, kind="stable")[: max(np.count_nonzero(beaten < 0.95), 2)]
    return rng.choice(unbeaten, 2, replace=False)


def as_proposed(ranks, rng):
    return ranks.question


def regrets(questioner, seed):
    rng = np.random.default_rng(seed)
    rows = np.abs(rng.standard_normal((ALTERNATIVES, CRITERIA)))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    scores = fm.FuzzyMeasure.random(CRITERIA, k_additive=2, random_state=rng).choquet(rows)
    measures, answers, found = fm.Problem(CRITERIA, k_additive=2).sample(400, rng), [], {}
    for count in range(CHECKPOINTS[-1] + 1):
        if count and (pair := questioner(fm.rank_acceptability(measures, rows), rng)) is not None:
            answers.append(answer(scores, pair, rng))
            measures = problem_of(rows, answers).posterior(400, rng)
        if count in CHECKPOINTS:
            choice = sum(mu.choquet(rows) for mu in measures).argmax()
            found[count] = (scores.max() - scores[choice]) / np.ptp(scores)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=3)
    parser.add_argument("--dialogues", type=int, default=30)
    arguments = parser.parse_args()
    table = pd.DataFrame(mixing(k, s) for k in (2, None) for s in range(arguments.problems))
    print(table.groupby("k").agg(["median", "min"]).round(1), end="\n\n")
    seeds = range(arguments.dialogues)
    proposed, at_random = (
        pd.DataFrame(regrets(ask, seed) for seed in tqdm(seeds, disable=None))
        for ask in (as_proposed, among_unbeaten)
    )
    tables = {"proposed": proposed, "at random": at_random, "difference": at_random - proposed}
    print("Regret by the number of questions")
    print(pd.concat({name: own.agg(["mean", "sem"]) for name, own in tables.items()}).round(3))


if __name__ == "__main__":
    main()
