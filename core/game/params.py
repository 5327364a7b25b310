"""Base classes for what clients send to a game."""

from pydantic import BaseModel, ConfigDict, Field

from turnkeep.ids import ID_PATTERN


class Params(BaseModel):
    """A command's params. Types are strict and unknown fields are refused, so a typo is never ignored."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Options(Params):
    """What a match is created with."""

    opponent: str | None = Field(None, pattern=ID_PATTERN, description="The one player who may take a seat.")
