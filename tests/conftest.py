"""Settings and fixtures for all tests."""

import json
import os
from pathlib import Path

# The tests run in several processes; a thread pool in each would only slow them down.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402
from threadpoolctl import threadpool_limits  # noqa: E402

threadpool_limits(1)  # for the libraries that pytest has loaded already

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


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
