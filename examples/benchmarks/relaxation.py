"""Compare learning under constraints with each relaxation, in accuracy and time, as m grows.

The measure is unrestricted. Each figure is a mean over the seeds, with 500 training rows and
5,000 test rows. Times are CPU seconds on one thread.
"""

from harness import timed  # isort: skip

import argparse

import pandas as pd
from workloads import sample

import fuzzymeasure as fm

RELAXATIONS = [
    "l2",
    "l1",
    "linf",
    "lower_closure",
    "upper_closure",
    "closure_blend",
    "gpav",
    "block",
    "chain_pav",
    "reassignment",
]
TRAINING_ROWS, TEST_ROWS = 500, 5_000


def trial(loss, m, seed, relaxation):
    X, y = sample(TRAINING_ROWS + TEST_ROWS, m, None, labels=True, seed=seed)
    model = fm.ChoquetClassifier(
        None, loss=loss, scaling=None, directions="increasing", relaxation=relaxation
    )
    try:
        seconds, _ = timed(lambda: model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS]))
    except fm.SizeLimitError:
        return {}
    return {"error": 1 - model.score(X[TRAINING_ROWS:], y[TRAINING_ROWS:]), "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--criteria", type=int, nargs="+", default=[4, 6, 8, 10])
    parser.add_argument("--loss", choices=["logistic", "hinge"], default="logistic")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    reversed_table = fm.SetFunction.from_values(range(8, 0, -1), order="binary")
    for norm in (1, 2):  # so that no trial pays for loading the compiled cuts
        fm.project(reversed_table, norm=norm, onto="cone")
    trials = pd.DataFrame(
        {"method": relaxation or "constrained", "m": m, **trial(options.loss, m, seed, relaxation)}
        for m in options.criteria
        for seed in range(options.seeds)
        for relaxation in [None, *RELAXATIONS]
    )
    table = trials.pivot_table(["error", "seconds"], "method", "m", sort=False)
    print(table.round(3).to_string(na_rep="refused"))


if __name__ == "__main__":
    main()
