"""Time a default `ChoquetClassifier` on two local Dask workers, against one process.

The rows are loaded before either clock starts: into the workers' memory, or into this process.
Times are wall-clock seconds, so the machine needs two idle cores. CPU seconds are given too.
"""

from harness import timed  # isort: skip

import argparse
import time
from concurrent.futures import ThreadPoolExecutor, wait

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from distributed import wait as wait_for

import fuzzymeasure as fm

NAMES, PARTITION_ROWS = list("abcdefghij"), 250_000


def partition(seed, rows, gaps):
    """Return log-normal columns, of which the last two lower the target."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, len(NAMES)))
    clean = z[:, :2].min(axis=1) + z[:, 2:4].max(axis=1) + z[:, 4:].mean(axis=1)
    table = pd.DataFrame(np.exp(z * ([1] * 8 + [-1] * 2)), columns=NAMES)
    table["y"] = clean + rng.logistic(scale=0.5, size=rows) > 0
    return table.assign(a=table["a"].mask(rng.random(rows) < gaps))


def fit(table):
    start = time.perf_counter()
    model = fm.ChoquetClassifier().fit(table[NAMES], table["y"])
    return model, time.perf_counter() - start


def on_cluster(client, seeds, shape):
    """Fit and predict, and return the model and the time of the fit."""

    def cpu_seconds():
        return np.array([time.process_time(), *client.run(time.process_time).values()])

    def fit_and_predict():
        before = cpu_seconds()
        model, seconds = fit(table)
        cpu, start = cpu_seconds() - before, time.perf_counter()
        model.predict_proba(table[NAMES]).mean(axis=0).compute()
        return model, seconds, cpu, time.perf_counter() - start

    table = dd.from_map(partition, seeds, args=shape).persist()
    wait_for(table)
    client.rebalance()
    process = psutil.Process()
    peak = before = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(fit_and_predict)
        while wait([running], 0.02).not_done:
            peak = max(peak, process.memory_info().rss)
    model, seconds, cpu, predicting = running.result()
    print(
        f"{len(table):,} rows on two workers: {seconds:.1f} s to fit, {model.report_.status}, and "
        f"{predicting:.1f} s to predict. The client peaks at {peak / 1e9:.3f} GB, up by "
        f"{(peak - before) / 1e9:.3f}. CPU seconds of the fit, in the client and each worker: "
        f"{cpu.round(1)}"
    )
    return model, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=5_000_000)
    parser.add_argument("--gaps", type=float, default=0.0, help="the missing share of one column")
    arguments = parser.parse_args()
    count = 2 * max(1, round(arguments.rows / PARTITION_ROWS / 2))
    shape = [arguments.rows // count, arguments.gaps]

    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as pool, Client(pool) as client:
        # The first fit loads the libraries. The second is to show whether the memory follows rows.
        on_cluster(client, range(2), [20_000, arguments.gaps])
        on_cluster(client, range(max(2, count // 5)), shape)
        ours, seconds = on_cluster(client, range(count), shape)

    table = pd.concat([partition(seed, *shape) for seed in range(count)], ignore_index=True)
    fit(table[:20_000])
    cpu, (theirs, local_seconds) = timed(lambda: fit(table))
    errors = np.abs(ours.predict_proba(table[::10]) - theirs.predict_proba(table[::10]))
    print(
        f"In one process: {local_seconds:.1f} s to fit ({cpu:.1f} s of CPU). Two workers are "
        f"{local_seconds / seconds:.2f} times as fast. The probabilities differ by "
        f"{errors.mean():.0e} on average, and by {errors.max():.0e} at most."
    )


if __name__ == "__main__":
    main()
