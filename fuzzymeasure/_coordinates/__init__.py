"""A measure as a vector of unknowns, and the matrices that read its properties off it."""
