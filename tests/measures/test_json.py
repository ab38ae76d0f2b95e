import json
from pathlib import Path

import pytest
from hypothesis import given

import fuzzymeasure as fm
from tests.measures.strategies import set_functions

DATA = Path(__file__).parents[1] / "data"
VALUES = (DATA / "measure_values_v1.json").read_text()
MOBIUS = (DATA / "measure_mobius_v1.json").read_text()
BY_SIZE = (DATA / "measure_by_size_v2.json").read_text()


def test_the_stored_samples_are_read_as_documented():
    table, sparse = fm.FuzzyMeasure.from_json(VALUES), fm.FuzzyMeasure.from_json(MOBIUS)
    assert table.criteria == ("price", "qualité", 7)
    assert table.to_values(order="binary").tolist() == [0, 0.1, 0.2, 0.4, 0.1 + 0.2, 0.5, 0.6, 1]
    assert sparse.criteria == ("price", "comfort", "safety")
    assert sparse.to_values(order="binary").tolist() == [0, 0.5, 0, 0.875, 0.25, 0.625, 0.25, 1]
    median = fm.FuzzyMeasure.from_json(BY_SIZE)
    assert median.choquet([x**2 for x in range(25)]) == 144


@pytest.mark.parametrize("sample", [VALUES, MOBIUS, BY_SIZE])
def test_the_stored_samples_are_what_is_written(sample):
    mu = fm.FuzzyMeasure.from_json(sample.encode("utf-8-sig"))
    assert json.loads(mu.to_json()) == json.loads(sample)


@given(set_functions())
def test_a_round_trip_is_exact(case):
    f, _ = case
    back = fm.SetFunction.from_json(f.to_json())
    assert back.criteria == f.criteria
    assert back.to_values(order="binary").tolist() == f.to_values(order="binary").tolist()
    assert back.to_mobius(order="binary").tolist() == f.to_mobius(order="binary").tolist()


@pytest.mark.slow
@pytest.mark.parametrize(("m", "k"), [(100, 2), (40, 3), (28, 4), (12, 6), (10, None)])
def test_random_measures_and_their_conjugates_pass_the_check_on_reading(m, k):
    mu = fm.FuzzyMeasure.random(m, k_additive=k, random_state=0)
    for measure in (mu, mu.conjugate()):
        assert fm.FuzzyMeasure.from_json(measure.to_json()) == measure


def test_text_that_is_cut_off_anywhere_says_so():
    for end in range(len(MOBIUS.rstrip())):
        with pytest.raises(fm.InputError, match="cut off"):
            fm.SetFunction.from_json(MOBIUS[:end])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALUES.replace('"version": 1', '"version": 3'), "version 3, which is newer"),
        (VALUES.replace('"version": 1', '"version": 0'), "no format version 0"),
        (VALUES.replace('"version": 1', '"version": "1"'), '"version" must be a number'),
        (VALUES.replace('"order"', '"other"'), 'invalid.*"order" is missing'),
        (VALUES.replace('"values"', '"other"'), 'either "values" or "mobius"'),
        (VALUES.replace("0.1, ", ""), "invalid.*length 7"),
        (VALUES.replace("0.1", "NaN"), "invalid.*NaN"),
        (VALUES.replace("0.1", "true"), "must be a number; got true"),
        (VALUES.replace("0.1", "1" + "0" * 400), "too large"),
        (VALUES.replace("0.1", "0.9"), "monotone"),
        (MOBIUS.replace("0.5", "1" + "0" * 400), "too large"),
        (MOBIUS.replace('["safety"]', '["price"]'), "given twice"),
        (MOBIUS.replace('["safety"]', '["speed"]'), "Unknown criterion 'speed'"),
        (MOBIUS.replace('["safety"]', '[["safety"]]'), "string or an integer"),
        (BY_SIZE.replace('"version": 2', '"version": 1'), 'either "values" or "mobius"'),
        (BY_SIZE.replace("0.0, 1.0", "1.0"), "must have 26 numbers"),
        (BY_SIZE.replace('"version": 2', '"version": 2, "mobius": []'), "in place of"),
        (BY_SIZE.replace("0.0, 1.0", "0.0, NaN"), "invalid.*NaN"),
        (BY_SIZE.replace("0.0, 1.0", "0.5, 0.4"), "monotone"),
        ("[1, 2]", 'no "format"'),
        ("[" * 100_000, "invalid JSON"),
        (Path("measure.json"), "takes JSON text"),
    ],
    ids=lambda argument: str(argument)[-24:],
)
def test_faults_are_named(text, message):
    with pytest.raises(fm.InputError, match=message):
        fm.FuzzyMeasure.from_json(text)
