"""Finished fits, kept in an SQLite file: each is written whole or not at all, even on a kill."""

import sqlite3

import pandas as pd
from errors import StudyError
from protocol import Fit, Outcome

_COLUMNS = Fit._fields + Outcome._fields
_KEY = ", ".join(Fit._fields)
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS settings (subject PRIMARY KEY, value);
    CREATE TABLE IF NOT EXISTS fits ({", ".join(_COLUMNS)}, PRIMARY KEY ({_KEY}));
"""


class Store:
    """The fits in an output folder.

    `settings` maps each thing that results depend on to a text. The folder is refused if it was
    used with another text for one of them.
    """

    def __init__(self, folder, settings):
        path = folder / "fits.sqlite"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=60)
            self._database.executescript(_SCHEMA)
            with self._database:
                self._agree_on(settings, folder)
        except (OSError, sqlite3.DatabaseError) as error:
            raise StudyError(
                f"Cannot keep results in {path}: {error}. Give another --output."
            ) from error

    def finished(self):
        """Return the fits that need no repeating. Those that failed are tried again."""
        rows = self._database.execute(f"SELECT {_KEY} FROM fits WHERE failure IS NULL")
        return {Fit(*row) for row in rows}

    def add(self, fit, outcome):
        places = ", ".join("?" * len(_COLUMNS))
        with self._database:
            self._database.execute(f"REPLACE INTO fits VALUES ({places})", fit + outcome)

    def read(self, fits):
        """Return a frame with one row for each of `fits`, in their order."""
        stored = pd.read_sql("SELECT * FROM fits", self._database)
        figures = dict.fromkeys(["error", "auc", "k", "scale"], float)
        return pd.DataFrame(fits).merge(stored.astype(figures), how="left")

    def close(self):
        self._database.close()

    def _agree_on(self, settings, folder):
        self._database.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", settings.items())
        stored = dict(self._database.execute("SELECT * FROM settings"))
        if changed := [subject for subject, value in settings.items() if stored[subject] != value]:
            raise StudyError(
                f"{folder} holds results from before a change in {', '.join(changed)}. Results "
                "are never mixed: give another --output, or delete that folder."
            )
