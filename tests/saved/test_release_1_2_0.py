"""What release 1.2.0 added opens whole from its pickles and its JSON."""

import json
import pickle
from pathlib import Path

import pytest

import fuzzymeasure as fm
from tests.saved.release_1_2_0 import observed
from tests.saved.test_catalogue import as_recorded, modules_named_by

FOLDER = Path(__file__).parent
RECORD = json.loads((FOLDER / "release_1_2_0.json").read_text(encoding="utf-8"))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(scope="module")
def saved():
    return pickle.loads((FOLDER / "release_1_2_0.pickle").read_bytes())


@pytest.mark.parametrize("name", RECORD["seen"])
def test_a_pickle_opens_whole_also_after_saving_it_again(saved, name):
    assert modules_named_by(saved[name]) == {"fuzzymeasure._pickling"}
    for value in (saved[name], pickle.loads(pickle.dumps(saved[name]))):
        assert observed(value) == as_recorded(RECORD["seen"][name])


@pytest.mark.parametrize("name", RECORD["documents"])
def test_a_document_opens_whole_also_after_saving_it_again(name):
    document = RECORD["documents"][name]
    kind = getattr(fm, document.get("estimator", "FuzzyMeasure"))
    opened = kind.from_json(json.dumps(document))
    for value in (opened, kind.from_json(opened.to_json())):
        assert observed(value) == as_recorded(RECORD["seen"][name])
