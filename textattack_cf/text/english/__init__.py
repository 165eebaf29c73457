"""English grammar, and its closed sets of words."""
