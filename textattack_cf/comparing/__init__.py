"""Several recipes on the same rows, and the paper's table and figure."""
