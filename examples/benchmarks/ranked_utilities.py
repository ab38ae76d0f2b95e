"""Compare `learn_utilities` with a Bradley–Terry fit on min-max utilities, on real rows.

    python examples/benchmarks/ranked_utilities.py FOLDER [--seeds 10] [--ranked 25]

FOLDER is that of tables.py, and the criteria are the columns whose direction it gives. A simulated
decision maker ranks some rows without noise. Her utilities are powers of the min-max ones, from 1/3
to 3, and one pair of criteria holds half of her measure. Both fits then rank the other rows.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import kendalltau
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import fuzzymeasure as fm

TABLES = ("auto_mpg", "concrete", "ames", "abalone")
POWERS = (1 / 3, 1 / 2, 2, 3)


def true_scores(utilities, rng):
    count = utilities.shape[1]
    mobius = dict(zip(((i,) for i in range(count)), rng.dirichlet(np.ones(count)) / 2, strict=True))
    mobius[tuple(rng.choice(count, 2, replace=False))] = 0.5
    measure = fm.FuzzyMeasure.from_mobius(mobius, criteria=count)
    return measure.choquet(utilities ** rng.choice(POWERS, count))


def reproduces(scores, ranking):
    return bool((np.diff(scores[ranking]) < 0).all())


def is_feasible(utilities, ranking):
    stated = fm.ranking_constraints(utilities, ranking, margin=fm.Unknown("lead"))
    return fm.Problem(k_additive=2, constraints=stated).range(fm.Unknown("lead"))[1] > 1e-6


def bradley_terry(utilities, ranking):
    better, worse = (utilities[ranking[side]] for side in np.triu_indices(len(ranking), 1))
    with warnings.catch_warnings(action="ignore"):  # the pairs may be separable
        fit = fm.Problem(k_additive=2, objective=fm.PairwiseRisk("logistic", better, worse)).solve()
    return fit.measure.choquet(utilities)


def case(X, directions, ranked, seed):
    rng = np.random.default_rng(seed)
    plain = np.asarray(fm.CriteriaScaler("minmax", directions=directions).fit_transform(X))
    truth, (known, others) = true_scores(plain, rng), np.split(rng.permutation(len(X)), [ranked])
    ranking = known[np.argsort(-truth[known])]
    started = time.process_time()
    try:
        scaler, problem = fm.learn_utilities(X, ranking, directions=directions)
        scores = problem.solve().measure.choquet(scaler.transform(X))
    except fm.InfeasibleError:
        scores = np.full(len(X), np.nan)
    return {
        "CPU seconds": time.process_time() - started,
        "min-max fits": is_feasible(plain, ranking),
        "reproduced": reproduces(scores, ranking),
        "τ": kendalltau(scores[others], truth[others]).statistic,
        "τ, Bradley–Terry": kendalltau(bradley_terry(plain, ranking)[others], truth[others])[0],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--ranked", type=int, default=25)
    arguments = parser.parse_args()
    entries, means = json.loads((arguments.folder / "datasets.json").read_text()), {}
    for name in TABLES:
        signs = entries[name]["directions"]
        directions = {c: "increasing" if sign > 0 else "decreasing" for c, sign in signs.items()}
        X = pd.read_csv(arguments.folder / f"{name}.csv")[list(signs)].select_dtypes("number")
        X = X.dropna().drop_duplicates().reset_index(drop=True)
        directions = [directions[column] for column in X]
        seeds = tqdm(range(arguments.seeds), desc=name, leave=False, disable=None)
        cases = pd.DataFrame([case(X, directions, arguments.ranked, seed) for seed in seeds])
        cases["better"] = cases["τ"] > cases["τ, Bradley–Terry"]
        means[f"{name}, {X.shape[1]} criteria"] = cases.mean()
    print(pd.DataFrame(means).T.round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
