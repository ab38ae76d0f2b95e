"""Estimators, scalers and model selection, in the conventions of scikit-learn."""
