"""Questions about a problem: robust preferences, and how solvers compare."""
