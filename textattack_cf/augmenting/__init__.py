"""Writing new training rows from labelled ones: contrasts, and repairs of an audit's findings."""
