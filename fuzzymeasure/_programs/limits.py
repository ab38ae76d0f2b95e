from fuzzymeasure._coordinates.limits import check_size  # noqa: F401
