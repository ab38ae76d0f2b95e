"""The exact fit of a Sugeno integral: its scale, its costs by subset and level, and its rules."""
