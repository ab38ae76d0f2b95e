"""How often the 90% intervals of `bootstrap` on a problem hold the true Shapley values.

python examples/benchmarks/intervals.py [CASE ...] [--samples 200] [--resamples 40]
"""

from harness import timed  # isort: skip

import argparse

import numpy as np
import pandas as pd

import fuzzymeasure as fm

NAMES = ["a", "b", "c"]
MOBIUS = np.array([0.35, 0.15, 0.2, 0.3])
"""Those of a, b, c and the pair of a and b."""
SHAPLEY = np.array([0.5, 0.3, 0.2])


def rows(rng, count, mobius=MOBIUS):
    X = pd.DataFrame(rng.random((count, 3)), columns=NAMES)
    return X, (np.column_stack([X, np.minimum(X.a, X.b)]) * mobius).sum(axis=1)


def regression(rng):
    X, score = rows(rng, 150)
    risk = fm.EmpiricalRisk("squared", X, score + rng.normal(0, 0.1, 150))
    return fm.Problem(k_additive=2, objective=risk), None


def classification(rng):
    X, score = rows(rng, 400)
    risk = fm.EmpiricalRisk("logistic", X, 10 * (score - 0.45) > rng.logistic(size=400))
    return fm.Problem(k_additive=2, objective=risk), None


def choices(rng):
    X, score = rows(rng, 900)
    utility = (8 * score + rng.gumbel(size=900)).reshape(300, 3)
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel()
    return fm.Problem(k_additive=2, objective=fm.ChoiceRisk(X, chosen, np.arange(900) // 3)), None


def counts(rng):
    X, score = rows(rng, 36)
    odds = np.exp(8 * score).reshape(12, 3)
    chosen = rng.multinomial(50, odds / odds.sum(axis=1, keepdims=True)).ravel()
    return fm.Problem(k_additive=2, objective=fm.ChoiceRisk(X, chosen, np.arange(36) // 3)), None


def ratings(rng):
    """Return 15 ratings by each of 40 people, whose measures scatter around the true one."""
    person = np.repeat(np.arange(40), 15)
    X, score = rows(rng, 600, rng.dirichlet(6 * MOBIUS, 40)[person])
    return X, score + rng.normal(0, 0.05, 600), person


def people(rng):
    X, y, person = ratings(rng)
    return fm.Problem(k_additive=2, objective=fm.EmpiricalRisk("squared", X, y)), person


def people_without_groups(rng):
    return people(rng)[0], None


def members(rng):
    X, y, person = ratings(rng)
    tastes = fm.MeasureVariable(NAMES, k_additive=2, members=range(40))
    risk = fm.EmpiricalRisk("squared", tastes.scores(X, member=person), y)
    return fm.Problem(
        objective=risk + 3e-4 * fm.MobiusPenalty(2, of=tastes - tastes.mean())
    ), person


CASES = [regression, classification, choices, counts, people, people_without_groups, members]


def covered(case, samples, resamples):
    """Return for each sample and criterion whether the interval holds the true value."""
    hits = []
    for seed in range(samples):
        problem, groups = case(rng := np.random.default_rng(seed))
        found = fm.bootstrap(
            problem, groups=groups, n_resamples=resamples, confidence=0.9, random_state=rng
        ).shapley
        hits.append((found.low <= SHAPLEY) & (found.high >= SHAPLEY))
    return np.array(hits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[case.__name__ for case in CASES])
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--resamples", type=int, default=40)
    options = parser.parse_args()
    for name in options.cases:
        case = {each.__name__: each for each in CASES}[name]
        seconds, hits = timed(lambda case=case: covered(case, options.samples, options.resamples))
        error = hits.mean(axis=1).std() / len(hits) ** 0.5
        each = 1000 * seconds / options.samples / options.resamples
        print(
            f"{name:22} {hits.mean():.1%} ± {error:.1%}, each {hits.mean(axis=0).round(2)}, "
            f"{each:.1f} ms a resample",
            flush=True,
        )
