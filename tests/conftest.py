"""Settings and fixtures for all tests."""

import gc
import json
import os
from collections import defaultdict
from pathlib import Path

# The tests run in several processes; a thread pool in each would only slow them down.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402
from threadpoolctl import threadpool_limits  # noqa: E402

import fuzzymeasure as fm  # noqa: E402
from tests.sampling import covering  # noqa: E402

threadpool_limits(1)  # for the libraries that pytest has loaded already

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-combinations", action="store_true", help="ignore the marker `sample`")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all-combinations"):
        return
    products, dropped = defaultdict(list), set()
    for item in items:
        if marker := item.get_closest_marker("sample"):
            products[item.function, marker.args[0]].append(item)
    for (_, count), product in products.items():
        kept = covering([item.callspec.params for item in product], count)
        dropped.update(item for at, item in enumerate(product) if at not in kept)
    items[:] = [item for item in items if item not in dropped]


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection visits every object of every library again.


def pytest_terminal_summary(terminalreporter, config):
    if config.option.markexpr == "not slow":
        terminalreporter.write_line('Tests marked slow were left out; -m "" runs them too.')


@pytest.fixture(scope="session")
def kappalab():
    """Values computed with kappalab; tests/data/README.md gives the credit."""
    return json.loads((Path(__file__).parent / "data" / "kappalab_reference.json").read_text())


@pytest.fixture(scope="session")
def data_folder():
    """The folder with the paper's nine data sets, which may not be redistributed."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FUZZYMEASURE_DATA", default))
    if not (folder / "datasets.json").exists():
        pytest.skip("the paper's data sets are absent; set FUZZYMEASURE_DATA to their folder")
    return folder


@pytest.fixture(autouse=True, scope="session")
def _everything_imported():
    """A module that was first imported under a test's monkeypatch would keep the stand-in."""
    for name in fm.__all__:
        getattr(fm, name)
