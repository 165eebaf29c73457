"""What the checks work with: rows and their predictions, training rows, readers and statistics."""
