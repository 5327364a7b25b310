"""The `turnkeep arena` commands."""
