"""Auditing a classifier: the checks, the gates, the run folder, the report and the replay."""
