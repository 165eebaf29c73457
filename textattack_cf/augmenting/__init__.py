"""New training rows from labelled ones."""
