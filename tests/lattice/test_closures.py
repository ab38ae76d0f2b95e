import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fuzzymeasure._lattice.closures import lower_closure, upper_closure


@given(st.integers(1, 5), st.integers(0, 10_000))
def test_the_closures_are_the_extremes_over_subsets_and_supersets(m, seed):
    values = np.random.default_rng(seed).normal(size=1 << m)
    values.flags.writeable = False
    masks = np.arange(1 << m)
    assert upper_closure(values).tolist() == [values[masks & s == masks].max() for s in masks]
    assert lower_closure(values).tolist() == [values[masks & s == s].min() for s in masks]
