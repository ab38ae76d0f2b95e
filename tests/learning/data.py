"""Small synthetic data with a known measure behind it."""

import numpy as np
import pandas as pd
from scipy.special import expit

import fuzzymeasure as fm

NAMES = ["comfort", "safety", "range"]
TRUTH = fm.FuzzyMeasure.from_mobius(
    {"comfort": 0.1, "safety": 0.3, "range": 0.1, ("comfort", "safety"): 0.5}
)


def rows(n=150, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((n, 3)), columns=NAMES)


def amounts(X, noise=0.05):
    return TRUTH.choquet(X) + noise * np.random.default_rng(101).normal(size=len(X))


def labels(X, scale=12):
    chance = expit(scale * (TRUTH.choquet(X) - 0.4))
    return (np.random.default_rng(102).random(len(X)) < chance).astype(int)


def grades(X, scale=12, thresholds=(0.25, 0.4, 0.6)):
    latent = TRUTH.choquet(X) + np.random.default_rng(103).logistic(size=len(X)) / scale
    return np.searchsorted(thresholds, latent)


def output(model, X):
    """The finest prediction that the model gives."""
    for method in ("transform", "decision_function", "predict_proba", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(X)
    raise AssertionError(model)
