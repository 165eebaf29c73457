"""What pages share: templates, tables and diffs."""
