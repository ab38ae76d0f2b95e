"""Measure the search for interactions, and 2-additive fits of many criteria.

Times are CPU seconds on one thread. Give the names of sections to run only those: recovery, search,
pairs. With a folder of tables, the search is tried on those.
"""

from harness import in_fresh_process, timed  # isort: skip

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score
from workloads import draw_rows, planted, sample

import fuzzymeasure as fm

NOISE, SEEDS = 0.03, range(100, 110)


def planted_problem(m, n, seed, kind="uniform"):
    """Return the planted sets, a risk, and the root mean square error of a measure on new rows."""
    rng = np.random.default_rng(seed)
    sets, truth = planted(rng, m)
    X, fresh = draw_rows(rng, n, m, kind), draw_rows(rng, 5_000, m, kind)
    risk = fm.EmpiricalRisk("squared", X, truth(X) + NOISE * rng.normal(size=n))
    return (
        sets,
        risk,
        lambda measure: np.sqrt(np.mean((measure.choquet(fresh) - truth(fresh)) ** 2)),
    )


def search_and_fit(risk):
    found = fm.find_interactions(risk)
    return found, fm.Problem(interactions=found, objective=risk).solve()


def recovery():
    sizes = [(20, 1_000), (50, 2_000), (100, 1_000), (100, 5_000)]
    cases = [("uniform", *size) for size in sizes]
    for kind, m, n in [*cases, ("levels", 50, 2_000), ("correlated", 50, 2_000)]:
        figures = []
        for seed in SEEDS:
            sets, risk, error_of = planted_problem(m, n, seed, kind)
            found, solution = search_and_fit(risk)
            pairs = fm.Problem(k_additive=2, objective=risk).solve()
            rng = np.random.default_rng(seed)
            X = draw_rows(rng, n, m, kind)
            y = X @ rng.dirichlet(np.ones(m)) + NOISE * rng.normal(size=n)
            figures.append(
                {
                    "found": np.mean([members in found for members in sets]),
                    "false": len(set(found) - set(sets)),
                    "error": error_of(solution.measure),
                    "2-additive error": error_of(pairs.measure),
                    "sets in additive data": len(
                        fm.find_interactions(fm.EmpiricalRisk("squared", X, y))
                    ),
                }
            )
        table = pd.DataFrame(figures)
        means = ", ".join(f"{name} {mean:.4g}" for name, mean in table.mean().items())
        worst = f"at worst {table['false'].max()} false and an error of {table['error'].max():.4f}"
        print(f"{kind}, m = {m}, n = {n:,}: {means}; {worst}")


def search():
    for m in (100, 300):
        sets, risk, error_of = planted_problem(m, 5_000, SEEDS[0])
        ours, (found, solution) = timed(lambda risk=risk: search_and_fit(risk), repeats=2)
        theirs, _ = timed(fm.Problem(k_additive=2, objective=risk).solve, repeats=2)
        print(
            f"m = {m}, n = 5,000: {ours:.2f} s, {ours / theirs:.1f} times the 2-additive fit "
            f"({theirs:.2f} s); {len(set(found) & set(sets))} of {len(sets)} found, "
            f"{len(set(found) - set(sets))} false, error {error_of(solution.measure):.4f}"
        )


def two_additive(m, n=10_000):
    X, y = sample(n, m, 2, labels=True)
    objective = fm.EmpiricalRisk("logistic", X, y) + 0.01 / n * fm.MobiusPenalty(norm=2)
    seconds, solution = timed(lambda: fm.Problem(k_additive=2, objective=objective).solve())
    return seconds, solution.report.status, len(solution.measure.to_frame(mobius=True))


def pairs():
    two_additive(200, 300)  # so that numba has compiled
    times = {}
    for m in (100, 500, 1_000):
        (times[m], status, used), peak = in_fresh_process(two_additive, m)
        print(
            f"m = {m:,}: {times[m]:.1f} s, {times[m] / times[100]:.1f} times m = 100, {status}, "
            f"{used:,} coefficients in use, {peak:.2f} GB"
        )


def tables(folder):
    """Each table's columns of numbers, with medians for gaps, on five splits of 80 to 20."""
    families = {"k = 1": {"k_additive": 1}, "k = 2": {}, "auto": {"interactions": "auto"}}
    records = []
    for name, entry in json.loads((folder / "datasets.json").read_text()).items():
        X = pd.read_csv(folder / f"{name}.csv").drop(columns=entry["categorical"])
        y, X = X.pop("target"), X.select_dtypes("number")
        labels = entry["task"] == "classification"
        for seed in range(5):
            order = np.random.default_rng(seed).permutation(len(y))
            train, test = np.split(order, [round(0.8 * len(y))])
            filled, record = X.fillna(X.iloc[train].median()), {"task": entry["task"], "set": name}
            for family, arguments in families.items():
                model = (fm.ChoquetClassifier if labels else fm.ChoquetRegressor)(**arguments)
                model.fit(filled.iloc[train], y.iloc[train])
                scores = (model.decision_function if labels else model.predict)(filled.iloc[test])
                record[family] = (roc_auc_score if labels else r2_score)(y.iloc[test], scores)
            records.append(record | {"sets": len(model.interactions_)})
    table = pd.DataFrame(records).groupby(["task", "set"]).mean()
    print(table.round(4), table.groupby("task").mean().round(4), sep="\n")


SECTIONS = {"recovery": recovery, "search": search, "pairs": pairs}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n{section}")
        SECTIONS[section]() if section in SECTIONS else tables(Path(section))
