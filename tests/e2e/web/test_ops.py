"""The operations page and its routes."""

import contextlib
import json
import re
import stat
import time

import pytest
from playwright.sync_api import expect

from tests.e2e.web.flows import ALL_SIZES, LANDSCAPE, at, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, enter, press, visitor
from tests.integration.jobs.helpers import start_jobs
from tests.support.keys import undocumented
from tests.support.processes import ENVIRONMENT, SERVER_KEY, TURNKEEP, LocalDeployment, Process, RedisServer, wait_for
from tests.support.wire import Caller, play, problem, start_chess
from turnkeep import limits
from turnkeep.admin.metrics_history import STEP_MS
from turnkeep.admin.operator_log import KEPT_ENTRIES
from turnkeep.process.metrics import Timings, quantile_s
from turnkeep_web.ops.routes import ops_api_routes

TOKEN, OTHER_TOKEN = "an operator's token", "another operator's token"


@contextlib.contextmanager
def running_cluster(shared_redis, folder):
    """The second gateway has no token, and RQ has a Redis of its own."""
    with LocalDeployment(shared_redis, folder, PARTITIONS) as deployment, RedisServer(folder / "rq") as deployment.rq:
        deployment.add_gateway("--operator-token", OTHER_TOKEN, "--operator-token", TOKEN, rate_limits="on")
        with start_jobs(deployment, "--engine", "none", "--jobs-redis", deployment.rq.url):
            yield deployment.start()
    assert undocumented(deployment) == []


@pytest.fixture(scope="module")
def ops_cluster(shared_redis, tmp_path_factory):
    with running_cluster(shared_redis, tmp_path_factory.mktemp("ops")) as deployment:
        yield deployment


@pytest.fixture
def unused_cluster(request, shared_redis, tmp_path):
    """For the first test, which counts all that its cluster has done. So each size needs its own."""
    if not ALL_SIZES:
        yield request.getfixturevalue("ops_cluster")
    else:
        with running_cluster(shared_redis, tmp_path) as deployment:
            yield deployment


@at(LANDSCAPE)
def test_an_operator_unlocks_the_page_sees_the_whole_cluster_and_repairs_it(browser, unused_cluster, size):
    ops_cluster = unused_cluster
    url, gateway = ops_cluster.urls[0], ops_cluster.gateways[0]
    white, black, chess = start_chess(*ops_cluster.urls)
    play(white, black, chess, "e4 e5 Nf3")
    troll = Caller(url, MARKUP)
    stuck = troll.create("trial")
    troll.send(stuck, "wind", {"timer": "cracked", "ms": 1})
    ops_cluster.rq.client.zadd(f"rq:failed:{ops_cluster.keys.prefix}-exports", {"a job": time.time() + 600})

    # The wrong token, the unknown match and the retry that fails.
    with open_flow(browser, url, size, expected=["401", "404", "409"]) as flow:
        page, requested = flow.page, []
        page.on("request", lambda request: requested.append(request.url))
        page.on("dialog", lambda question: question.accept())

        def press_for_chess_2(name):
            page.locator("#rollout-game").select_option("chess")
            page.locator("#rollout-version").fill("2")
            press(page, name)

        def is_all_served():
            expect(page.locator("#health")).to_have_text("All is served.")

        page.goto("/ops")
        page.get_by_label("Operator token").fill(SERVER_KEY)
        press(page, "Unlock")
        expect(page.locator("#unlock-error")).to_have_text("This is not an operator token of this gateway.")
        flow.look("ops-locked")
        flow.step(page.get_by_label("Operator token"))
        page.get_by_label("Operator token").fill(f" {TOKEN} ")
        press(page, "Unlock")
        expect(page.locator("#partitions tbody code")).to_have_text(
            [re.compile(f"-{ops_cluster.workers[0].popen.pid}-")] * PARTITIONS
        )
        flow.step(page.locator("#health", has_text="Matches whose timer fails: 1."))
        expect(page.locator("#queues tr", has_text="exports").locator("td")).to_have_text(
            ["exports", "0", "0", "0", "1"]
        )

        page.get_by_label("Match id or link").fill(f"{url}/m/{chess}?game=chess")
        press(page, "Inspect")
        flow.step(page.locator("#state", has_text="g1f3"))
        press(page, "Step 5")
        flow.step("State at step 5 of 7")
        state = page.locator("#state").inner_text()
        assert ("e2e4" in state, "e7e5" in state) == (True, False)
        flow.look("ops")
        page.get_by_label("Match id or link").fill("a" * 16)
        press(page, "Inspect")
        expect(page.locator("#toasts")).to_contain_text("There is no match")
        expect(page.locator("#abort")).to_be_hidden()

        page.locator("#failed").get_by_role("button", name=stuck).click()
        flow.step(page.locator("#about", has_text=MARKUP))
        page.locator("#retry").click()
        expect(page.locator("#toasts")).to_contain_text("failed again")
        press(page, "Abort")
        flow.step(page.locator("#about", has_text="ended"), is_all_served)

        page.get_by_label("Player id or link").fill(f"{url}/p/{troll.id}")
        press(page, "Ban")
        wait_for(lambda: troll.get("/v1/sessions/current").status_code == 403, "the ban")
        press(page, "Unban")
        wait_for(lambda: troll.get("/v1/sessions/current").is_success, "its end")
        press(page, "Pause the clocks")
        flow.step(page.locator("#health", has_text="Every clock is paused."))
        press(page, "Resume the clocks")
        flow.step(is_all_served)
        press(page, "Stop new matches")
        expect(page.locator("#toasts")).to_contain_text("New matches are stopped")
        assert problem(black.post("/v1/matches", json={"game": "chess"})) == (503, "no_new_matches")
        flow.step(page.get_by_role("button", name="Take new matches"))
        press(page, "Take new matches")
        flow.step(is_all_served)
        press_for_chess_2("Roll out")
        shares = page.locator("#running tr", has_text="chess").locator("td:last-child")
        flow.step(lambda: expect(shares).to_have_text(["90%", "10%"]))
        press_for_chess_2("Withdraw")
        flow.step(page.locator("#running", has_text="It is withdrawn."))

        done = ["retry", "abort", "ban", "unban", "pause", "resume", "close", "open", "rollout", "withdraw"]
        # Each reload inspects the open match again.
        expect(page.locator("#log td:nth-child(2)").filter(has_not_text="inspect")).to_have_text(done[::-1])
        lines = [json.loads(line) for line in gateway.log.splitlines() if "operator acted" in line]
        assert [line["action"] for line in lines if line["action"] != "inspect"] == done
        assert {line["operator"] for line in lines} == {2}
        assert (lines[2]["match"], lines[2]["seq"], lines[4]["outcome"]) == (chess, 5, "unknown_match")
        assert TOKEN not in gateway.log

        # Seven commands of chess, three of them through the other gateway; two of the trial; and its abort.
        def accepted():
            figures = Caller(url, token=TOKEN).get("/ops/overview").json()["figures"]
            return round(sum(point.get("accepted_per_s", 0) for point in figures) * STEP_MS / 1000)

        wait_for(lambda: accepted() == 10, "both gateways' figures")
        page.reload()
        expect(page.locator("#latency")).to_contain_text(re.compile(r"Median: .*\d at most"))
        assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)
        assert [address for address in requested if "token" in address] == []
        press(page, "Lock")
        expect(page.get_by_label("Operator token")).to_be_visible()
        flow.step(page.get_by_label("Operator token"))
        assert page.evaluate("sessionStorage.length") == 0


def test_the_page_says_so_while_it_cannot_refresh_its_plots(browser, ops_cluster):
    with visitor(browser, ops_cluster.urls[0], expected=["503"]) as page:
        page.route("**/ops/plots", lambda route: route.fulfill(status=503))
        page.goto("/ops")
        enter(page, "Operator token", TOKEN)
        expect(page.locator("#partitions")).to_be_visible()
        expect(page.locator("#connection")).to_have_text("The plots are out of date.")
        page.unroute("**/ops/plots")
        expect(page.locator("#connection")).to_be_empty()


def test_a_long_log_is_paged_a_damaged_state_is_shown_and_the_operators_log_is_bounded(ops_cluster):
    operator, log_key = Caller(ops_cluster.urls[0], token=OTHER_TOKEN), ops_cluster.keys.cluster.key("operator-log")
    white, black, match = start_chess(*ops_cluster.urls[1:] * 2)
    for file in "abcdefgh":
        play(white, black, match, f"{file}3 {file}6 {file}4 {file}5")
    play(white, black, match, "Nf3 Nf6 Nc3 Nc6 a1a2 a8a7 h1h2 h8h7 a2a3 a7a6 h2h3 h7h6 a3a1 a6a8 h3h1 h6h8")
    ops_cluster.redis.rpush(log_key, *["{}"] * KEPT_ENTRIES)

    def inspect(**query):
        return operator.get("/ops/match", params={"id": match, **query})

    for seq, first, last in ((1, 1, 50), (50, 1, 50), (51, 3, 52)):
        assert [entry["seq"] for entry in inspect(seq=seq).json()["log"]] == list(range(first, last + 1))
    assert problem(inspect(seq=53)) == (404, "unknown_seq")
    assert problem(inspect(id="Ann")) == (422, "invalid_request")
    ops_cluster.redis.hset(ops_cluster.key("match", match), "state", "{")
    assert (inspect().json()["state"], inspect().headers["cache-control"]) == ("Not JSON: {", "no-store")
    assert ops_cluster.redis.llen(log_key) == KEPT_ENTRIES


def test_nothing_opens_without_a_token_and_guesses_are_slowed(ops_cluster):
    with_token, without = ops_cluster.urls
    assert "Operations are off" in Caller(without).get("/ops").text
    assert "has no operator token" in Caller(without, token=TOKEN).get("/ops/overview").json()["detail"]
    guarded = ops_api_routes(None, None, None, None).routes
    assert guarded
    for route in guarded:
        (method,) = route.methods
        assert problem(Caller(with_token).http.request(method, route.path)) == (401, "unauthenticated")
    guesser = Caller(with_token, token=TOKEN[:-1])
    assert {guesser.get("/ops/log").status_code for _ in range(limits.PASSWORD_BURST * 2)} == {401, 429}


def test_up_keeps_a_token_that_works_also_with_no_redis(tmp_path):
    command, file = [*TURNKEEP, "up", "--port", "0", "--data-dir", tmp_path], tmp_path / "operator-token"
    with Process(command, tmp_path / "up.log", env=ENVIRONMENT | {"TURNKEEP_IN_MEMORY": "1"}) as server:
        operator = Caller(server.url, token=file.read_text().strip())
        assert operator.post("/ops/cluster/pause").is_success
        assert operator.get("/ops/overview").json()["clocks_paused"]
    assert (str(file) in server.log, "operator acted" in server.log, operator.token in server.log) == (
        True,
        True,
        False,
    )
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_quantiles_are_estimated_within_their_bucket():
    timings = Timings()
    assert quantile_s(timings.counts(), 0.5) is None
    for took_s in [0.007] * 8 + [0.07, 60]:
        timings.add(took_s)
    assert [quantile_s(timings.counts(), share) for share in (0.4, 0.9, 0.99)] == pytest.approx([0.0075, 0.1, 5])
