"""What a replay compares: rows, stored findings, and whether the new model is worse."""
