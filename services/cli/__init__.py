"""The `turnkeep` command."""
