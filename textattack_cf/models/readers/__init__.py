"""Models that give a second opinion on a text's label.

A reader checks during a search whether an edit changed the true label. A judge does the same
afterwards, to measure the results.
"""
