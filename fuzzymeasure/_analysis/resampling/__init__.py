"""The bootstrap of a problem, and the draws and intervals that the estimators share with it."""
