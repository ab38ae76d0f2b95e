"""Rows whose targets mix minima and maxima of known sets, and sets that overlap in many ways."""

import numpy as np
from hypothesis import strategies as st

SETS = [(0, 3), (1, 4), (2, 5, 7), (6, 8, 9, 10)]


def truth(X, sets=SETS):
    """The minimum over the first set, the maximum over the second, and so on, equally weighted."""
    X = np.asarray(X)
    return np.mean(
        [(np.max if at % 2 else np.min)(X[:, s], axis=1) for at, s in enumerate(sets)], 0
    )


def sample(rows=800, m=14, sets=SETS, seed=0, noise=0.02):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, m))
    return X, truth(X, sets) + noise * rng.normal(size=rows)


def fan(m):
    """Criterion 0 with each two neighbours in a row: its gain is a chain of tables."""
    return [(0, i, i + 1) for i in range(1, m - 1)]


def book(m):
    """Criteria 0 and 1 with each other one."""
    return [(0, 1, i) for i in range(2, m)]


def windmill(m):
    """Criterion 0 with pairs that share nothing, and with a lone partner."""
    return [(0, i, i + 1) for i in range(1, m - 2, 2)] + [(0, m - 1)]


@st.composite
def families(draw, most=9):
    m = draw(st.integers(5, most))
    subset = st.lists(st.integers(0, m - 1), min_size=2, max_size=4, unique=True).map(tuple)
    shape = draw(st.sampled_from([fan, book, windmill, lambda m: []]))
    return m, shape(m) + draw(st.lists(subset, min_size=1, max_size=4))
