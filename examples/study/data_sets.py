"""The data of the study: a folder with a datasets.json, or sets that scikit-learn ships."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from errors import StudyError
from sklearn import datasets

_DIRECTIONS = ("increasing", "decreasing")
_FIELDS = {
    "file": (str, "a file name"),
    "criteria": (list, "a list of column names"),
    "directions": (list, "a list with one direction per criterion"),
    "target": (str, "a column name"),
    "threshold": (int | float, "a number"),
}


@dataclass(frozen=True, eq=False)
class DataSet:
    """Rows of criteria, with a direction for each criterion and a boolean label for each row."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    directions: tuple[str, ...]

    def fingerprint(self):
        """Return a digest of all that a result depends on."""
        content = [list(self.X), self.directions, self.X.to_numpy().tolist(), self.y.tolist()]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def read_folder(folder):
    """Return the data sets that `folder`/datasets.json lists."""
    index = folder / "datasets.json"
    try:
        entries = json.loads(index.read_bytes(), object_pairs_hook=_without_repeats)
    except (OSError, ValueError) as error:
        raise StudyError(
            f"Cannot read {index}: {error}. Give a folder with a datasets.json, laid out as "
            "examples/study/docs/data.md describes."
        ) from error
    if not isinstance(entries, dict) or not entries:
        raise StudyError(f"{index} must map the name of each data set to its description.")
    data_sets = []
    for name, entry in entries.items():
        try:
            _check_entry(entry)
            data_sets.append(_read_set(name, entry, folder / entry["file"]))
        except StudyError as error:
            raise StudyError(f"Data set {name!r} in {index}: {error}") from error
    return data_sets


def shipped_sets():
    """Return three small tasks on data that scikit-learn ships; docs/data.md here credits them."""
    up, down = _DIRECTIONS

    def task(name, table, labels, directions):
        return DataSet(name, table[list(directions)], labels.to_numpy(), (*directions.values(),))

    cancer = datasets.load_breast_cancer(as_frame=True)
    diabetes = datasets.load_diabetes(as_frame=True, scaled=False)
    wine = datasets.load_wine(as_frame=True)
    traits = dict.fromkeys(["mean radius", "mean texture", "mean concavity"], up)
    progressed = diabetes.target > diabetes.target.median()
    return [
        task("cancer", cancer.data, cancer.target == 0, traits),
        task("diabetes", diabetes.data, progressed, {"bmi": up, "bp": up, "s3": down}),
        task("wine", wine.data, wine.target == 0, {"alcohol": up, "flavanoids": up, "ash": up}),
    ]


def _without_repeats(pairs):
    keys = [key for key, _ in pairs]
    if repeated := _repeated(keys):
        raise ValueError(f"{repeated[0]!r} is given twice")
    return dict(pairs)


def _repeated(names):
    return [name for place, name in enumerate(names) if name in names[:place]]


def _check_entry(entry):
    for field, (kind, meaning) in _FIELDS.items():
        if not isinstance(entry, dict) or not isinstance(entry.get(field), kind):
            raise StudyError(f"it needs {field!r}, {meaning}.")
    criteria, directions = entry["criteria"], entry["directions"]
    if len(criteria) < 2:
        raise StudyError("it needs at least two 'criteria'.")
    if repeated := _repeated([*criteria, entry["target"]]):
        raise StudyError(f"{repeated[0]!r} stands twice among 'criteria' and 'target'.")
    if len(directions) != len(criteria):
        raise StudyError(f"it has {len(criteria)} 'criteria' but {len(directions)} 'directions'.")
    for direction in directions:
        if direction not in _DIRECTIONS:
            raise StudyError(f"a direction is 'increasing' or 'decreasing', not {direction!r}.")


def _read_set(name, entry, path):
    # The header is read as a row, so that pandas neither renames a repeated name nor takes the
    # surplus of a long row for an index.
    try:
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise StudyError(f"cannot read {path} as CSV in UTF-8: {error}") from error
    X = pd.DataFrame({column: _numbers(cells, column, path) for column in entry["criteria"]})
    y = _numbers(cells, entry["target"], path) >= entry["threshold"]
    if y.all() or not y.any():
        raise StudyError(
            f"{y.sum()} of {len(y)} rows have {entry['target']!r} at or above the 'threshold' of "
            f"{entry['threshold']}, but both classes are needed."
        )
    return DataSet(name, X, y, tuple(entry["directions"]))


def _numbers(cells, column, path):
    header = cells.iloc[0].tolist()
    if header.count(column) != 1:
        raise StudyError(
            f"{path} must have one column {column!r}. Its first line, split at commas, is {header}."
        )
    texts = cells.iloc[1:, header.index(column)]
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(numbers).all():
        row = int(np.argmin(np.isfinite(numbers)))
        raise StudyError(
            f"column {column!r} of {path} holds {texts.iloc[row]!r} in data row {row + 1}, where "
            "a finite number is needed. Drop or fill rows with gaps, and give levels as numbers."
        )
    return numbers
