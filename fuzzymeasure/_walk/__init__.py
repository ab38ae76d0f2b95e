"""Uniform draws from a polytope: its walls, its affine hull, and a random walk inside it."""
