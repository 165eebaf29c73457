"""Everything that touches torch or a server."""
