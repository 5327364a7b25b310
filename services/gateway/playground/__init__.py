"""A page on which a game's author plays every seat. For development only."""

from fastapi import FastAPI


def install(app: FastAPI, server_key: str) -> None:
    """Serves /playground from this app."""
