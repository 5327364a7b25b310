"""Turnkeep's programs: the gateway, the workers and the `turnkeep` command. Nothing here is public."""
