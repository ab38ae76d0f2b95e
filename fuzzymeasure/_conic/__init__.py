"""All dealings with CVXPY that know nothing of measures: importing, rescaling, running, proving."""

from typing import Any

from fuzzymeasure._deferred import DeferredModule

cp: Any = DeferredModule("cvxpy")
