"""Counterfactual explanations for text classifiers, as a TextAttack plugin."""
