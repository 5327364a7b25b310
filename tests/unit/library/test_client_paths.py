"""An id that would lead to another route is refused before a request is sent."""

import httpx
import pytest

from turnkeep.client import Client
from turnkeep.client.http import api_path
from turnkeep.refusals import Refused


@pytest.mark.parametrize("bad", ["", ".", "..", "/", "a/b"])
async def test_no_request_is_sent(bad, monkeypatch):
    monkeypatch.setattr(httpx.AsyncClient, "request", lambda *sent, **_: pytest.fail(f"it sent {sent}"))
    async with Client("http://127.0.0.1", token="token") as client:
        for call in client.identities.unlink, client.notifications.unsubscribe, client.parties.leave, client.get_match:
            with pytest.raises(Refused, match="is not an id or a name") as raised:
                await call(bad)
            assert raised.value.code == "invalid_request"


def test_other_dots_stay_in_their_segment():
    assert httpx.URL(api_path("a.b", "...", "%2e%2e")).raw_path == b"/v1/a.b/.../%252e%252e"
