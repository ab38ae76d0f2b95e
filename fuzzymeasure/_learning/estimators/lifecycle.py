"""What a scaler and an estimator share: how they are built, cloned, refitted and saved."""

import json
from collections.abc import Iterator, KeysView, ValuesView
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.documents import read_document
from fuzzymeasure._learning.saving.values import FORMAT, VERSION, NotSaved
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._pickling import Picklable, named, restore
from fuzzymeasure._types import Name


class Estimator(BaseEstimator, Picklable):
    """An estimator whose arguments outlast a fit, and whose fit happens wholly or not at all."""

    _saved_as: ClassVar[str]
    """The name in JSON and in pickles, which a user's subclass inherits."""

    def to_json(self) -> str:
        """Return the fitted object as JSON text, which holds data and no code."""
        head = {"format": FORMAT, "version": VERSION, "estimator": self._saved_as}
        return json.dumps(head | self._document(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read the `text` that `to_json` wrote.

        A plain estimator also opens that of its CV kind, and a scaler that of any model.
        """
        return read_document(text, FORMAT, VERSION, "a model", cls._from_document)

    def _document(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the attributes, as scikit-learn does, so their names must last.

        They hold public objects, and in `_record`, `_ranks` and `_fitted` the data of the JSON.
        """
        is_ours = type(self) is named(self._saved_as)
        return restore, (self._saved_as if is_ours else type(self), {}), self.__getstate__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_clone__(self) -> Any:
        self._keep_arguments()
        return super().__sklearn_clone__()

    def _store_arguments(self, arguments: dict[str, Any]) -> None:
        """Keep the `locals()` of `__init__` as attributes, unchecked, as scikit-learn asks."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo a fit that ends in any exception, which includes Ctrl-C and a raised warning."""
        for name, value in self._keep_arguments().items():
            if isinstance(value, NotSaved):
                raise InputError(
                    f"{name} held a {value.kind}, which JSON does not save. To fit again, give it "
                    f"anew with set_params({name}=...)."
                )
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _keep_arguments(self) -> dict[str, Any]:
        """Keep as lists the arguments that can be read only once or not be copied. Return all."""
        for name, value in (arguments := self.get_params(deep=False)).items():
            if isinstance(value, Iterator | KeysView | ValuesView):
                entries = list(value)
                if isinstance(value, Iterator) and not entries:
                    raise InputError(
                        f"{name} is an iterator that is empty or used up; pass a list."
                    )
                setattr(self, name, entries)
        return arguments


def stated_measure(attribute: str, measure: Any, criteria: tuple[Name, ...]) -> FuzzyMeasure:
    """Return a fitted attribute, which a user may have set, with its criteria in this order."""
    if not isinstance(measure, FuzzyMeasure) or set(measure.criteria) != set(criteria):
        raise InputError(
            f"{attribute} must be a FuzzyMeasure on the criteria {list_names(criteria)}, in any "
            f"order; got {measure!r}. Build it with those as criteria=, or fit again."
        )
    return measure._reordered(criteria)
