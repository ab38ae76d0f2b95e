"""The view of a set function in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from fuzzymeasure._lattice.subsets import cardinality_order, members_of
from fuzzymeasure._measures.distorted import Wowa
from fuzzymeasure._measures.indices import importances
from fuzzymeasure._measures.storage import Storage, without_rounding
from fuzzymeasure._measures.subset_text import write_cell
from fuzzymeasure._types import Name

_ROWS_SHOWN = 16
"""The most rows of a table."""


def function_html(title: str, criteria: Sequence[Name], function: Storage) -> str:
    """Return the Shapley values and, for a few criteria, the numbers of every subset."""
    if isinstance(function, Wowa):  # it is too large for its Shapley values
        return f"<p><strong>{escape(title)}</strong></p>"
    importance = without_rounding(importances(function))
    shown = np.sort(np.argsort(-np.abs(importance), kind="stable")[:_ROWS_SHOWN])
    parts = [
        f"<p><strong>{escape(title)}</strong></p>",
        _table(["criterion", "Shapley value"], ((criteria[i], importance[i]) for i in shown)),
    ]
    if len(shown) < len(criteria):
        parts.append(f"<p>These are the {len(shown)} most important criteria.</p>")
    if 1 << len(criteria) <= _ROWS_SHOWN:
        values, mobius = map(without_rounding, (function.value_table(), function.mobius_table()))
        rows = (
            (write_cell(str(criteria[i]) for i in members_of(mask)), values[mask], mobius[mask])
            for mask in cardinality_order(len(criteria))
        )
        parts.append(_table(["subset", "value", "Möbius"], rows))
    # Without these classes, MathJax would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(headings: Sequence[str], rows: Iterable[tuple]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(
        f"<tr><th>{escape(str(label))}</th>{''.join(f'<td>{n:.4g}</td>' for n in numbers)}</tr>"
        for label, *numbers in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
