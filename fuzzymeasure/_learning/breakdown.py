"""The share of each criterion in one Choquet integral."""

import numpy as np

from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray

_CHUNK_ENTRIES = 1 << 18


def contributions(measure: SetFunction, utilities: FloatArray) -> FloatArray:
    """Return Σ_{T∋i} m(T)·min_{j∈T} x_j / |T| for each row x and criterion i; they sum to C(x).

    These are the Shapley values of the game S ↦ C(x with the criteria outside S at 0).
    """
    result = np.zeros(utilities.shape)
    for block in measure._storage.sparse().blocks:
        if not block.size:
            continue
        shares = np.zeros((len(block.members), utilities.shape[1]))
        np.put_along_axis(shares, block.members, block.coefficients[:, None] / block.size, axis=1)
        step = max(1, _CHUNK_ENTRIES // block.members.size)
        for start in range(0, len(utilities), step):
            rows = slice(start, start + step)
            result[rows] += utilities[rows][:, block.members].min(axis=2) @ shares
    return result
