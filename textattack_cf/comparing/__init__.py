"""Comparing several recipes on the same rows, as McAleese & Keane 2024 ("the paper") do."""
