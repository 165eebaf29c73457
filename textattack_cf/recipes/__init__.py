"""Recipes: each builds an attack from a goal, constraints, a transformation and a search.

Import them from `textattack_cf`. This file imports nothing, so that `catalog` loads at once.
"""
