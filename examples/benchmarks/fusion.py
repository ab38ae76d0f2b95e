"""Compare ChoquetFusionClassifier with voting and stacking, on the outputs of six classifiers.

    python examples/benchmarks/fusion.py [FOLDER] [--seeds 3] [--others]
    python examples/benchmarks/fusion.py --large

It runs scikit-learn's digits, and each CSV file in FOLDER that has a column "target". --others runs
small, unbalanced and two-class sets in their place. docs/accuracy.md gives the protocol.
"""

from harness import in_fresh_process, timed  # isort: skip

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

import fuzzymeasure as fm

SOURCES = [
    make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)),
    make_pipeline(StandardScaler(), KNeighborsClassifier(7)),
    make_pipeline(StandardScaler(), GaussianNB(var_smoothing=0.01)),
    LinearDiscriminantAnalysis(),
    DecisionTreeClassifier(min_samples_leaf=5, random_state=0),
    RandomForestClassifier(50, random_state=0),
]


def fused(**arguments):
    return lambda P, y: (
        fm.ChoquetFusionClassifier("precomputed", **arguments).fit(P, y).predict_proba
    )


def stacked(P, y):
    grid = {"C": [0.1, 1, 10, 100]}
    search = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss", cv=3)
    search.fit(P.reshape(len(P), -1), y)
    return lambda new: search.predict_proba(new.reshape(len(new), -1))


METHODS = {
    "soft voting": lambda P, y: lambda new: new.mean(axis=2),
    "tuned stacking": stacked,
    "k = 1": fused(k_additive=1),
    "k = 2": fused(),
    "per class": fused(per_class=True),
}
"""Each is fitted to outputs and classes, and returns the function that predicts."""


def folder_sets(folder):
    sets = {"digits": datasets.load_digits(return_X_y=True)}
    for path in sorted(folder.glob("*.csv")) if folder else ():
        if "target" in (table := pd.read_csv(path)):
            sets[path.stem] = table.drop(columns="target").to_numpy(float), table["target"]
    return sets


def other_sets():
    def simulated(rows, shares, **more):
        shape = {"n_informative": 12, "n_classes": len(shares), "weights": shares}
        return datasets.make_classification(rows, 20, **shape, **more, random_state=7)

    return {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "cancer": datasets.load_breast_cancer(return_X_y=True),
        "2 unequal": simulated(1500, [0.96, 0.04]),
        "5 unequal": simulated(1500, [0.7, 0.15, 0.08, 0.05, 0.02]),
        "40 of 12 rows": simulated(480, [1 / 40] * 40, n_clusters_per_class=1, class_sep=2),
    }


def outputs(X, y, seed):
    """Return out-of-fold probabilities with their classes, and the same for the test rows."""
    y = np.unique(y, return_inverse=True)[1]
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    P = [cross_val_predict(source, X, y, cv=5, method="predict_proba") for source in SOURCES]
    P_test = [source.fit(X, y).predict_proba(X_test) for source in SOURCES]
    return np.stack(P, axis=2), y, np.stack(P_test, axis=2), y_test


def calibration_error(p, y):
    """Return the mean gap between confidence and accuracy, in ten bins of confidence."""
    confidence, right = p.max(axis=1), p.argmax(axis=1) == y
    bins = np.minimum(10 * confidence, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(y)


def compare(sets, seeds):
    rows = []
    for name, seed in tqdm([(name, seed) for name in sets for seed in range(seeds)], disable=None):
        P, y, P_test, y_test = outputs(*sets[name], seed)
        for method, fit in METHODS.items():
            seconds, predict = timed(partial(fit, P, y))
            p = predict(P_test)
            loss, error = log_loss(y_test, p), np.mean(p.argmax(axis=1) != y_test)
            rows.append((name, method, loss, error, calibration_error(p, y_test), seconds))
    figures = ["log loss", "error", "calibration error", "CPU seconds"]
    results = pd.DataFrame(rows, columns=["set", "method", *figures])
    for figure in figures:
        table = results.pivot_table(figure, "set", "method", margins=True, margins_name="mean")
        print(f"\n{figure}\n{table[list(METHODS)].round(4).to_string()}")


def large(k, rows=50_000, classes=100, sources=10):
    """Fit sources that share a part of their errors. Return the time and the status."""
    rng = np.random.default_rng(0)
    y, P = rng.integers(classes, size=rows), np.empty((rows, classes, sources))
    for part in np.array_split(np.arange(rows), 50):
        logits = rng.normal(size=P[part].shape) + 0.7 * rng.normal(size=(part.size, classes, 1))
        logits[np.arange(part.size), y[part]] += np.linspace(2, 3.35, sources)
        P[part] = softmax(1.5 * logits, axis=1)
    fusion = fm.ChoquetFusionClassifier("precomputed", k_additive=k)
    return timed(lambda: fusion.fit(P, y).report_.status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--large", action="store_true")
    given = parser.parse_args()
    for k in (1, 2) if given.large else ():
        (seconds, status), peak = in_fresh_process(large, k)
        print(f"k = {k}: {status}, {seconds:.0f} CPU seconds, {peak:.2f} GB with the input")
    if not given.large:
        compare(other_sets() if given.others else folder_sets(given.folder), given.seeds)
