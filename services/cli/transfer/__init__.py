"""`turnkeep export` and `turnkeep import`."""
