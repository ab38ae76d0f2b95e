"""The results as a page of Markdown."""

import re

import pandas as pd
from comparisons import (
    LEVEL,
    by_set_and_model,
    complete_splits,
    mean_measures,
    mean_ranks,
    rank_test,
    scale_and_accuracy,
    wins,
)
from models import EXPLAINED, MODELS
from scipy.stats import kendalltau

_FIGURES = {"error": ("Error", 1), "auc": ("AUC", -1)}
"""The title of each figure, and the sign that makes it a loss."""

_PAPER_SHAPLEY = {
    "mpg": {
        "weight": 0.46,
        "horsepower": 0.25,
        "cylinders": 0.13,
        "model_year": 0.13,
        "acceleration": 0.03,
        "displacement": 0.0,
        "origin": 0.0,
    },
    "cpu": {
        "max_memory_kb": 0.30,
        "min_memory_kb": 0.24,
        "cache_kb": 0.20,
        "min_channels": 0.10,
        "max_channels": 0.09,
        "cycle_time_ns": 0.07,
    },
}
"""As reported by Fallah Tehrani, Cheng, Dembczyński and Hüllermeier (2012)."""


def overview(fits):
    """Return each model's error and AUC, averaged over the splits and then over the data sets."""
    columns = {
        f"{title} {share} %": by_set_and_model(part, figure).mean()
        for figure, (title, _) in _FIGURES.items()
        for share, part in complete_splits(fits).groupby("share")
    }
    return pd.DataFrame(columns)


def trouble(fits):
    """Return a sentence that counts the fits that warned or failed."""
    warned, failed = fits[["warning", "failure"]].count()
    advice = " A split on which a model failed is left out for all models." if failed else ""
    return f"Of {len(fits):,} fits, {warned:,} warned and {failed:,} failed.{advice}"


def report(fits):
    """Return the whole page."""
    complete = complete_splits(fits)
    explained = complete[complete["model"] == EXPLAINED]
    blocks = [
        "# Results of the study",
        f"{fits['seed'].nunique()} random splits of each data set at each share of training rows.",
        *_models(fits),
        "## Means over the data sets",
        _table(overview(fits), "{:.4f}"),
        *(block for figure in _FIGURES for block in _comparison(complete, figure)),
        *_orders(complete),
        *([*_scales(explained), *_shapley_values(explained)] if len(explained) else []),
    ]
    return "\n\n".join(blocks) + "\n"


def _models(fits):
    totals = fits.groupby("model", sort=False).agg(
        warned=("warning", "count"), failed=("failure", "count"), seconds=("seconds", "mean")
    )
    totals.insert(0, "model", totals.index.map(MODELS))
    yield "## Models"
    yield trouble(fits)
    yield _table(totals.round(3).rename(columns={"seconds": "CPU seconds a fit"}))
    for kind in ("warning", "failure"):
        # Messages that differ only in their figures are counted together.
        messages = fits[kind].dropna().astype(str).str.replace(r"\d[\d.e+-]*", "#", regex=True)
        for (model, message), same in fits.loc[messages.index].groupby(["model", messages]):
            sets = ", ".join(same["data_set"].unique())
            yield f"- {len(same):,} × {model}, on {_literal(sets)}: {_literal(message)}"


def _comparison(fits, figure):
    title, sign = _FIGURES[figure]
    for share, part in fits.groupby("share"):
        means, spreads = (by_set_and_model(part, figure, kind) for kind in ("mean", "std"))
        losses = sign * means
        spreads = spreads.map(" ± {:.3f}".format).where(spreads.notna(), "")  # one split has none
        cells = means.map("{:.4f}".format) + spreads
        ranks = mean_ranks(losses).map("{:.2f}".format).to_frame("mean rank").T
        yield f"## {title} with {share} % training rows"
        yield "Mean ± standard deviation over the splits."
        yield _table(pd.concat([cells, ranks]))
        yield "Wins: the number of data sets on which the row's model beats the column's."
        yield _table(wins(losses))
        yield _tests(losses)


def _tests(losses):
    if len(losses) < 2 or len(losses.columns) < 3:
        return "The Friedman and Nemenyi tests need two data sets and three models."
    test = rank_test(losses)
    pairs = ", ".join(f"{better} over {worse}" for better, worse in test.better_than)
    return (
        f"Friedman: χ² = {test.statistic:.1f}, p = {test.p_value:.2g}. Nemenyi at "
        f"{100 * LEVEL:g} %: mean ranks must differ by {test.critical_difference:.2f}. "
        f"Significant: {pairs or 'no pair'}."
    )


def _orders(fits):
    chosen = fits[fits["k"].notna() & (fits["model"] != "cr-full")]
    if len(chosen):
        yield "## Mean k"
        yield _table(_side_by_side(chosen, lambda part: by_set_and_model(part, "k")), "{:.2f}")


def _scales(fits):
    yield f"## γ against accuracy, for {EXPLAINED}"
    yield _table(_side_by_side(fits, scale_and_accuracy), "{:.3f}")
    for share, part in fits.groupby("share"):
        if len(means := scale_and_accuracy(part)) > 1:
            tau = kendalltau(means["scale"], means["accuracy"]).statistic
            yield f"- Kendall's τ with {share} % training rows: {tau:.2f}"


def _shapley_values(fits):
    share = fits["share"].max()
    yield f"## Mean Shapley values of {EXPLAINED} with {share} % training rows"
    for name, measure in mean_measures(fits[fits["share"] == share]).items():
        table = measure.shapley_values().to_frame("this study")
        if set(paper := _PAPER_SHAPLEY.get(name, {})) == set(measure.criteria):
            table["the paper"] = pd.Series(paper)
        yield f"### {_literal(name)}"
        yield _table(table.T, "{:z.2f}")


def _side_by_side(fits, tabulate):
    tables = [tabulate(part).add_suffix(f" {share} %") for share, part in fits.groupby("share")]
    return pd.concat(tables, axis=1)


def _table(frame, style="{}"):
    cells = frame.astype(object).map(style.format)
    rows = [["", *cells.columns], ["---"] * (cells.shape[1] + 1), *cells.itertuples()]
    return "\n".join("| " + " | ".join(map(_literal, row)) + " |" for row in rows)


def _literal(text):
    """Keep a name or a message from being read as Markdown."""
    return re.sub(r"[\\`*\[\]<>|$&~]|\b_|_\b", r"\\\g<0>", " ".join(str(text).split()))
