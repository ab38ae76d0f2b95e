"""A table with text, gaps, an order and a U-shaped column, whose true effects are known."""

import numpy as np
import pandas as pd

REGIONS = {"east": 1.0, "north": -1.0, "south": 0.0, "west": 0.5}
GRADES = ["poor", "fair", "good"]
GAP_EFFECT = -3.0


def table(count=600, seed=0):
    """Return the rows, and their scores without noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.uniform(20, 100, count).round(1),
            "debt": rng.uniform(0, 50, count).round(1),
            "age": rng.uniform(20, 80, count).round(),
            "region": rng.choice(list(REGIONS), count),
            "grade": pd.Categorical.from_codes(rng.integers(3, size=count), GRADES, ordered=True),
        }
    )
    X["income"] = X.income.mask(rng.random(count) < 0.15)
    scores = (
        ((X.income - 60) / 25).fillna(GAP_EFFECT)
        - X.debt / 25
        + 2 * ((X.age - 50) / 30) ** 2
        + X.region.map(REGIONS).astype(float)
        + 0.5 * X.grade.cat.codes
    )
    return X, scores


X, SCORES = table()
AMOUNTS = SCORES + np.random.default_rng(1).normal(0, 0.3, len(X))
LABELS = AMOUNTS + np.random.default_rng(2).logistic(0, 0.5, len(X)) > 0
CLASSES = pd.cut(AMOUNTS, [-np.inf, -1, 1, np.inf], labels=["low", "mid", "high"])
FREE_AGE = {"age": "free"}
