"""An estimator of this package, alone or as the last step of a scikit-learn `Pipeline`."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import is_numbered
from fuzzymeasure._learning.estimators.base import ChoquetEstimator
from fuzzymeasure._types import Data, Name


@dataclass(frozen=True, eq=False)
class Chain:
    """The transformers `front`, in order, and the estimator behind them."""

    front: tuple[Any, ...]
    last: Any

    @classmethod
    def find(cls, model: Any, kind: type = ChoquetEstimator) -> "Chain | None":
        """Return the steps of a model, or None if it does not end in an estimator of this kind."""
        front: list[Any] = []
        while not isinstance(model, kind):
            if not hasattr(model, "named_steps"):
                return None
            *before, model = model.named_steps.values()
            front += [step for step in before if step not in (None, "passthrough")]
        return cls(tuple(front), model)

    @classmethod
    def of(cls, model: Any, argument: str) -> "Chain":
        if (steps := cls.find(model)) is None:
            raise InputError(
                f"{argument} must be one such as ChoquetClassifier(), or a Pipeline that ends in "
                f"one; got {type(model).__name__}."
            )
        return steps

    def cloned(self) -> "Chain":
        return Chain(tuple(clone(step) for step in self.front), clone(self.last))

    def fit_front(self, X: Data, y: Data) -> Data:
        """Fit the transformers, and return the rows that the estimator is to be fitted to."""
        for step in self.front:
            X = step.fit_transform(X, y)
        return X

    def transform(self, X: Data) -> Data:
        for step in self.front:
            X = step.transform(X)
        return X

    def names(self, criteria: tuple[Name, ...]) -> tuple[Name, ...]:
        """Return the criteria, or if an array has lost their names, what the front calls them."""
        if not is_numbered(criteria) or not self.front:
            return criteria
        names = None
        try:
            for step in self.front:
                names = step.get_feature_names_out(names)
        except (AttributeError, ValueError):  # a transformer need not know its outputs' names
            return criteria
        assert names is not None
        return tuple(names.tolist()) if len(set(names)) == len(criteria) else criteria
