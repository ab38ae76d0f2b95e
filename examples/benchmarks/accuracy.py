"""Compare the Choquet classifiers with logistic regression and monotone boosting.

    python examples/benchmarks/accuracy.py [FOLDER]

FOLDER holds CSV files and a datasets.json, which gives each one's "file", "criteria", "directions",
"target" and "threshold". A row is positive if its target is at least the threshold. The data sets
that scikit-learn ships are always run, and so are two of statsmodels' if that is installed.

For each seed, the first round(0.8 * n) rows of default_rng(seed).permutation(n) are the training
rows. docs/accuracy.md has the results.
"""

import argparse
import json
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import fuzzymeasure as fm


class Task(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    directions: list[str] | None = None


def folder_tasks(folder):
    tasks = {}
    for name, entry in json.loads((folder / "datasets.json").read_text()).items():
        table = pd.read_csv(folder / entry["file"])
        positive = table[entry["target"]] >= entry["threshold"]
        tasks[name] = Task(table[entry["criteria"]], positive, entry["directions"])
    return tasks


def shipped_tasks():
    cancer, diabetes, wine, iris = (
        getattr(datasets, f"load_{name}")(as_frame=True)
        for name in ("breast_cancer", "diabetes", "wine", "iris")
    )
    tasks = {
        "cancer": Task(cancer.data, cancer.target == 0),
        "diabetes": Task(diabetes.data, diabetes.target > diabetes.target.median()),
        "wine": Task(wine.data, wine.target == 1),
        "iris": Task(iris.data, iris.target == 2),
    }
    if find_spec("statsmodels"):
        from statsmodels.datasets import anes96, fair

        votes, affairs = anes96.load_pandas().data, fair.load_pandas().data
        tasks["anes96"] = Task(votes.drop(columns=["vote", "logpopul"]), votes["vote"] == 1)
        tasks["fair"] = Task(affairs.drop(columns="affairs"), affairs["affairs"] > 0)
    return tasks


def models(directions, given):
    signs = [1 if direction == "increasing" else -1 for direction in directions]
    found = {"Choquet, directions found": fm.ChoquetClassifier()} if given else {}
    return {
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
        "monotone boosting": HistGradientBoostingClassifier(monotonic_cst=signs, random_state=0),
        "Choquet": fm.ChoquetClassifier(directions=directions),
        **found,
        "Choquet CV": fm.ChoquetClassifierCV(directions=directions if given else "auto"),
    }


def run_split(name, task, seed):
    order = np.random.default_rng(seed).permutation(len(task.y))
    train, test = np.split(order, [round(0.8 * len(order))])
    X, y = task.X.iloc[train], task.y.iloc[train]
    directions = task.directions or fm.CriteriaScaler().fit(X, y).directions_.tolist()
    records = []
    with threadpool_limits(1):
        for label, model in models(directions, given=task.directions is not None).items():
            start = time.process_time()
            model.fit(X, y)
            seconds = time.process_time() - start
            scores, truth = model.decision_function(task.X.iloc[test]), task.y.iloc[test]
            error, auc = np.mean((scores > 0) != truth), roc_auc_score(truth, scores)
            records.append(
                {"set": name, "model": label, "error": error, "AUC": auc, "seconds": seconds}
            )
    return records


def report(title, tasks, seeds, n_jobs):
    jobs = [delayed(run_split)(name, task, seed) for name, task in tasks.items() for seed in seeds]
    try:
        parallel = Parallel(n_jobs, return_as="generator")
    except ValueError:  # joblib's way of saying that the backend only returns lists
        parallel = Parallel(n_jobs)
    splits = tqdm(parallel(jobs), title, len(jobs), disable=None)
    records = pd.DataFrame([record for split in splits for record in split])
    for figure in ("error", "AUC"):
        table = records.pivot_table(figure, "model", "set", sort=False)
        print(f"\n{title}: {figure}")
        print(table.assign(mean=table.mean(axis=1)).to_string(float_format="{:.4f}".format))
    seconds = records.pivot_table("seconds", "model", "set", aggfunc="median", sort=False)
    print(f"\n{title}: time of one fit, in fits of monotone boosting")
    print((seconds / seconds.loc["monotone boosting"]).to_string(float_format="{:.2f}".format))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a folder with a datasets.json")
    parser.add_argument("--seeds", type=int, default=20, help="the number of splits of each set")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="the number of worker processes")
    arguments = parser.parse_args()
    if arguments.folder and not (arguments.folder / "datasets.json").exists():
        parser.error(f"{arguments.folder} has no datasets.json")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    if arguments.folder:
        report("Sets in the folder", folder_tasks(arguments.folder), seeds, arguments.jobs)
    report("Shipped sets", shipped_tasks(), seeds, arguments.jobs)


if __name__ == "__main__":
    main()
