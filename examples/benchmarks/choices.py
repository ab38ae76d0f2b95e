"""Score ChoquetChoiceModel on real choices, and time it beside xlogit's multinomial logit.

    python examples/benchmarks/choices.py FOLDER [--parts folds panels speed]
    python examples/benchmarks/choices.py --coverage 100

FOLDER holds one CSV file for each set, with the columns "situation", "person", "fold",
"alternative", "chosen" and the criteria. Its datasets.json gives each set's "directions", and says
whether it is a "panel" and has "labelled_alternatives". The part "speed" needs
`pip install xlogit`. docs/accuracy.md has the protocol and the results.
"""

import argparse
import json
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import fuzzymeasure as fm

LOGIT = {"k_additive": 1, "scaling": "minmax", "alpha": 0}
REPEATS = 7


def arguments_of(rows, entry, *, people=False):
    return {
        "X": rows[list(entry["directions"])],
        "chosen": rows["chosen"],
        "situation": rows["situation"],
        "alternative": rows["alternative"] if entry["labelled_alternatives"] else None,
        "person": rows["person"] if people else None,
    }


def fitted(rows, entry, *, people=False, **settings):
    model = fm.ChoquetChoiceModel(directions=entry["directions"], **settings)
    return model.fit(**arguments_of(rows, entry, people=people))


def timed(function, *arguments, **keywords):
    start = time.process_time()
    result = function(*arguments, **keywords)
    return result, time.process_time() - start


def folds(table, entry):
    """Return the log loss on people whom training did not show."""
    figures = pd.Series(0.0, ["logit", "self-tuned", "seconds"])
    for _, test in table.groupby("fold"):
        train, share = table.drop(test.index), test["chosen"].sum() / table["chosen"].sum()
        model, seconds = timed(fitted, train, entry)
        for name, each in {"logit": fitted(train, entry, **LOGIT), "self-tuned": model}.items():
            figures[name] -= share * each.score(**arguments_of(test, entry))
        figures["seconds"] += share * seconds
    return figures


def panels(table, entry):
    """Return the log loss on every fourth situation of each person."""
    held_out = table.groupby("person")["situation"].rank(method="dense") % 4 == 0
    model, seconds = timed(fitted, table[~held_out], entry, people=True)
    losses = [-model.score(**arguments_of(table[held_out], entry, people=p)) for p in (False, True)]
    return pd.Series([*losses, seconds], ["population", "people", "seconds"])


def speed(table, entry):
    """Return the times of one fit to all rows, as multiples of xlogit's."""
    from xlogit import MultinomialLogit

    # xlogit needs a row for every alternative in every situation. Making those is not timed.
    keys, names = ["situation", "alternative"], list(entry["directions"])
    grid = pd.MultiIndex.from_product([np.unique(table[key]) for key in keys], names=keys)
    full = table.set_index(keys).reindex(grid).reset_index()
    offered, full = full["chosen"].notna(), full.fillna(0)
    options = {"fit_intercept": entry["labelled_alternatives"], "verbose": 0}
    options |= {} if offered.all() else {"avail": offered.astype(int)}
    data = full[names], full["chosen"], names, full["alternative"], full["situation"]
    times = []
    for _ in range(REPEATS):
        theirs = MultinomialLogit()
        ours, seconds = timed(fitted, table, entry, **LOGIT)
        unit = timed(theirs.fit, *data, **options)[1]
        times.append((unit, seconds / unit, timed(fitted, table, entry)[1] / unit))
    figures = pd.Series(np.median(times, axis=0), ["xlogit's seconds", "as a logit", "self-tuned"])
    figures["gain in log-likelihood"] = ours.log_likelihoods_["population"] - theirs.loglikelihood
    return figures


def simulated(seed, interacts, people=50, each=20):
    """Return a panel whose people weigh three criteria differently, and like different modes."""
    rng = np.random.default_rng(seed)
    person, mode = np.arange(people).repeat(3 * each), np.tile(range(3), people * each)
    X = rng.random((len(mode), 3))
    terms = np.column_stack([X[:, 0], X[:, 1], X[:, 2], X[:, :2].min(axis=1)])
    tastes = np.array([2, 1, 1, 2 * interacts]) * rng.gamma(2, 1 / 2, (people, 4))
    scores = np.vecdot(terms, tastes[person]) + rng.normal(0, 0.7, (people, 3))[person, mode]
    scores = (scores + rng.gumbel(size=len(mode))).reshape(-1, 3)
    chosen = (scores == scores.max(axis=1, keepdims=True)).ravel()
    return X, chosen, np.arange(len(mode)) // 3, mode, person


def coverage(runs):
    """Return how often the 95% intervals hold the indices of a fit to 10,000 people."""
    pairs = {"k_additive": 2, "scaling": "minmax", "alpha": "auto"}
    cases = {  # whether tastes interact, the powers that bend the columns, and the arguments
        "logit": (False, 1, LOGIT),
        "pairs": (True, 1, pairs),
        "pairs and curves": (True, [3, 1, 0.5], pairs | {"scaling": "smooth"}),
        "by alternative": (
            True,
            [3, 1, 0.5],
            pairs | {"scaling": "smooth", "per_alternative": True},
        ),
        "self-tuned": (True, [3, 1, 0.5], {}),
    }
    model, figures = partial(fm.ChoquetChoiceModel, directions="increasing"), {}
    for name, (interacts, powers, settings) in cases.items():
        large = model(**pairs).fit(*simulated(runs, interacts, 10_000)[:-1])
        truths, hits = [table["estimate"] for table in large.intervals()], []
        for seed in tqdm(range(runs), name, disable=None):
            X, *labels = simulated(seed, interacts)
            both = zip(model(**settings).fit(X**powers, *labels).intervals(), truths, strict=True)
            hits.append([true[t.index].between(t["low"], t["high"]).mean() for t, true in both])
        figures[name] = pd.DataFrame(hits, columns=["Shapley values", "interactions"]).mean()
    return pd.DataFrame(figures).T


def main():
    parts = {part.__name__: part for part in (folds, panels, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--coverage", type=int, metavar="RUNS", help="simulate, to check intervals")
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    arguments = parser.parse_args()
    if arguments.coverage:
        print(coverage(arguments.coverage).round(3).to_string())
        return
    if arguments.folder is None:
        parser.error("give a folder, or --coverage")
    entries = json.loads((arguments.folder / "datasets.json").read_text())
    for part in arguments.parts:
        if part == "speed" and not find_spec("xlogit"):
            print("speed: skipped, because xlogit is not installed")
            continue
        names = [name for name, entry in entries.items() if entry["panel"] or part != "panels"]
        with threadpool_limits(1):
            results = {
                name: parts[part](pd.read_csv(arguments.folder / f"{name}.csv"), entries[name])
                for name in tqdm(names, disable=None)
            }
        table = pd.DataFrame(results).T
        table.loc["mean"] = table.mean()
        print(f"{part}\n{table.round(4).to_string()}\n")


if __name__ == "__main__":
    main()
