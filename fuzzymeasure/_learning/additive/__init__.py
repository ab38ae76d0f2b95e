"""The penalised additive model whose effects become smooth, free and categorical utilities."""
