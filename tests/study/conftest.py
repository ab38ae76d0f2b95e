"""The study's files import each other as scripts do, so their folder goes on the path."""

import sys

import pytest

from tests.study.folders import STUDY, write_folder

sys.path.append(str(STUDY))


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "data")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output"
