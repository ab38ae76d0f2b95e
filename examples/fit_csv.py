"""Fit a Choquet model to your own CSV file, then print and plot the result.

    python fit_csv.py flats.csv --target rent --ignore address
    python fit_csv.py wines.csv --target grade --order poor fair good

Columns may hold numbers or labels, and a blank cell or NA is a missing value.
The header is the row that names the target, in any case; lines above it are skipped. The file
shows its separator, quotes and decimal mark. Where it does not, as when 1.510 could be 1.51 or
1510, the script stops and asks, but in a comma-separated file it takes the point as the decimal
mark. With no file it uses the quick start's data. It needs the `plot` extra.
"""

import argparse
import csv
import importlib
import re
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

import fuzzymeasure as fm

READING_HINT = (
    "Check --separator, --quote, --decimal, --thousands, --skip-rows, --encoding and --ignore."
)
SEPARATORS = [",", ";", "\t", "|"]
MISSING = ["NA", "NaN", "nan", "#N/A"]  # as R, Python and Excel write it
SNIFFED_LINES = 200  # Sniffing is slow, and these show the separator as well as the whole file.


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", help="a table with a header row")
    parser.add_argument("--target", help="the column to predict: classes, or an amount")
    parser.add_argument("--positive", help="the class that better rows belong to")
    parser.add_argument("--order", nargs="+", metavar="CLASS", help="the classes, worst to best")
    parser.add_argument("--free", nargs="+", default=[], metavar="COLUMN", help="of any shape")
    parser.add_argument("--labels", nargs="+", default=[], metavar="COLUMN", help="no amounts")
    parser.add_argument("--missing", nargs="+", default=[], metavar="TEXT", help="marks a gap")
    parser.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="no criteria")
    parser.add_argument("--separator", help=r"between the columns; \t for a tab")
    parser.add_argument("--quote", help="the character around a cell that holds the separator")
    parser.add_argument("--escape", help="the character before a quote or separator in a cell")
    parser.add_argument("--decimal", help="the decimal mark; by default the cells show it")
    parser.add_argument("--thousands", help="the mark between thousands")
    parser.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    parser.add_argument("--encoding", default="utf-8-sig")
    parser.add_argument("--plot", default="choquet.png", help="where to save the figure")
    options = parser.parse_args()
    if options.file and not options.target:
        parser.error("name the column to predict with --target")
    if options.order and options.positive:
        parser.error("give --order or --positive, and not both")
    return options


def from_plot_extra(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        raise SystemExit(f'This needs {module}. In the clone, run: pip install ".[plot]"') from None


def read(options):
    """Return the criteria and the target, with the rows below the header numbered from 1."""
    with Path(options.file).open(encoding=options.encoding) as file:
        lines = file.readlines()[options.skip_rows :]
    if not any(map(str.strip, lines)):
        raise ValueError("the file is empty.")
    separator, quote, escape = (options.separator, "", "") if options.separator else sniff(lines)
    separator = {r"\t": "\t", r"\s+": " "}.get(separator, separator)
    quote, escape = options.quote or quote or '"', options.escape or escape or None
    for flag, mark in (("--separator", separator), ("--quote", quote), ("--escape", escape)):
        if mark and len(mark) != 1:
            raise ValueError(f"{flag} must be one character; got {mark!r}.")
    rows = csv.reader(
        lines, delimiter=separator, quotechar=quote, escapechar=escape, skipinitialspace=True
    )
    cells = below_header([[cell.strip() for cell in row] for row in rows if row], options.target)
    target = find_column(options.target, cells)
    cells = cells.drop(columns=[find_column(name, cells) for name in options.ignore])
    if target not in cells:
        raise ValueError(f"{target!r} is the target, so it cannot be in --ignore.")
    if cells.columns.has_duplicates:
        name = cells.columns[cells.columns.duplicated()][0]
        raise ValueError(f"two columns are named {name!r}; rename one.")
    for name in cells.filter(regex=r"^Unnamed: \d+$"):
        if name != target and cells.pop(name).notna().any():
            raise ValueError(f"a column has no name; leave it out with --ignore '{name}'.")
    cells = cells.mask(cells.isin(options.missing))
    as_labels = [find_column(name, cells) for name in options.labels]
    labels, cells, headings = cells[as_labels], cells.drop(columns=as_labels), cells.columns
    decimal = options.decimal or {".": ",", ",": "."}.get(options.thousands)
    decimal = decimal or decimal_mark(cells, separator, options.thousands)
    table = cells.apply(typed, args=(decimal, options.thousands))
    refuse_totals(table.select_dtypes("number"))
    table = table.join(labels.astype("category"))[headings]
    return table.drop(columns=target), table[target]


def sniff(lines):
    """Return the separator, the quote and the escape character. The last two may be empty."""
    clevercsv = from_plot_extra("clevercsv")
    try:
        dialect = clevercsv.Sniffer().sniff("".join(lines[:SNIFFED_LINES]), SEPARATORS)
    except clevercsv.Error as error:
        raise ValueError(f"this is no table of text: {error}.") from error
    if not dialect or not dialect.delimiter:
        raise ValueError("no separator between columns was found; name it with --separator.")
    return dialect.delimiter, dialect.quotechar, dialect.escapechar


def below_header(rows, target):
    """Return the cells under the row that names the target; blank ones are missing."""

    def as_header(row):
        # A title or a class label may be the target's name too, but among fewer words.
        words = [cell.casefold() for cell in row]
        return target.strip().casefold() in words, sum(any(map(str.isalpha, w)) for w in words)

    header = max(rows, key=as_header)
    width, body = max(map(len, rows)), rows[rows.index(header) + 1 :]
    cells = pd.DataFrame([row + [""] * (width - len(row)) for row in body], dtype=object)
    cells.index += 1
    cells = cells.where(cells != "").dropna(how="all")
    if cells.empty:
        raise ValueError(f"there are no rows below the header, {header}.")
    if len(overlong := cells.iloc[:, len(header) :].dropna(how="all")):
        raise ValueError(f"row {overlong.index[0]} has more fields than the header, {header}.")
    names = [name or f"Unnamed: {place}" for place, name in enumerate(header)]
    return cells.iloc[:, : len(names)].set_axis(names, axis=1)


def find_column(name, cells):
    """Return the heading that is `name`, exactly or else in another case."""
    alike = {heading for heading in cells if heading.casefold() == name.strip().casefold()}
    if name not in alike and len(alike) != 1:
        raise ValueError(f"there is no column {name!r} among {list(cells)}.")
    return name if name in alike else alike.pop()


@cache
def number_pattern(decimal, thousands):
    other = "," if decimal == "." else "."
    group = re.escape(thousands) if thousands else f"[{other} '\xa0\u202f]"
    mark = re.escape(decimal)
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?", re.ASCII)


def plain_number(text, decimal, thousands):
    """Return `text` as Python writes numbers, or None if it is no number with these marks."""
    if not number_pattern(decimal, thousands).fullmatch(text):
        return None
    parts = text.replace("−", "-").split(decimal)
    return ".".join(re.sub("[^-+0-9eE]", "", part) for part in parts)


def decimal_mark(cells, separator, thousands):
    """Return the mark that the cells show: 54.5 shows a point and 54,5 a comma, 1.510 neither."""
    shown, open_cells = {}, {}
    for name, column in cells.items():
        for row, text in column.dropna().drop_duplicates().items():
            marks = [mark for mark in ".," if plain_number(text, mark, thousands)]
            where = f"column {name!r} holds {text!r} at row {row}"
            if len(marks) == 1:
                shown.setdefault(marks[0], where)
            elif marks and (mark := re.search("[.,]", text)):
                open_cells.setdefault(mark[0], where)
    if len(shown) == 2:
        raise ValueError(f"{shown['.']}, but {shown[',']}; use one decimal mark throughout.")
    if separator == ",":  # Such files have decimal points, unless a cell shows otherwise.
        open_cells.pop(".", None)
    if open_cells and not shown:
        mark, where = next(iter(open_cells.items()))
        raise ValueError(
            f"{where}, which can be read in two ways. Pass --decimal '{mark}' if that is a "
            f"decimal mark, or --thousands '{mark}' if it marks thousands."
        )
    return next(iter(shown), ".")


def typed(column, decimal, thousands):
    """Return a column of text as numbers or truth values, or as it is if it holds labels."""
    texts = column.mask(column.isin(MISSING)).dropna().drop_duplicates()
    plain = {text: plain_number(text, decimal, thousands) for text in texts}
    if all(plain.values()):
        return pd.to_numeric(column.map(plain))
    if all(text.casefold() in ("true", "false") for text in texts):
        return column.map({text: text.casefold() == "true" for text in texts})
    numbers = column.map(plain).notna()
    if len(texts) > 2 and (
        2 * numbers.sum() >= column.count() or 2 * numbers[texts.index].sum() >= len(texts)
    ):
        row, text = next((row, text) for row, text in texts.items() if not plain[text])
        raise ValueError(
            f"column {column.name!r} holds {text!r} at row {row}, which is no number with the "
            f"decimal mark {decimal!r}. Correct it, or leave the column out. If it marks a gap, "
            "name it with --missing; if the column holds labels, name that with --labels."
        )
    return column


def refuse_totals(numbers):
    """Stop at a last row of sums, which would pass for one more case, and a very large one."""
    above, last = numbers.iloc[:-1], numbers.iloc[-1:]
    if len(above) > 2 and last.any(axis=None) and np.allclose(last, above.sum(), 1e-3, 0):
        raise ValueError(f"row {last.index[0]} holds the totals of the rows above it; delete it.")


def quick_start_data():
    """The Wisconsin breast cancer data of Wolberg, Street and Mangasarian, from scikit-learn."""
    tumours = load_breast_cancer(as_frame=True)
    traits = ["radius", "texture", "smoothness", "concavity", "symmetry"]
    X = tumours.data[[f"worst {trait}" for trait in traits]].set_axis(traits, axis=1)
    return X, pd.Series(tumours.target_names[tumours.target], name="diagnosis")


def choose_model(y, positive, order):
    """Return the estimator for this target, its folds, and how to score it."""
    classes = y.dropna().unique().tolist()
    by_text = {f"{label:g}" if isinstance(label, float) else str(label): label for label in classes}
    stratified = StratifiedKFold(5, shuffle=True, random_state=0)
    if order:
        if len(order) == 1:
            order = [name.strip() for name in order[0].split(",")]
        if left_out := [name for name in by_text if name not in order]:
            raise ValueError(f"--order must name every class, but leaves out {left_out[:6]}.")
        ranked = [by_text[name] for name in order if name in by_text]
        return fm.ChoquetOrdinalClassifier(order=ranked), stratified, "accuracy"
    if len(classes) > 2 and y.dtype.kind in "fiu" and positive is None:
        return fm.ChoquetRegressor(), KFold(5, shuffle=True, random_state=0), "r2"
    if len(classes) != 2:
        raise ValueError(
            f"{y.name!r} must hold two classes, or numbers; it holds {classes[:6]}. If those have "
            "an order, list them from worst to best with --order."
        )
    if positive is not None and positive not in by_text:
        raise ValueError(f"--positive must be one of {list(by_text)}.")
    return fm.ChoquetClassifier(pos_label=by_text.get(positive)), stratified, "accuracy"


def draw(model, path):
    plt = from_plot_extra("matplotlib.pyplot")
    count, names = (
        model.n_features_in_,
        0.08 * max(len(str(name)) for name in model.measure_.criteria),
    )
    size = (3 * (names + max(4.5, 0.25 * count)), 1.2 + 0.6 * max(count, 4))
    figure, axes = plt.subplots(1, 3, figsize=size, layout="constrained")
    fm.plot.shapley(model, ax=axes[0])
    fm.plot.interactions(model, ax=axes[1])
    fm.plot.utilities(model, ax=axes[2])
    figure.savefig(path, dpi=120)


def main():
    options = parse_options()
    try:
        X, y = read(options) if options.file else quick_start_data()
        model, folds, scoring = choose_model(y, options.positive, options.order)
        model.set_params(directions={find_column(name, X): "free" for name in options.free})
        model.fit(X, y)
        with warnings.catch_warnings():
            # A fold may lack a rare label, and its other warnings have just been given.
            warnings.simplefilter("ignore", fm.FuzzyMeasureWarning)
            scores = cross_val_score(model, X, y, cv=folds, scoring=scoring, error_score="raise")
    except (OSError, LookupError, ValueError, csv.Error) as error:
        raise SystemExit(f"{options.file}: {str(error).strip()}\n{READING_HINT}") from None
    print(f"{len(X)} rows; cross-validated {scoring} for {y.name}: {scores.mean():.3f}\n")
    print(model.summary())
    draw(model, options.plot)
    print(f"\nThe figure is in {options.plot}")


if __name__ == "__main__":
    main()
