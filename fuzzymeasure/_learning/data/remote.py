"""Training rows that stay on a Dask cluster, and are read there as others are here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.frames import as_entries
from fuzzymeasure._inputs.partitions import aligned_parts, kept, reduced
from fuzzymeasure._inputs.tables import read_weights
from fuzzymeasure._learning.data.columns import Columns, read_frame
from fuzzymeasure._learning.data.dataset import Dataset, Sample, are_counts
from fuzzymeasure._learning.data.individuals import count_individuals
from fuzzymeasure._learning.data.targets import read_amounts, read_target
from fuzzymeasure._terms.remote_rows import labelled, require_same_order
from fuzzymeasure._types import Data, FloatArray

DRAWN_ROWS = 20_000
"""The client holds so many rows, for what describes a fit and does not decide it."""
_MOST_LABELS = 100
"""Of one block. That is enough to tell a continuous target from one with too many classes."""


@dataclass(frozen=True, eq=False)
class Part(Sample):
    """Some of a table's rows, and what must be known of the whole table to use them."""

    individuals_per_weight: float
    of_all: Any = None

    @property
    def frequencies(self) -> FloatArray:
        return self.weights * self.individuals_per_weight

    @property
    def all_targets(self) -> tuple[FloatArray, FloatArray]:
        return self.of_all


@dataclass(frozen=True, eq=False)
class RemoteSample(Part):
    """Rows drawn by weight, which share the weight and the individuals of all the lazy `blocks`."""

    blocks: Any = None
    starts: Any = None
    """The number of rows before each block."""

    def each(self, ask: Callable[[Sample], Any]) -> list[Any]:
        """Return the lazy answer of each block. `ask` goes to the workers."""
        import dask

        task = dask.delayed(self._on_block(ask), traverse=False, pure=False)
        return [task(block) for block in self.blocks]

    def summed(self, ask: Callable[[Sample], Any], *combine: Callable[..., Any]) -> Any:
        return reduced(self.blocks, self._on_block(ask), *combine)

    def _on_block(self, ask: Callable[[Sample], Any]) -> Callable[[Sample], Any]:
        whole = {"individuals_per_weight": self.individuals_per_weight, "of_all": self.of_all}
        return lambda block: ask(Part(**vars(block), **whole))


class RemoteDataset:
    """The arguments of `fit`, read block by block. `labels` tells whether `y` holds classes."""

    def __init__(self, X: Data, y: Data, sample_weight: Data, *, labels: bool) -> None:
        self._blocks = kept(each_block(partial(_read, labels), X, y, sample_weight))
        self._surveys: list[_Survey] = reduced(self._blocks, lambda block: [block[0]])
        self.are_in_order = are_in_order([each.label_sums for each in self._surveys])
        self.row_count = sum(each.row_count for each in self._surveys)

    def sample(self, read: Callable[[Dataset], Sample]) -> RemoteSample:
        """Return the rows with weight. `read` gives the targets and weights of a table here."""
        import dask

        surveys = self._surveys
        # One row stands for each label of each block, so the classes are read as in memory.
        kinds = pd.concat([each.kinds for each in surveys])
        given = kinds["weight"].to_numpy()
        found = read(Dataset(np.zeros((len(kinds), 1)), kinds["label"], given))
        counted = all(each.are_counts for each in surveys) and are_counts(given)
        total = found.weights.sum() if counted else sum(each.with_weight for each in surveys)
        weights = found.weights * (total / found.weights.sum())
        kinds = kinds.assign(target=found.targets, factor=weights / (given + (given == 0)))
        gaps = frozenset().union(*(each.columns.with_missing for each in surveys))
        columns = replace(surveys[0].columns, with_missing=gaps)

        ends = np.cumsum([0, *(len(each.kinds) for each in surveys)])
        draws = np.diff(np.rint(np.append(0, weights.cumsum())[ends] / total * DRAWN_ROWS))
        weighed, drawn = (dask.delayed(task, pure=False) for task in (_weighed, _drawn))
        places = [place for place, each in enumerate(surveys) if each.with_weight]
        own = [kinds.iloc[ends[at] : ends[at + 1]].to_dict("list") for at in places]
        pairs = zip(places, own, strict=True)
        blocks = kept([weighed(self._blocks[at], kind, columns, counted) for at, kind in pairs])
        self._blocks = []
        some = [drawn(block, int(draws[at]), at) for block, at in zip(blocks, places, strict=True)]
        values, targets, individuals = map(np.concatenate, zip(*reduced(some, list), strict=True))
        shares, count = np.full(len(targets), 1 / len(targets)), individuals.sum()
        rows = values, targets, total * shares, count * shares, pd.RangeIndex(len(targets))
        starts = np.cumsum([0, *(each.row_count for each in surveys)])[places]
        return RemoteSample(columns, *rows, count / total, blocks=blocks, starts=starts)


def each_block(task: Callable[..., Any], X: Data, y: Data, sample_weight: Data) -> list[Any]:
    """Return for each block the lazy `task(label_sums, frame, target, weights)`."""
    import dask

    if isinstance(y := as_entries(y), pd.Categorical):  # an array would lose its order
        y = pd.Series(y)
    parts, starts = aligned_parts(X, {"y": y, "sample_weight": sample_weight})
    lazy = dask.delayed(partial(_on_rows, task), traverse=False, pure=False)
    return [lazy(start, *part) for start, part in zip(starts.tolist(), parts, strict=True)]


def are_in_order(label_sums: Any) -> bool:
    """Tell whether rows can be matched by position, or else have to be by their labels."""
    try:
        require_same_order(label_sums, ("y", "sample_weight"))
    except InputError:
        return False
    return True


class _Survey(NamedTuple):
    """What the client learns of a block."""

    label_sums: Any
    columns: Columns
    row_count: int
    with_weight: int
    are_counts: bool
    kinds: pd.DataFrame
    """Each "label" with its "weight". Amounts are all of one kind."""


def _on_rows(task: Callable[..., Any], start: int, *parts: Data) -> Any:
    (X, y, weights), label_sums = labelled(start, *parts)
    target = read_target(y, None, len(X))
    return task(
        label_sums, read_frame(X), target, read_weights(weights, len(X), may_all_be_zero=True)
    )


def _read(
    labels: bool, label_sums: Any, frame: pd.DataFrame, target: pd.Series, weights: FloatArray
) -> tuple[Any, ...]:
    columns, values = Columns.of(frame, rows := weights > 0)
    kind = target if labels else pd.Series(0.0, target.index)
    firsts = np.flatnonzero(~kind.duplicated())[:_MOST_LABELS]
    kinds = kind.iloc[firsts].to_frame("label")
    kinds["weight"] = np.bincount(pd.factorize(kind)[0], weights)[:_MOST_LABELS]
    counts = len(frame), int(rows.sum()), are_counts(weights)
    targets = target.array if labels else read_amounts(target)
    return _Survey(label_sums, columns, *counts, kinds), values, targets, weights, frame.index


def _weighed(block: Any, kinds: dict[str, Any], columns: Columns, counted: bool) -> Sample:
    """Return a block's rows with weight, given the target and the factor of each kind of row."""
    _, values, targets, weights, rows = block
    counts, places = np.rint(weights) if counted else (weights > 0) * 1.0, 0
    if not isinstance(targets, np.ndarray):
        places = pd.Index(kinds["label"]).get_indexer(targets)
        targets = np.take(kinds["target"], places)
    weights = (counts if counted else weights) * np.take(kinds["factor"], places)
    individuals = count_individuals(values, np.ones(values.shape[1], bool), targets, counts)
    return Sample(columns, values, targets, weights, individuals, rows).weighted(weights)


def _drawn(block: Sample, count: int, seed: int) -> list[tuple[Any, ...]]:
    shares = block.weights / block.weights.sum()
    rows = np.random.default_rng(seed).choice(len(shares), count, p=shares)
    return [(block.values[rows], block.targets[rows], [block.individuals.sum()])]
