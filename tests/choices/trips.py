"""Simulated trips, whose true chances are known."""

import numpy as np
import pandas as pd

MODES = np.array(["bus", "car", "rail"])
CRITERIA = ["price", "time", "comfort"]
DIRECTIONS = {"price": "decreasing", "time": "decreasing"}


def linear(table):
    return -0.3 * table.price - 0.05 * table.time + 1.5 * table.comfort + (table["mode"] == "car")


def trips(count=300, utility=linear, people=30, seed=0):
    """Return a long table in which a fifth of the trips offer no car."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"trip": np.arange(count).repeat(3), "mode": np.tile(MODES, count)})
    table["person"] = table.trip % people
    table[CRITERIA] = rng.uniform([2, 20, 0], [12, 80, 1], (3 * count, 3))
    table["seat"] = rng.choice(["hard", "soft", "none"], 3 * count)
    table = table[(table["mode"] != "car") | (rng.random(3 * count) > 0.2)]
    odds = np.exp(scores := utility(table))
    drawn = (scores + rng.gumbel(size=len(table))).groupby(table.trip).rank(ascending=False)
    return table.assign(chance=odds / odds.groupby(table.trip).transform("sum"), chosen=drawn == 1)


def keys(table, person=False):
    labels = {"situation": table.trip, "alternative": table["mode"]}
    return labels | ({"person": table.person} if person else {})


def excess_loss(model, table, columns=CRITERIA, person=False):
    """Return the mean Kullback–Leibler divergence from the true chances."""
    predicted = model.predict_proba(table[columns], **keys(table, person))
    return table.chance @ np.log(table.chance / predicted) / table.trip.nunique()
