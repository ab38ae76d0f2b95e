"""Draws from a polytope: its facets, its affine hull, and a random walk inside it."""
