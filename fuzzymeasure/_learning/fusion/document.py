"""A fitted fusion as the JSON that docs/format.md describes."""

import json
from typing import Any

import pandas as pd

from fuzzymeasure._inputs.criteria import read_criteria
from fuzzymeasure._inputs.documents import entries, field
from fuzzymeasure._learning.data.classes import as_list
from fuzzymeasure._learning.saving import models
from fuzzymeasure._learning.saving.values import saved_arguments


def saved_fusion(fusion: Any) -> dict[str, Any]:
    """Return the fields of a document, but for its head."""
    pool, each = fusion._pool(), hasattr(fusion, "measures_")
    return {
        "arguments": saved_arguments(fusion.get_params(deep=False)),
        "sources": fusion.sources_.index.tolist(),
        "classes": models.saved_classes(fusion.classes_),
        **models.saved_scaled(fusion.measure_, fusion.scale_),
        "measures": [json.loads(mu.to_json()) for mu in pool.measures] if each else None,
        "scales": pool.scales.tolist() if each else None,
        "intercepts": pool.intercepts.tolist(),
        "fit": {
            **fusion.sources_.to_dict("list"),
            "correlations": fusion.correlations_.to_numpy().tolist(),
            "alpha": fusion.alpha_,
            "report": models.saved_report(fusion.report_),
        },
        "search": None,
    }


def read_fusion(kind: Any, document: dict[str, Any]) -> Any:
    fusion, fit = models.read_estimator(kind, document), field(document, "fit", dict)
    names = list(read_criteria(field(document, "sources", list), '"sources"'))
    fusion.classes_ = classes = models.read_classes(field(document, "classes", dict))
    fusion.measure_, fusion.scale_ = models.read_scaled(document)
    fusion.intercept_ = models.read_array(document, "intercepts", len(classes))
    if field(document, "measures", list, or_null=True) is not None:
        measures = map(models.read_measure, entries(document, "measures", dict))
        fusion.measures_ = dict(zip(as_list(classes), measures, strict=False))
        fusion.scales_ = models.read_array(document, "scales", len(classes))
    figures = {key: models.read_array(fit, key, len(names)) for key in ("importance", "error")}
    correlations = models.read_array(fit, "correlations", len(names), len(names))
    fusion.sources_ = pd.DataFrame(figures, names)
    fusion.correlations_ = pd.DataFrame(correlations, names, names)
    fusion.alpha_ = models.read_number(fit, "alpha")
    fusion.report_ = models.read_report(field(fit, "report", dict))
    fusion._pool()  # which checks the measures against the sources and the classes
    return fusion
