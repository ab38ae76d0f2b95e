"""Arrays over all subsets, in binary order: criterion i is bit i of the index."""
