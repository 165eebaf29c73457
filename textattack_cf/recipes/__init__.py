"""Recipes: compositions of the four kinds of component. Import them from `textattack_cf`."""
