"""What the HTML reports and the printed tables share: templates, diffs and formatting."""
