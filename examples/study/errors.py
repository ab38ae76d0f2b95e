"""The one error that the study reports without a traceback."""


class StudyError(Exception):
    """The data folder, the output folder or an option cannot be used as given."""
