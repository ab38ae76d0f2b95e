"""Time the exact projection against CVXPY, and see how it grows with the number of criteria.

The input is |S|/m plus normal noise of deviation 0.2. Times are CPU seconds on one thread;
building the program counts, and numba's compilation does not.
"""

from harness import in_fresh_process, timed  # isort: skip

import cvxpy as cp
import numpy as np
from scipy import sparse

import fuzzymeasure as fm


def noisy_table(m):
    sizes = np.bitwise_count(np.arange(1 << m))
    return sizes / m + np.random.default_rng(0).normal(0, 0.2, 1 << m)


def by_cuts(values, norm):
    return fm.project(fm.SetFunction.from_values(values, order="binary"), norm=norm).distance


def by_cvxpy(values, norm, solver):
    masks = np.arange(values.size)
    bits = 1 << np.arange(values.size.bit_length() - 1)
    smaller, joining = np.nonzero(masks[:, None] & bits == 0)
    value_at = sparse.eye_array(values.size, format="csr")
    gains = value_at[smaller | bits[joining]] - value_at[smaller]
    x = cp.Variable(values.size)
    loss = cp.sum_squares(x - values) if norm == 2 else cp.norm1(x - values)
    cp.Problem(cp.Minimize(loss), [gains @ x >= 0, x[0] == 0, x[-1] == 1]).solve(solver=solver)
    return np.linalg.norm(x.value - values, norm)


def time_cuts(m, norm=2, repeats=1):
    by_cuts(noisy_table(6), norm)
    values = noisy_table(m)
    return timed(lambda: by_cuts(values, norm), repeats)


def compare(norm, solver, m=12):
    ours, distance = time_cuts(m, norm, repeats=10)
    by_cvxpy(noisy_table(3), norm, solver)
    values = noisy_table(m)
    theirs, their_distance = timed(lambda: by_cvxpy(values, norm, solver), repeats=2)
    difference = abs(distance - their_distance) / distance
    if difference > 1e-6:
        raise SystemExit(f"L{norm}: the distances differ, {distance} against {their_distance}")
    print(
        f"L{norm}, m = {m}: {ours:.4f} s, and {theirs:.2f} s with {solver}: "
        f"{theirs / ours:.0f} times faster (the distances differ by {difference:.0e}, relative)"
    )


def main():
    compare(2, "CLARABEL")
    compare(1, "HIGHS")
    small, large = time_cuts(14, repeats=10)[0], time_cuts(18, repeats=3)[0]
    print(f"L2, m = 14: {small:.3f} s; m = 18: {large:.2f} s, {large / small:.0f} times as long")
    for norm in (2, 1, "inf"):
        (seconds, _), gigabytes = in_fresh_process(time_cuts, 20, norm)
        print(f"L{norm}, m = 20: {seconds:.1f} s, {gigabytes:.2f} GB for the whole process")


if __name__ == "__main__":
    main()
