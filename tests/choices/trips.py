"""Simulated trips, whose true chances are known."""

from unittest.mock import patch

import numpy as np
import pandas as pd

MODES = np.array(["bus", "car", "rail"])
CRITERIA = ["price", "time", "comfort"]
DIRECTIONS = {"price": "decreasing", "time": "decreasing"}
IN_ONE_TURN = patch("fuzzymeasure._learning.choices.people._ENOUGH", 1)
"""Tunes the pulls in a quarter of the time, for tests to which they do not matter."""


def linear(table):
    return -0.3 * table.price - 0.05 * table.time + 1.5 * table.comfort + (table["mode"] == "car")


def own_tastes(table):
    thrifty, favourite = table.person % 2, table["mode"] == MODES[table.person % 3]
    return -0.8 * table.price * thrifty + 5 * table.comfort * (1 - thrifty) + 2 * favourite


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
