"""What an operator sees and does, the same from the command line and from /ops."""
