"""`ChoquetChoiceModel`: the steps of a fit, for rows that compete within situations.

`offers` reads, `scalings` scales, `fit` states the problems, `search` tunes, and `estimator` keeps.
"""
