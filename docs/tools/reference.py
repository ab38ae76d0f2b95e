"""A MkDocs hook that writes the API reference from `__all__`, and checks that it is complete."""

import dataclasses
import inspect
import json
import logging
import re
from pathlib import Path

from mkdocs.structure.files import File

import fuzzymeasure as fm

log = logging.getLogger("mkdocs.hooks.reference")

PAGES = {
    "Estimators": ("_learning",),
    "Problems and solvers": ("_problem", "_solvers", "_search", "_sugeno"),
    "Objectives and constraints": ("_terms", "_model"),
    "Analysis": ("_analysis",),
    "Measures": ("_measures",),
    "Projection": ("_projection",),
    "Plots": ("plot",),
    "Errors": ("_errors",),
    "Other names": (),
}
"""The layers whose public names each page holds. The last page takes those of any other layer."""

INDEX_MARK = "<!-- The build lists every public name here. -->"


def public_objects():
    """Return every public class and function by its dotted name."""
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (fm, fm.plot)
        for name in sorted(module.__all__)
        if not inspect.ismodule(getattr(module, name))
    }


def members_of(value):
    """Return the members that get an entry: all of ours, inherited ones first.

    An attribute is left out if the docstring of the class is all that describes it.
    """
    if not inspect.isclass(value):
        return []
    ours = [base for base in reversed(value.__mro__) if base.__module__.startswith("fuzzymeasure")]
    names = [*getattr(value, "__dataclass_fields__", ()), *(n for base in ours for n in vars(base))]
    listed = re.findall(r"^ +(\w+):", value.__doc__ or "", re.MULTILINE)
    return [
        name
        for name in dict.fromkeys(names)
        if not name.startswith("_")
        and not name.endswith("_request")  # scikit-learn writes these into each estimator
        and (name not in listed or callable(getattr(value, name, None)))
    ]


def is_result(value):
    """Tell whether only the library builds this class, so that its signature is of no use."""
    if value is fm.CvxpyProgram:
        return True
    return dataclasses.is_dataclass(value) and not issubclass(
        value, fm.Term | fm.Constraint | fm.Loss
    )


def entry_of(name, value):
    has_constructor = not is_result(value) and value not in (fm.SetFunction, fm.FuzzyMeasure)
    options = {"members": members_of(value), "merge_init_into_class": has_constructor}
    return f"::: {name}\n    options: {json.dumps(options)}"


def names_by_page():
    pages = {title: {} for title in PAGES}
    for name, value in sorted(public_objects().items(), key=lambda item: is_result(item[1])):
        layer = value.__module__.split(".")[1]
        pages[next((title for title in PAGES if layer in PAGES[title]), "Other names")][name] = (
            value
        )
    return {title: names for title, names in pages.items() if names}


def path_of(title):
    return f"api/{title.lower().replace(' ', '-')}.md"


def on_config(config):
    section = next(entry["API reference"] for entry in config.nav if "API reference" in entry)
    section.extend({title: path_of(title)} for title in names_by_page())


def on_files(files, config):
    for title, names in names_by_page().items():
        introduction = inspect.getdoc(fm.plot) if title == "Plots" else ""
        parts = [f"# {title}", introduction, *(entry_of(*item) for item in names.items())]
        files.append(File.generated(config, path_of(title), content="\n\n".join(parts)))


def on_page_markdown(markdown, **_):
    if INDEX_MARK not in markdown:
        return markdown
    index = []
    for title, names in names_by_page().items():
        links = (f"[`{name.removeprefix('fuzzymeasure.')}`][{name}]" for name in names)
        index += [f"## {title}", ", ".join(links)]
    return markdown.replace(INDEX_MARK, "\n\n".join(index))


def on_post_build(config):
    """Warn, and so fail the strict build, if something public has no entry in the built pages."""
    pages = Path(config.site_dir, "api").glob("*.html")
    html = "".join(page.read_text(encoding="utf-8") for page in pages)
    entries = set(re.findall(r'<h\d id="(fuzzymeasure\.[\w.]+)"', html))
    for name, value in public_objects().items():
        expected = {name, *(f"{name}.{member}" for member in members_of(value))}
        for missing in sorted(expected - entries):
            log.warning("The API reference has no entry for %s.", missing)
