"""Fit a Choquet model to your own CSV file, then print and plot the result.

    python fit_csv.py flats.csv --target rent --ignore address --separator ";" --decimal ","

With no file it uses the quick start's data. The plot needs the `plot` extra.
"""

import argparse

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

import fuzzymeasure as fm

READING_HINT = "Check --separator, --decimal, --thousands, --skip-rows, --encoding and --ignore."


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", help="a table with a header row")
    parser.add_argument("--target", help="the column to predict: two classes, or an amount")
    parser.add_argument("--positive", help="the class that better rows belong to")
    parser.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="no criteria")
    parser.add_argument("--separator", default=",", help=r"between the columns; \t for a tab")
    parser.add_argument("--decimal", default=".", help="the decimal mark")
    parser.add_argument("--thousands", help="the mark between thousands")
    parser.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    parser.add_argument("--encoding", default="utf-8-sig")
    parser.add_argument("--plot", default="choquet.png", help="where to save the figure")
    options = parser.parse_args()
    if options.file and not options.target:
        parser.error("name the column to predict with --target")
    return options


def read(options):
    """Return the criteria and the target, with the rows below the header numbered from 1."""
    cells = pd.read_csv(
        options.file,
        sep=options.separator.replace(r"\t", "\t"),
        decimal=options.decimal,
        thousands=options.thousands,
        skiprows=options.skip_rows,
        encoding=options.encoding,
        skipinitialspace=True,
        low_memory=False,
    )
    if not isinstance(cells.index, pd.RangeIndex):
        raise ValueError(f"the rows have more fields than the header, read as {list(cells)}.")
    cells.index += 1
    cells = cells.rename(columns=str.strip).dropna(how="all")
    for name in (options.target, *options.ignore):
        if name not in cells:
            raise ValueError(f"there is no column {name!r} among {list(cells)}.")
    cells = cells.drop(columns=options.ignore)
    for name in cells.filter(regex=r"^Unnamed: \d+$"):
        if cells.pop(name).notna().any():
            raise ValueError(f"a column has no name; leave it out with --ignore '{name}'.")
    for name in cells:
        if f"{name}.1" in cells:  # what pandas calls a second column of that name
            raise ValueError(f"two columns are named {name!r}; rename one.")
    target = cells.pop(options.target)
    return cells, target.map(lambda label: label.strip() if isinstance(label, str) else label)


def quick_start_data():
    """The Wisconsin breast cancer data of Wolberg, Street and Mangasarian, from scikit-learn."""
    tumours = load_breast_cancer(as_frame=True)
    traits = ["radius", "texture", "smoothness", "concavity", "symmetry"]
    X = tumours.data[[f"worst {trait}" for trait in traits]].set_axis(traits, axis=1)
    return X, pd.Series(tumours.target_names[tumours.target], name="diagnosis")


def choose_model(y, positive):
    """Return the estimator for this target, its folds, and how to score it."""
    classes = y.dropna().unique().tolist()
    if len(classes) > 2 and y.dtype.kind in "fiu" and positive is None:
        return fm.ChoquetRegressor(), KFold(5, shuffle=True, random_state=0), "r2"
    if len(classes) != 2:
        raise ValueError(f"{y.name!r} must hold two classes, or numbers; it holds {classes[:6]}.")
    by_text = {f"{label:g}" if isinstance(label, float) else str(label): label for label in classes}
    if positive is not None and positive not in by_text:
        raise ValueError(f"--positive must be one of {list(by_text)}.")
    model = fm.ChoquetClassifier(pos_label=by_text.get(positive))
    return model, StratifiedKFold(5, shuffle=True, random_state=0), "accuracy"


def draw(model, path):
    height = 2.2 + 0.3 * model.n_features_in_
    figure, axes = plt.subplots(1, 3, figsize=(3.5 * height, height), layout="constrained")
    fm.plot.shapley(model.measure_, ax=axes[0])
    fm.plot.interactions(model.measure_, ax=axes[1])
    fm.plot.utilities(model, ax=axes[2])
    figure.savefig(path, dpi=120)


def main():
    options = parse_options()
    try:
        X, y = read(options) if options.file else quick_start_data()
        model, folds, scoring = choose_model(y, options.positive)
        model.fit(X, y)
        scores = cross_val_score(model, X, y, cv=folds, scoring=scoring, error_score="raise")
    except (OSError, ValueError) as error:
        raise SystemExit(f"{options.file}: {str(error).strip()}\n{READING_HINT}") from None
    print(f"{len(X)} rows; cross-validated {scoring} for {y.name}: {scores.mean():.3f}\n")
    print(model.summary())
    draw(model, options.plot)
    print(f"\nThe figure is in {options.plot}")


if __name__ == "__main__":
    main()
