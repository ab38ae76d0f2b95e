"""Synthetic data folders, and the study's command line."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

STUDY = Path(__file__).parents[2] / "examples" / "study"


def write_folder(folder, names=("cars", "flats")):
    """Write sets whose mark needs both a low price and comfort, and ignores the noise."""
    folder.mkdir()
    entries = {}
    for seed, name in enumerate(names):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.integers(0, 10, (120, 3)), columns=["price", "comfort", "noise"])
        table["mark"] = np.minimum(9 - table["price"], table["comfort"]) + rng.integers(-1, 2, 120)
        table.to_csv(folder / f"{seed}.csv", index=False)
        entries[name] = {
            "file": f"{seed}.csv",
            "criteria": ["price", "comfort", "noise"],
            "directions": ["decreasing", "increasing", "increasing"],
            "target": "mark",
            "threshold": 3,
        }
    (folder / "datasets.json").write_text(json.dumps(entries))
    return folder


def change_entry(folder, **changes):
    entries = json.loads((folder / "datasets.json").read_text())
    entries["cars"] |= changes
    (folder / "datasets.json").write_text(json.dumps(entries))


def arguments(folder, output, options):
    return [str(folder), "--output", str(output), *options.split()]


def command(*words):
    return [sys.executable, str(STUDY / "run.py"), *words]


def saved_fits(output):
    """Return fits.csv without the one column that differs from run to run."""
    return pd.read_csv(output / "fits.csv").drop(columns="seconds")
