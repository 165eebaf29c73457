"""Tools that the checks share: terms, identity groups, slices, readers and statistical tests."""
