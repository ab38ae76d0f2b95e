"""Random set functions in both forms of storage, each with its values in binary order."""

import numpy as np
from hypothesis import strategies as st

import fuzzymeasure as fm
from tests import brute_force

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def values_of(coefficients, m):
    masks = np.arange(1 << m)
    terms = (c * (brute_force.mask(s) & ~masks == 0) for s, c in coefficients.items())
    return sum(terms, np.zeros(1 << m))


def few_coefficients(rng, m, terms, largest=4):
    sizes = rng.integers(0, min(largest, m) + 1, terms)
    return {tuple(sorted(rng.choice(m, s, replace=False).tolist())): rng.normal() for s in sizes}


def build(cls, rng, m, coefficients):
    values = values_of(coefficients, m)
    if rng.random() < 0.35:
        return cls.from_values(values, order="binary"), values
    return cls.from_mobius(coefficients, criteria=m), values


@st.composite
def set_functions(draw, fewest=1):
    rng = draw(generators)
    m = int(rng.integers(fewest, 8))
    return build(fm.SetFunction, rng, m, few_coefficients(rng, m, rng.choice([0, 3, 8, 8, 60])))


@st.composite
def measures(draw, fewest=1):
    rng = draw(generators)
    m = int(rng.integers(fewest, 8))
    coefficients = few_coefficients(rng, m, rng.choice([0, 3, 8, 8, 60]))
    coefficients.pop((), None)
    values, masks = values_of(coefficients, m), np.arange(1 << m)
    for i in range(m):
        lowest = np.min(values[masks >> i & 1 == 1] - values[masks >> i & 1 == 0])
        spare = rng.random() * (i == 0 or rng.random() < 0.5)
        coefficients[i,] = coefficients.get((i,), 0) - lowest + spare
    total = sum(coefficients.values())
    return build(fm.FuzzyMeasure, rng, m, {s: c / total for s, c in coefficients.items()})
