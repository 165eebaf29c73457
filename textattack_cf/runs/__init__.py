"""Running a recipe over a file: inputs, resuming and workers."""
