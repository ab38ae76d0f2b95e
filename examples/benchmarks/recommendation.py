"""Time the analyses of all measures that fit, and count the questions that minimax regret needs.

    python examples/benchmarks/recommendation.py [--problems 5] [--dialogues 10]

Each problem has 30 alternatives with uniform random scores, ten of them ranked by a random measure.
The table of many alternatives has 100 on 6 criteria, and is in CPU seconds.
"""

import argparse
import time
from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import fuzzymeasure as fm

FAMILIES = {"8 criteria, k = 2": (8, 2), "6 criteria, unrestricted": (6, None)}
ALTERNATIVES, RANKED = 30, 10


def case(criteria, k, seed, size=ALTERNATIVES, ranked=RANKED):
    """Return the alternatives, their true scores, and a function that makes the problem anew."""
    rows = np.random.default_rng(seed).random((size, criteria))
    scores = fm.FuzzyMeasure.random(criteria, k_additive=k, random_state=seed).choquet(rows)
    ranking = np.argsort(-scores[:ranked]).tolist()
    stated = fm.ranking_constraints(rows, ranking, margin=fm.Margin())
    return rows, scores, lambda: fm.Problem(criteria, k_additive=k, constraints=stated)


def timings(criteria, k, seed):
    rows, _, problem = case(criteria, k, seed)
    analyses = {
        "preference_relations": lambda: fm.preference_relations(problem(), rows),
        "with strict=True": lambda: fm.preference_relations(problem(), rows, strict=True),
        "rank_acceptability": lambda: fm.rank_acceptability(problem(), rows),
        "sample(10000)": lambda: problem().sample(10_000),
    }
    record, results = {}, {}
    for name, analysis in analyses.items():
        start = time.perf_counter()
        results[name] = analysis()
        record[name] = time.perf_counter() - start
    ranks = results["rank_acceptability"]
    other = fm.rank_acceptability(problem(), rows, random_state=1)
    return record | {
        "shares / relations": record["rank_acceptability"] / record["preference_relations"],
        "two seeds differ by": (ranks.shares - other.shares).abs().max(axis=None),
        "largest standard error": ranks.standard_errors.max(axis=None),
    }


def many_alternatives(k, ranked, seed):
    rows, _, problem = case(6, k, seed, 100, ranked)
    record = {"measure": f"k = {k or 6}", "ranked": ranked}
    for analysis in (fm.preference_relations, fm.minimax_regret, fm.extreme_ranks):
        start = time.process_time()
        result = analysis(problem(), rows)
        record[analysis.__name__] = time.process_time() - start
    ratio = record["minimax_regret"] / record["preference_relations"]
    return record | {"regret / relations": ratio, "unsettled": len(result.attrs["unsettled"])}


def small_sample(criteria, k):
    """Return the seconds of a sample so small that the walk's warm-up is most of the work."""
    start = time.process_time()
    fm.Problem(criteria, k_additive=k).sample(1000)
    return time.process_time() - start


def by_regret(problem, rows, rng):
    return fm.minimax_regret(problem, rows).question


def at_random(among):
    """Return a questioner that picks any pair which is still open, `among` some alternatives."""

    def question(problem, rows, rng):
        necessary = fm.preference_relations(problem, rows).necessary.to_numpy()
        if necessary.all(axis=1).any():  # one alternative has no regret
            return None
        asked = among(necessary)
        return rng.choice(np.argwhere(~necessary & ~necessary.T & np.outer(asked, asked)))

    return question


QUESTIONERS = {
    "minimax regret": by_regret,
    "a random open pair": at_random(lambda necessary: np.ones(len(necessary), dtype=bool)),
    "the same, among the unbeaten": at_random(lambda known: ~(known & ~known.T).any(axis=0)),
}


def questions(questioner, seed):
    rows, scores, make = case(8, 2, seed)
    problem, rng, count = make(), np.random.default_rng(seed), 0
    while (pair := questioner(problem, rows, rng)) is not None:
        answer = fm.ranking_constraints(rows, sorted(map(int, pair), key=lambda a: -scores[a]))
        problem, count = problem.replace(constraints=problem.constraints | answer), count + 1
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=5)
    parser.add_argument("--dialogues", type=int, default=10)
    arguments = parser.parse_args()
    fm.extreme_ranks(fm.Problem(2), [[1, 0], [0, 1], [0.4, 0.4]])  # loads the solvers
    with threadpool_limits(1):
        for name, family in FAMILIES.items():
            seeds = tqdm(range(arguments.problems), disable=None)
            table = pd.DataFrame(timings(*family, seed) for seed in seeds)
            print(name, table.agg(["median", "min", "max"]).T.round(3), "", sep="\n")
        cases = list(product([2, None], [3, 10, 30], range(arguments.problems)))
        table = pd.DataFrame(many_alternatives(*each) for each in tqdm(cases, disable=None))
        table = table.groupby(["measure", "ranked"]).agg(["median", "max"])
        print("100 alternatives", table.T.round(2).to_string(), "", sep="\n")
        for criteria, k in [(12, 2), (24, 2), (8, None)]:
            print(f"1,000 measures, m = {criteria}, k = {k}: {small_sample(criteria, k):.1f} s")
        seeds = range(arguments.dialogues)
        counts = {name: [questions(ask, s) for s in seeds] for name, ask in QUESTIONERS.items()}
        print("Questions until the regret is 0")
        print(pd.DataFrame(counts).agg(["mean", "min", "max"]).T)


if __name__ == "__main__":
    main()
