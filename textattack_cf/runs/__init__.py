"""Running a recipe over input rows: jobs, result files, resuming and workers."""
