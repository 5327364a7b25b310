"""An operator's way from a player's name to their match and to a ban, and the page while Redis is down."""

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press
from tests.integration.jobs.helpers import start_jobs
from tests.support.processes import LocalDeployment, RedisServer, wait_for
from tests.support.wire import Caller, play, start_chess
from turnkeep import limits
from turnkeep.ids import new_id

TOKEN = "an operator token for tests"


@pytest.fixture(scope="module")
def own_cluster(tmp_path_factory):
    """It has a Redis to itself, which a test stops."""
    folder = tmp_path_factory.mktemp("ops-search")
    with RedisServer(folder / "redis") as server, LocalDeployment(server, folder, PARTITIONS) as deployment:
        deployment.server = server
        deployment.add_gateway("--operator-token", TOKEN)
        yield deployment.start(gateways=0)


def unlock(page):
    page.goto("/ops")
    enter(page, "Operator token", TOKEN)


@at(PHONE)
def test_a_private_match_is_found_by_a_guests_name_stepped_through_and_its_player_banned(browser, own_cluster, size):
    url = own_cluster.urls[0]
    white, black, match = start_chess(url, url, private=True)
    play(white, black, match, "e4 e5 Nf3 Nc6")
    with open_flow(browser, url, size) as flow:
        page = flow.page
        unlock(page)
        flow.step(page.locator("#live tr", has_text=match).get_by_text("chess, private"))
        # Newer matches, two to a millisecond, fill the first two calls of the search.
        all_live = own_cluster.keys.board("tictactoe").key("all-live")
        newer = {new_id(): 2**50 + number // 2 for number in range(2 * limits.OPS_SEARCH_MATCHES + 1)}
        own_cluster.redis.zadd(all_live, newer)
        with flow.offline():
            enter(page, "Name, id or link", "black")
            flow.check("The search did not finish.")
        enter(page, "Name, id or link", " bLAC ")
        found = page.locator("#found").get_by_role("button", name=match)
        flow.step(found)
        own_cluster.redis.zrem(all_live, *newer)
        found.click()
        flow.step("State at step 8 of 8")

        held = []
        page.route("**/ops/match?*", lambda route: held.append(route))
        for _ in range(5):
            press(page, "Earlier")
        page.unroute("**/ops/match?*")
        assert len(held) == 1
        flow.step("State at step 3 of 8")
        expect(page.locator("#log tr", has_text=match)).to_have_count(1)
        flow.look("ops-match")

        page.locator("#about").get_by_role("button", name="Ban Black…").click()
        on_screen(page.locator("#player-name"), page.locator("#reason"))
        questions = []
        page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
        press(page, "Ban")
        flow.step(
            page.locator("#bans").locator(f"a[href$='{black.id}']"),
            page.locator("#log tr", has_text=black.id).get_by_role("link", name="Black"),
            lambda: expect(page.locator("#live")).not_to_contain_text(match),
        )
        assert [question.partition(" for")[0] for question in questions] == [f"Ban Black ({black.id})"]


def test_the_search_takes_names_ids_and_links_and_the_list_pages_across_games(own_cluster):
    url = own_cluster.urls[0]
    operator, idle = Caller(url, token=TOKEN), Caller(url, "Zoë", password="a long password")
    host, guest = Caller(url, MARKUP), Caller(url, "Guest")
    matches = [host.create(game) for game in ("tictactoe", "chess", "tictactoe")]
    for match in matches:
        guest.send(match, "join")

    def live(**query):
        return operator.listed("/ops/live", **query)

    def found(text):
        players = operator.get("/ops/players", params={"q": text}).json()["items"]
        return {player["id"]: [match["id"] for match in player["running"]] for player in players}

    wait_for(lambda: live() == matches[::-1] and len(found(host.id)[host.id]) == 3, "the lists")
    assert live(offset=1, limit=1) == [matches[1]]
    assert found("<SCRIPT>") == found(f"{url}/p/{host.id}?x=1") == {host.id: matches[::-1]}
    assert found(" ZOË ") == found(idle.id.upper()) == {idle.id: []}
    assert found("nobody") == found("a" * 16) == found("\u200b") == {}


@at(DESKTOP)
def test_the_page_is_not_green_with_no_job_runner_or_while_redis_is_down(browser, own_cluster, size):
    with open_flow(browser, own_cluster.urls[0], size, expected=["503"]) as flow:
        page = flow.page

        def is_not_green():
            expect(page.locator("#health .good")).to_have_count(0)

        unlock(page)
        flow.step("No job runner is up. House bots do not move", is_not_green)
        with start_jobs(own_cluster, "--engine", "none"):
            flow.step("All is served.")
            own_cluster.server.process.kill()
            flow.check("cannot read Redis", "What follows is from")
            flow.step("health is unknown", is_not_green)
            flow.look("ops-redis-down")
            own_cluster.server.start()
            flow.step("All is served.")
