"""A data folder is read as it is meant, or refused with the cause."""

import pandas as pd
import pytest
from data_sets import read_folder
from errors import StudyError

from tests.study.folders import change_entry


def test_a_row_is_positive_from_the_threshold_on(folder):
    table, data = pd.read_csv(folder / "0.csv"), read_folder(folder)[0]
    assert data.y.tolist() == [mark >= 3 for mark in table["mark"]]
    assert data.X.to_numpy().tolist() == table.drop(columns="mark").to_numpy().tolist()


def test_the_layout_of_the_file_does_not_matter(folder):
    before = read_folder(folder)[0].fingerprint()
    table = pd.read_csv(folder / "0.csv").astype(float).iloc[:, ::-1].assign(remark="a, b")
    table.to_csv(folder / "0.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    assert read_folder(folder)[0].fingerprint() == before


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"file": "gone.csv"}, r"cannot read .*gone\.csv"),
        ({"target": None}, "needs 'target', a column name"),
        ({"threshold": "3"}, "needs 'threshold', a number"),
        ({"threshold": 99}, "0 of 120 rows .* 'threshold' of 99"),
        ({"criteria": "price"}, "needs 'criteria', a list"),
        ({"criteria": ["price"]}, "at least two 'criteria'"),
        ({"criteria": ["price", "comfrot", "noise"]}, "one column 'comfrot'.*'comfort'"),
        ({"criteria": ["price", "mark", "noise"]}, "'mark' stands twice"),
        ({"directions": ["increasing"]}, "3 'criteria' but 1 'directions'"),
        ({"directions": ["up", "up", "up"]}, "not 'up'"),
    ],
)
def test_a_bad_entry_is_named(folder, changes, cause):
    change_entry(folder, **changes)
    with pytest.raises(StudyError, match=f"Data set 'cars' .*{cause}"):
        read_folder(folder)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "cannot read"),
        (b"price,comfort,noise,mark\n", "0 of 0 rows"),
        (b"price;comfort;noise;mark\n1;2;3;4\n", "split at commas, is .'price;comfort"),
        (b"price,price,comfort,noise,mark\n1,1,2,3,4\n", "one column 'price'"),
        (b"price,comfort,noise,mark\n1,2,3,4\n1,,3,4\n", "'comfort' .* '' in data row 2"),
        (b"price,comfort,noise,mark\n1,2,3,4\n1,2,3\n", "'mark' .* data row 2"),
        (b"price,comfort,noise,mark\n1,high,3,4\n", "'comfort' .* 'high' in data row 1"),
        (b"price,comfort,noise,mark\n1,2,3,inf\n", "'mark' .* 'inf' in data row 1"),
        (b"price,comfort,noise,mark\n1,5,2,3,4\n", "Expected 4 fields in line 2"),
        (b"price,comfort,noise,mark,caf\xe9\n1,2,3,4,5\n", "UTF-8"),
    ],
)
def test_a_bad_table_is_named(folder, content, cause):
    (folder / "0.csv").write_bytes(content)
    with pytest.raises(StudyError, match=f"Data set 'cars' .*{cause}"):
        read_folder(folder)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"cars": {', "line 1 column 11"),
        ("[]", "must map the name"),
        ("{}", "must map the name"),
        ('{"cars": "0.csv"}', "needs 'file'"),
        ('{"cars": {}, "cars": {}}', "'cars' is given twice"),
    ],
)
def test_a_bad_index_is_named(folder, content, cause):
    (folder / "datasets.json").write_text(content)
    with pytest.raises(StudyError, match=rf"datasets\.json.*{cause}"):
        read_folder(folder)
