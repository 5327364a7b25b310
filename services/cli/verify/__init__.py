"""`turnkeep verify`: replays all that is stored, and holds it against what is stored beside it."""
