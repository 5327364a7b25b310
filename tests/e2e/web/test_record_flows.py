"""My games, profiles, ladders and live games, through reloads and a cut network."""

import re

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter
from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller, play, studio_at
from turnkeep import limits
from turnkeep.games.arena.cards import load_ruleset

RATED = {"rated": True, "clock": {"initial_s": 180, "increment_s": 2}}
PER_PAGE = 25
MATE = "f3 e5 g4 Qh4"


@pytest.fixture(scope="module")
def url(shared_redis, tmp_path_factory):
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("flows"), PARTITIONS) as deployment:
        deployment.add_worker("--set", "arena.open_window_s=0.1")
        yield deployment.start(workers=0).urls[0]


def begin(white, black, **options):
    match = white.create(color="white", lobby=False, **options)
    black.send(match, "join")
    return match


def beat(winner, loser, **options):
    match = begin(loser, winner, **options)
    play(loser, winner, match, MATE)
    return match


def texts(locator, *expected):
    return lambda: expect(locator).to_have_text(list(expected))


def standing(player):
    return player.get(f"/v1/ladders/chess/players/{player.id}").json()


def row_past_its_rank(url, players):
    """The row of one of the players that ties have pushed off the page where its rank begins."""
    reader, ids = Caller(url), {player.id for player in players}
    for offset in range(PER_PAGE, reader.get("/v1/ladders/chess").json()["size"], PER_PAGE):
        for row in reader.get("/v1/ladders/chess", params={"offset": offset, "limit": PER_PAGE}).json()["items"]:
            if row["rank"] <= offset and row["player"] in ids:
                return row | {"page": offset // PER_PAGE + 1}
    return None


@at(LANDSCAPE)
def test_a_visitor_finds_live_games_and_watches_one(browser, url, size):
    ann, bob, cat = Caller(url, MARKUP), Caller(url, "Bob"), Caller(url, "Cat")
    first, _ = begin(ann, bob), begin(ann, cat, private=True)
    wait_for(lambda: ann.listed("/v1/games/chess/live", limit=1) == [first], "the list")
    with open_flow(browser, url, size) as flow:
        page = flow.page
        page.clock.install()
        page.goto("/")
        page.get_by_label("Site").get_by_role("link", name="Watch").click()
        rows = page.locator("#matches li").filter(has=page.locator(f'[href="/p/{ann.id}"]'))
        flow.step(texts(rows.locator("bdi"), MARKUP, "Bob"))
        with flow.offline():
            page.clock.run_for(7000)
            flow.check("may be out of date")
        play(ann, bob, first, MATE)
        second = begin(cat, ann)
        wait_for(lambda: ann.listed("/v1/games/chess/live", limit=1) == [second], "the list")
        page.clock.fast_forward(5000)
        flow.check(texts(rows.locator(".button"), "Ended", "Watch"), texts(page.locator("#outdated"), ""))
        flow.look("live")
        flow.step(rows.get_by_role("link", name="Watch"))
        rows.get_by_role("link", name="Watch").click()
        page.wait_for_url(f"**/m/{second}")
        flow.step("White to move", "Cat")
    play(cat, ann, second, MATE)


@at(PHONE)
def test_my_games_keeps_old_games_and_an_expired_challenge_says_so(browser, url, size):
    ann, bob = Caller(url, "Ann"), Caller(url, "Bob")
    slow, posted = begin(ann, bob, clock={"days": 3}), ann.create(clock={"days": 1})
    for _ in range(limits.PAGE_ITEMS):
        bob.send(begin(ann, bob), "abort")
    seals = {"deck_seal": "0" * 64, "seal": "0" * 64, "box": "AA=="}
    ann.create("arena", clan=load_ruleset().clans[0].name, **seals)
    wait_for(lambda: ann.get(f"/v1/players/{ann.id}/matches").json()["items"][0].get("expired"), "the expiry")
    with open_flow(browser, url, size, ann) as flow:
        page = flow.page
        page.goto("/")
        rows = page.locator("#mine li")
        states = "3 days a move.*Your turn", "1 day a move.*Waiting", "Arena.*Expired", *["Called off"] * 5
        flow.step(texts(rows, *map(re.compile, states)))
        links = [link.get_attribute("href") for link in rows.get_by_role("link").all()[:2]]
        assert links == [f"/m/{slow}?game=chess", f"/m/{posted}?game=chess"]
        flow.look("my-games")
        page.goto(f"/p/{ann.id}")
        flow.step(texts(page.locator("#matches .button").first, "Expired"))


@at(PHONE)
def test_a_profiles_counts_agree_with_its_list_and_all_its_links_open(browser, url, size):
    ann, bob, gone = Caller(url, "Ann"), Caller(url, "Bob"), Caller(url, "Gone")
    beat(gone, ann)
    secret, _ = beat(ann, bob, private=True, **RATED), beat(ann, bob, **RATED)
    studio_at(url).delete(f"/v1/server/players/{gone.id}").raise_for_status()
    wait_for(lambda: standing(ann)["wins"] == 2, "the ladder")
    wait_for(lambda: len(ann.listed(f"/v1/players/{ann.id}/matches")) == 3, "the list")
    with open_flow(browser, url, size, bob) as flow:
        page = flow.page
        page.goto(f"/p/{ann.id}")
        rows = re.compile(r"Against Bob\s*Chess.*Won", re.S), re.compile("Deleted player Unrated.*Lost", re.S)
        flow.step("2 won, 0 lost", "including 1 private one", texts(page.locator("#matches li"), *rows))
        changes = page.get_by_text("Each change of rating")
        flow.transient(changes.click, page.get_by_text("Private", exact=True), after_reload=changes)
        flow.look("profile")
        paths = {link.get_attribute("href") for link in page.locator("main a").all()}
        assert {Caller(url).get(path).status_code for path in paths} == {200}
        assert not any(secret in path for path in paths)

        page.get_by_role("button", name="Block", exact=True).dblclick(delay=100)
        flow.step(texts(page.locator("#block"), "Unblock"))
        page.goto(f"/p/{bob.id}?ladder=chess")
        flow.step(page.locator("[data-private] a"))
        page.locator("[data-private] a").click()
        page.wait_for_url(f"**/m/{secret}?game=chess")
        flow.step("Black wins by checkmate")


@at(DESKTOP)
def test_a_tied_player_is_found_by_their_rank_and_by_a_search(browser, url, size):
    losers = []
    while not (own := row_past_its_rank(url, losers)):
        losers.append(Caller(url, f"Zoë {len(losers):02} at {size}"))
        beat(Caller(url, "Winner"), losers[-1], **RATED)
        wait_for(lambda: standing(losers[-1])["losses"], "the ladder")
    last, shown = next(loser for loser in losers if loser.id == own["player"]), f"Page {own['page']}"
    with open_flow(browser, url, size, last) as flow:
        page = flow.page
        row = page.get_by_role("row").filter(has_text=own["name"])
        page.goto(f"/p/{last.id}")
        rank = page.get_by_role("link", name=f"Rank {own['rank']}")
        flow.step(rank)
        rank.click()
        flow.step(shown, row.get_by_text("You"), lambda: on_screen(row))
        flow.look("ladder")
        page.get_by_role("link", name="Previous").click()
        flow.step(f"Your rank: {own['rank']}")

        enter(page, "Find a player", f"  {own['name'][1:].upper()} ")
        flow.step(texts(page.locator("tbody bdi"), own["name"]))
        flow.look("ladder-search")
        row.get_by_role("link", name="on the ladder").click()
        flow.step(shown, row)
        enter(page, "Find a player", f"{url}/p/{losers[0].id}")
        flow.step(texts(page.locator("tbody bdi"), f"Zoë 00 at {size}"))
        enter(page, "Find a player", MARKUP)
        flow.step(f"Nobody on this ladder has “{MARKUP}”")
