"""Moved."""

from textattack_cf.recipes.base import build_stock, stock_recipe  # noqa: F401
