"""Rows in, records out: jobs, resuming and workers."""
