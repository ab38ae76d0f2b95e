"""From a description to a model, and from a model to a CVXPY program."""
