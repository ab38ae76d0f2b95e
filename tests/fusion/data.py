"""Simulated outputs, and small sources."""

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import fuzzymeasure as fm


def outputs(rows=300, classes=3, skills=(2.0, 1.0, 0.5), seed=0, shares=None):
    """Return the probabilities of sources with independent errors, and the classes."""
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, rows, p=shares)
    logits = rng.normal(size=(rows, classes, len(skills)))
    logits[np.arange(rows), y] += skills
    return softmax(logits, axis=1), y


def named(P, names="abcdef"):
    return dict(zip(names, np.moveaxis(P, 2, 0), strict=False))


def fuse(P, y, sample_weight=None, **arguments):
    return fm.ChoquetFusionClassifier("precomputed", **arguments).fit(P, y, sample_weight)


def sources():
    """The last has no predict_proba."""
    linear = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    return [("linear", linear), ("bayes", GaussianNB()), ("ridge", RidgeClassifier())]
