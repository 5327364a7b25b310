"""What a client may say on the WebSocket. Fields that are not known are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from turnkeep import limits
from turnkeep.refusals import Refused, describe_fault

Seq = Annotated[int, Field(ge=0, lt=2**53)]
CommandId = Annotated[str, Field(min_length=1, max_length=limits.COMMAND_ID_CHARS)]
ShortText = Annotated[str, Field(max_length=256)]


class _Message(BaseModel):
    model_config = ConfigDict(strict=True)


class Auth(_Message):
    op: Literal["auth"]
    token: ShortText


class Watch(_Message):
    op: Literal["watch"]
    match: ShortText
    after: Seq | None = None
    tip: ShortText | None = None


class Unwatch(_Message):
    op: Literal["unwatch"]
    match: ShortText


class Follow(_Message):
    op: Literal["follow", "unfollow"]
    board: ShortText | None = None
    after: Seq | None = None


class Ping(_Message):
    op: Literal["ping"]


class Command(_Message):
    op: Literal["command"]
    id: CommandId
    match: ShortText
    name: ShortText
    params: dict[str, Any] | None = None
    if_seq: Seq | None = None


ClientMessage = Auth | Watch | Unwatch | Follow | Ping | Command

_MESSAGES: TypeAdapter[ClientMessage] = TypeAdapter(Annotated[ClientMessage, Field(discriminator="op")])
_UNKNOWN_OP = "op: must be auth, watch, unwatch, follow, unfollow, ping or command"


def read_message(fields: dict[str, Any]) -> ClientMessage:
    try:
        message: ClientMessage = _MESSAGES.validator.validate_python(fields)
    except ValidationError as error:
        faults = [describe_fault(each["loc"][1:], each["msg"]) for each in error.errors() if each["loc"]]
        raise Refused("invalid_request", "; ".join(faults) or _UNKNOWN_OP) from None
    return message
