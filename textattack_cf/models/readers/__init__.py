"""Second opinions on what a text means: readers for searches, judges for figures."""
