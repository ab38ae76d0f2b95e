"""The code in the README and the manual runs, and so does every example, outside the checkout."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for page in sorted(ROOT.glob(pattern))
}


def blocks_of(page):
    """Return each python block, with the output that a text block right after it shows, or ""."""
    pattern = r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, PAGES[page], re.DOTALL | re.MULTILINE)


def reads_as(printed, shown):
    """Compare two outputs, apart from spacing and a difference of 1 in a number's last digit."""
    ours, theirs = (re.split(r"(-?\d+\.?\d*)", text) for text in (printed, shown))
    if ["".join(words.split()) for words in ours[::2]] != [
        "".join(words.split()) for words in theirs[::2]
    ]:
        return False
    return all(
        abs(float(a) - float(b)) < 1.5 * 10.0 ** -len(b.partition(".")[2])
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    slugs = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    return slugs | set(re.findall(r'<a id="([^"]+)"', text))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)])
def test_the_code_of_a_page_runs_and_prints_what_is_shown(page, capsys):
    shutil.copytree(ROOT / "examples" / "data", "examples/data")
    namespace = {}
    for code, shown in blocks_of(page):
        exec(compile(code, page, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or reads_as(printed, shown), printed
    assert "fm" in namespace


@pytest.mark.parametrize(
    ("printed", "same"),
    [("a  0.31\n", True), ("a 0.32", False), ("a -0.30", False), ("b 0.30", False), ("a", False)],
)
def test_shown_output_may_differ_only_in_spacing_and_the_last_digit(printed, same):
    assert reads_as(printed, "a 0.30") == same


@pytest.mark.parametrize("page", PAGES)
def test_every_link_of_a_page_leads_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", PAGES[page], flags=re.DOTALL | re.MULTILINE)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target.read_text(encoding="utf-8"))


RESULTS = {
    "best_decision.py": [
        "Worth 0.606: business park, solar roofs, tram",
        "Caution 0.3: bonds 0.37,",
    ],
    "compare_solvers.py": ["loss/squared ours optimal 0.002152", "loss/logistic osqp unsupported"],
    "custom_objective.py": ["transit 0.20 0.200 0.348", "transit is no main concern: 0.00164"],
    "fit_csv.py": ["569 rows; cross-validated accuracy for diagnosis: 0.97", "radius 0.54"],
    "group_decision.py": ["committee 0.32 0.36 0.32", "extend 0.68 0.67 0.67 0.66 0.63 0.66"],
    "preferences.py": ["price: 0.21 to 0.42", "van is at least as good as: city, saloon, coupé"],
    "projection.py": ["(safety,) (comfort, safety) comfort 0.10", "project 0.0791"],
    "prospect_theory.py": ["Losses weigh 1.95 times", "pay 0.56 0.29", "Orness of losses: 0.73"],
    "quickstart.py": ["Accuracy on 143 held-out tumours: 0.95", "radius 0.52 increasing"],
    "real_table.py": ["R² on new rows: 0.86", "species 0.31 by level"],
    "recommend.py": ["She says E > G. E is best", "The regret of E is 0. Her own favourite is E."],
    "relaxed_svm.py": ["under constraints: accuracy 0.76", "relaxed, then l2: accuracy 0.75;"],
    "robust_sparse_fair.py": ["transit 0.238 0.277 0.269 0.180", "families 0.0053 0.0063 0.0066"],
}
"""How some of the lines that each example prints begin."""


@pytest.mark.parametrize("script", sorted(p.name for p in (ROOT / "examples").glob("*.py")))
def test_an_example_prints_its_results(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    for start in RESULTS[script]:
        assert any(reads_as(" ".join(line[: len(start.split())]), start) for line in lines), start
