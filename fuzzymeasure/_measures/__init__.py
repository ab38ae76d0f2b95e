"""Set functions and fuzzy measures as values: integrals, indices, families and exchange."""
