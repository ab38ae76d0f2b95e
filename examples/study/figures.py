"""The figures: γ against accuracy, and a heat map of interactions for each data set."""

from urllib.parse import quote

from comparisons import complete_splits, mean_measures, scale_and_accuracy
from models import EXPLAINED

import fuzzymeasure as fm


def save_figures(fits, folder):
    """Draw the fits of the explained model at the largest share of training rows."""
    from matplotlib.figure import Figure  # optional, so not needed to import this file

    fits = complete_splits(fits)
    share = fits["share"].max()
    fits = fits[(fits["model"] == EXPLAINED) & (fits["share"] == share)]
    if fits.empty:
        return

    def save(ax, title, name):
        ax.set_title(f"{title}, {share} % training rows", parse_math=False)
        ax.figure.savefig(folder / f"{quote(name, safe='')}.png", dpi=110, bbox_inches="tight")

    ax = _scatter(scale_and_accuracy(fits), Figure((6, 4)).subplots())
    save(ax, "γ against accuracy", "scale_and_accuracy")
    for name, measure in mean_measures(fits).items():
        ax = fm.plot.interactions(measure, ax=Figure((6, 5)).subplots())
        save(ax, f"Mean interactions on {name}", f"interactions_{name}")


def _scatter(means, ax):
    ax.scatter(means["scale"], means["accuracy"])
    for place, (name, *point) in enumerate(means.sort_values("scale").itertuples()):
        offset = (0, 6 if place % 2 else -14)  # neighbours' names go to opposite sides
        ax.annotate(name, point, offset, textcoords="offset points", ha="center", parse_math=False)
    ax.margins(0.12)
    ax.set(xlabel="mean γ", ylabel="mean accuracy on test rows")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
