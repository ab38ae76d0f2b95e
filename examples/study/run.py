"""Repeat the study of choquistic regression by Fallah Tehrani et al. (2012).

With no folder it runs in quick mode on data that scikit-learn ships. Stop it at any time: the same
command goes on where it stopped. docs/running.md in this folder describes the options.
"""

import argparse
import sys
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

from comparisons import complete_splits
from data_sets import read_folder, shipped_sets
from errors import StudyError
from figures import save_figures
from models import MODELS
from report import overview, report, trouble
from runner import dask_cluster, run_study

_FULL = {"splits": 100, "shares": [20, 50, 80]}
_QUICK = {"splits": 2, "shares": [80]}


def read_options(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="a folder with a datasets.json and its CSV files")
    add("--output", type=Path, default=Path("study_output"), help="default: %(default)s")
    add("--quick", action="store_true", help="2 splits, with 80 %% training rows")
    add("--splits", type=int, help="the number of splits; default: 100")
    add("--shares", type=int, nargs="+", help="percentages of training rows; default: 20 50 80")
    add("--models", nargs="+", choices=MODELS, default=MODELS, help="default: all")
    workers = parser.add_mutually_exclusive_group().add_argument
    workers("--jobs", type=int, default=1, help="the number of processes; -1 is one a core")
    workers("--dask", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    options = parser.parse_args(arguments)
    for name, value in (_QUICK if options.quick or not options.folder else _FULL).items():
        if getattr(options, name) is None:
            setattr(options, name, value)
    if options.splits < 1:
        parser.error("--splits must be at least 1")
    if not all(0 < share < 100 for share in options.shares):
        parser.error("--shares are percentages from 1 to 99")
    if not options.jobs:
        parser.error("--jobs must not be 0")
    options.shares = sorted(set(options.shares))
    options.models = [model for model in MODELS if model in options.models]
    return options


def run(options):
    if not options.folder:
        print("Using data that scikit-learn ships. For the full study on your own data:")
        print(f"  python {sys.argv[0]} FOLDER    (see examples/study/docs/data.md)\n")
    data_sets = read_folder(options.folder) if options.folder else shipped_sets()
    n_jobs = -1 if options.dask else options.jobs
    with dask_cluster(options.dask) if options.dask else nullcontext():
        return run_study(
            data_sets, options.shares, options.splits, options.models, options.output, n_jobs
        )


def publish(fits, output):
    fits.drop(columns="measure").to_csv(output / "fits.csv", index=False)
    if complete_splits(fits).empty:
        first = fits[fits["failure"].notna()].iloc[0]
        raise StudyError(
            f"A model failed on every split, as {output / 'fits.csv'} shows. The first was "
            f"{first['model']} on {first['data_set']!r}: {first['failure']}"
        )
    (output / "report.md").write_text(report(fits), encoding="utf-8")
    if find_spec("matplotlib"):
        save_figures(fits, output)
    else:
        print("The figures need matplotlib: pip install 'fuzzymeasure[plot]'.")
    print("Means over the data sets, by share of training rows:")
    print(
        overview(fits)
        .rename(index=MODELS)
        .to_string(float_format="{:.4f}".format, index_names=False)
    )
    print(f"\n{trouble(fits)}\nAll tables and tests are in {output / 'report.md'}.")


def main(arguments=None):
    """Run the study, and return the exit status: 0 only if every fit succeeded."""
    options = read_options(arguments)
    try:
        fits = run(options)
        publish(fits, options.output)
    except StudyError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Finished fits are kept, and the same command goes on.", file=sys.stderr)
        return 130
    return int(fits["failure"].notna().any())


if __name__ == "__main__":
    sys.exit(main())
