"""Sweep losses, sizes and solvers: print the table, and draw time against size."""

import harness  # noqa: F401  # isort: skip

import argparse

import matplotlib.pyplot as plt
import pandas as pd
from workloads import sample

import fuzzymeasure as fm

SOLVERS = ["auto", "clarabel", "osqp", "scs", "highs"]
LOSSES = ["squared", "absolute", "logistic", "hinge"]


def compare(loss, criteria, options):
    k = options.k_additive or None
    X, y = sample(options.rows, criteria, k, labels=loss in ("logistic", "hinge"))
    penalty = (
        0.01 / options.rows * fm.MobiusPenalty(norm=2 if loss in ("squared", "logistic") else 1)
    )
    problem = fm.Problem(k_additive=k, objective=fm.EmpiricalRisk(loss, X, y) + penalty)
    table = fm.compare_solvers(problem, SOLVERS, time_limit=options.time_limit)
    return table.assign(loss=loss, criteria=criteria).set_index(["loss", "criteria", "solver"])


def draw(table, options):
    figure, axes = plt.subplots(
        1, len(LOSSES), figsize=(13, 3.6), sharey=True, layout="constrained"
    )
    for ax, loss in zip(axes, LOSSES, strict=True):
        for index, solver in enumerate(SOLVERS):
            runs = table.xs((loss, solver), level=("loss", "solver"))
            ax.plot(runs["seconds"], "o-", color=f"C{index}", label=solver, markersize=5)
            ax.plot(
                runs["seconds"][runs["status"] != "optimal"], "o", color=f"C{index}", mfc="white"
            )
        ax.set(title=f"{loss} loss", xlabel="criteria", yscale="log", xticks=options.criteria)
    axes[0].set_ylabel("seconds (hollow: not optimal)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(options.output, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--criteria", type=int, nargs="+", default=[4, 8, 16, 24])
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--k-additive", type=int, default=2, help="0 for any measure")
    parser.add_argument("--time-limit", type=float, default=3.0, help="seconds for each solve")
    parser.add_argument("--output", default="sweep.png", help="where to save the figure")
    options = parser.parse_args()
    table = pd.concat(compare(loss, m, options) for loss in LOSSES for m in options.criteria)
    print(table.to_string())
    draw(table, options)


if __name__ == "__main__":
    main()
