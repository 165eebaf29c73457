"""The search of every row that follows the checks, and its figures."""
