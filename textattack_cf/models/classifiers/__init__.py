"""Whatever classifier the user brings, behind one interface."""
