"""Turnkeep's library. The public modules are `turnkeep.game` and `turnkeep.client`."""
