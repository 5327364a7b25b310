"""Addresses, password resets and notifications, from a request or a move to the SMTP server."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.integration.mail.site import PASSWORD, SITE, Site, new_address, unique
from tests.support.processes import LocalDeployment, game_flags, wait_for
from tests.support.smtp import links_in, token_in
from tests.support.wire import Caller, problem
from turnkeep import limits
from turnkeep.client import SyncClient
from turnkeep.hosting.connecting import connected
from turnkeep.hosting.serving import deployment_at
from turnkeep.mail.parsing import address_digest
from turnkeep_workers.guest_expiry import GuestExpiry

INVALID_LINK = 410, "invalid_link"


def addresses_of(player):
    own = player.get("/v1/account/email").json()
    return own["address"], own["unconfirmed"]


def test_an_address_counts_only_once_it_is_confirmed(site):
    ann, address = site.player("Buy pills at pills.example"), new_address()
    assert problem(site.ask(ann, address, password=None)) == (401, "wrong_credentials")
    assert problem(site.ask(ann, "ann@example,com")) == (422, "invalid_request")
    site.ask(ann, f" Ann <{address.replace('example', 'Example')}> ").raise_for_status()
    mail = site.smtp.take(address)
    assert "pills" not in mail["Subject"] + mail.get_content()
    assert site.anyone.get(links_in(mail)[0].removeprefix(SITE)).status_code == 200
    site.ask_for_reset(address)
    site.wait_until_links_are_sent()
    assert (addresses_of(ann), site.smtp.to(address)) == ((None, address), [])

    assert problem(site.reset(token_in(mail))) == problem(site.confirm(token_in(mail)[:-1])) == INVALID_LINK
    for _ in range(2):
        assert site.confirm(token_in(mail)).json() == {"name": ann.name, "address": address}
    assert addresses_of(ann) == (address, None)


def test_a_confirmation_link_ends_with_its_request(site):
    ann, first, second = site.with_address(), new_address(), new_address()
    site.ask(ann, first)
    replaced = token_in(site.smtp.take(first))
    site.ask(ann, second)
    assert problem(site.confirm(replaced)) == INVALID_LINK
    token = token_in(site.smtp.take(second))
    ann.http.put("/v1/account/password", json={"password": "another one", "current_password": PASSWORD})
    assert problem(site.confirm(token)) == INVALID_LINK
    assert addresses_of(ann) == (ann.address, None)


def test_a_reset_works_once_and_ends_every_session(site):
    ann = site.with_address()
    key = Caller(site.url, token=ann.post("/v1/session-keys", json={}).json()["token"])
    site.ask_for_reset(ann.address.upper(), headers={"Host": "other.example", "X-Forwarded-Host": "other.example"})
    mail = site.smtp.take(ann.address)
    assert links_in(mail)[0].startswith(f"{SITE}/password-reset#")
    token, later = token_in(mail), site.reset_token(ann.address)
    assert problem(site.reset(token, "short")) == (422, "invalid_request")
    assert ann.get("/v1/account").status_code == 200

    passwords = [f"password {number}" for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        statuses = [answer.status_code for answer in pool.map(lambda each: site.reset(token, each), passwords)]
    assert sorted(statuses) == [200, 410, 410, 410]
    assert problem(site.reset(later)) == INVALID_LINK
    assert [each.get("/v1/sessions/current").status_code for each in (ann, key)] == [401, 401]
    for password, status in ((PASSWORD, 401), (passwords[statuses.index(200)], 201)):
        assert site.anyone.post("/v1/sessions", json={"name": ann.name, "password": password}).status_code == status


def test_a_reset_link_expires_and_ends_with_its_address(site):
    ann, redis = site.with_address(), site.deployment.redis
    links = site.deployment.keys.player(ann.id).key("email-link:*")
    earlier, token = set(redis.keys(links)), site.reset_token(ann.address)
    (link,) = set(redis.keys(links)) - earlier
    assert 0 < redis.ttl(link) <= limits.RESET_LINK_MINUTES * 60
    assert token.partition(".")[2] not in link + redis.get(link)
    old_address = ann.address
    site.with_address(ann)
    assert problem(site.reset(token)) == INVALID_LINK
    assert not redis.exists(site.deployment.keys.email(address_digest(old_address)))


def test_players_who_share_an_address_get_one_mail(site):
    ann = site.with_address()
    guest = site.with_address(site.player("Kid", password=None), ann.address)
    site.ask_for_reset(ann.address)
    mail = site.smtp.take(ann.address)
    assert f'"{guest.name}" has no password' in mail.get_content()
    assert site.reset(token_in(mail)).json()["name"] == ann.name


def test_nobody_can_flood_a_mailbox_or_learn_whose_it_is(site):
    ann, stranger = site.with_address(), new_address()
    for number in range(limits.LINK_MAIL_BURST + 2):
        site.ask(site.player(password=None), stranger.replace("@", f"+{number}@")).raise_for_status()
        for address in (ann.address, stranger):
            answer = site.ask_for_reset(address)
            assert (answer.status_code, answer.text) == (202, "")
    site.wait_until_links_are_sent()
    to_stranger = [mail for mail in site.smtp.mails if mail["To"].startswith(stranger.partition("@")[0])]
    assert len(to_stranger) == len(site.smtp.to(ann.address)) == limits.LINK_MAIL_BURST


def test_a_stranger_who_asks_for_resets_leaves_the_owner_a_link_that_works(site):
    assert 24 * 60 / limits.RESET_MAILS_PER_DAY < limits.RESET_LINK_MINUTES
    ann = site.with_address()
    for address in (ann.address.replace("@", "+other@"), ann.address):
        for _ in range(limits.LINK_MAIL_BURST + 1):
            site.ask_for_reset(address)
        site.wait_until_links_are_sent()
    *_, last = (site.smtp.take(ann.address) for _ in range(limits.LINK_MAIL_BURST))
    assert site.reset(token_in(last)).status_code == 200
    assert site.reset(site.reset_token(ann.address)).status_code == 200


def test_an_address_is_told_when_it_is_replaced_or_removed(site):
    ann = site.with_address()
    first, second = ann.address, site.with_address(ann).address
    ann.delete("/v1/account/email").raise_for_status()
    for address in (first, second):
        text = site.smtp.take(address).get_content()
        assert f'removed from the account "{ann.name}"' in text
        assert second not in text
    site.wait_until_links_are_sent()
    assert not site.deployment.redis.keys(site.deployment.keys.player(ann.id).key("old-email:*"))


def test_one_caller_cannot_mail_many_strangers(site):
    gateway = site.deployment.add_gateway(rate_limits="on")
    eve = site.player(password=None, url=gateway.url)
    statuses = [site.ask(eve, new_address()).status_code for _ in range(limits.NEW_EMAILS_PER_DAY + 1)]
    assert statuses == [200] * limits.NEW_EMAILS_PER_DAY + [429]
    left = limits.MAIL_REQUEST_BURST - limits.NEW_EMAILS_PER_DAY
    statuses = [eve.post("/v1/password-resets", json={"address": new_address()}).status_code for _ in range(left + 1)]
    assert statuses == [202] * left + [429]
    gateway.kill()


def test_a_mail_that_the_server_puts_off_is_sent_later(site):
    ann, address = site.player(), new_address()
    site.smtp.replies[address] = [f"451 4.7.1 <{address}> is greylisted"]
    site.ask(ann, address)
    assert site.confirm(token_in(site.smtp.take(address))).status_code == 200


def start_game(white, black):
    match = white.create(color="white", clock={"days": 3})
    black.send(match, "join")
    for player in (white, black):
        player.send(match, "ready")
    return match


def test_a_move_calls_the_opponent_back_until_they_unsubscribe(site):
    eve = site.player(unique("=?utf-8?q?=0ABcc:?= <b>Zoë "))
    ann, bob = site.with_address(), site.with_address()
    match = start_game(eve, ann)
    eve.send(match, "move", {"move": "e2e4"})
    mail = site.smtp.take(ann.address)
    assert mail["Subject"] == f"It is your turn against {eve.name}."
    assert "Move by" in mail.get_content()
    assert links_in(mail)[0].startswith(f"{SITE}/m/{match}")
    assert mail["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"

    def wanted():
        return set(ann.get("/v1/notifications").json()["settings"]["email"].values())

    path = mail["List-Unsubscribe"].strip("<>").removeprefix(SITE)
    assert [site.anyone.get(path).status_code, site.anyone.http.head(path).status_code] == [200, 200]
    assert site.anyone.post(path[:-1]).status_code == 410
    assert wanted() == {True}
    assert site.anyone.post(path, data={"List-Unsubscribe": "One-Click"}).status_code == 200
    assert site.anyone.post(path, files={"List-Unsubscribe": (None, "One-Click")}).status_code == 200
    assert wanted() == {False}

    eve.send(match, "resign")
    match = start_game(eve, bob)
    eve.send(match, "move", {"move": "e2e4"})
    site.smtp.take(bob.address)
    assert site.reset(site.reset_token(ann.address)).status_code == 200
    assert site.smtp.to(ann.address) == []


def test_an_address_is_exported_and_erased(site):
    ann, wanted = site.with_address(), new_address()
    site.ask(ann, wanted)
    token, exported = site.reset_token(ann.address), ann.get("/v1/account/export")
    assert ann.address in exported.text
    assert exported.json()["player"]["unconfirmed_email"] == wanted
    ann.delete("/v1/account").raise_for_status()
    redis, keys = site.deployment.redis, site.deployment.keys
    assert not redis.exists(keys.email(address_digest(ann.address)))
    wait_for(lambda: not redis.keys(keys.player(ann.id).key("*email*")), "the sweep")
    assert not redis.exists(keys.player(ann.id).key("channels"))
    assert problem(site.reset(token)) == INVALID_LINK


async def test_a_guest_who_expires_leaves_no_address(site):
    guest, redis, keys = site.with_address(site.player(password=None)), site.deployment.redis, site.deployment.keys
    guest.delete("/v1/sessions/current")
    redis.zadd(keys.cluster.key("new-guests"), {guest.id: 0})
    deployment = deployment_at(site.deployment.redis_url, keys.prefix, None, None)
    async with connected(deployment, "test") as router:
        await deployment.sync_settings(router)
        assert await GuestExpiry(router, deployment).expire_some() == 1
    assert not redis.exists(keys.email(address_digest(guest.address)), keys.player(guest.id).key("channels"))


def test_the_python_client(site):
    name, address = unique("Ann "), new_address()
    with SyncClient(site.url) as client:
        player = client.sign_up(name, PASSWORD)
        assert client.email.set(address, current_password=PASSWORD)["unconfirmed"] == address
        token = token_in(site.smtp.take(address))
        assert client.email.check_confirmation(token)["confirmed"] is False
        assert client.email.confirm(token)["address"] == address
        assert client.email.check_confirmation(token)["confirmed"] is True
        client.email.request_reset(address)
        token = token_in(site.smtp.take(address))
        assert client.email.check_reset(token) == player
        assert client.email.reset_password(token, "battery staple") == player
        client.sign_in(name, "battery staple")
        client.email.remove()
        assert client.email.mine() == {"address": None, "unconfirmed": None, "available": True}


def test_an_address_is_repaired_and_moves_to_another_deployment(site, shared_redis, tmp_path):
    ann, old = site.with_address(), site.deployment
    token, digest = site.reset_token(ann.address), address_digest(ann.address)
    old.redis.delete(old.keys.email(digest))
    assert json.loads(old.operate("verify", "--repair", "--json", *game_flags()).stdout)["repaired"] >= 1
    exported = old.operate("export", tmp_path / "export.jsonl")
    assert exported.returncode == 0, exported.stderr
    with LocalDeployment(shared_redis, tmp_path, partitions=2) as new:
        imported = new.operate("import", tmp_path / "export.jsonl", "--partitions", 2)
        assert imported.returncode == 0, imported.stderr
        assert new.redis.smembers(new.keys.email(digest)) == {ann.id}
        new.add_gateway()
        moved = Site(new, site.smtp)
        assert moved.reset(token).status_code == 200
        new.redis.delete(new.keys.jobs.key("channels"))
        assert problem(moved.ask_for_reset(ann.address)) == (409, "email_off")
        assert "sends no e-mail" in moved.anyone.get("/password-reset").text
        wait_for(lambda: "Forgot your password?" not in moved.anyone.get("/").text, "the link to go")
        assert "Forgot your password?" in site.anyone.get("/").text
