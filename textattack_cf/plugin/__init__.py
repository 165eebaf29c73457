"""The start-up hook, and the patches that add our recipes and metrics to TextAttack.

The patches act only on our recipes and their results. They import our components inside functions,
since one of those components may be what is importing TextAttack.
"""
