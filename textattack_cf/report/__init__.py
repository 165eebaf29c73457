"""Tables, figures and pages, made from result records alone."""
