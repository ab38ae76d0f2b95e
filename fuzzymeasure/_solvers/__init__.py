"""The solvers, and the one check that every answer passes."""
