"""The JavaScript client, as package data, so that a gateway can serve it to browsers."""
