"""The fusion of classifiers: from their probabilities to a measure on them, and back."""
