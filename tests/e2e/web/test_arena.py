"""The arena's pages, in a browser."""

import itertools
import os
import random
import re

from playwright.sync_api import expect

from tests.e2e.web.flows import LANDSCAPE, PHONE, at, on_screen, open_flow
from tests.e2e.web.support import MARKUP, PARTITIONS, check_page, enter, press, visitor
from tests.support.processes import LocalDeployment
from tests.support.wire import Caller
from turnkeep.client.arena.box import Boxes, Secret, new_box_key
from turnkeep.games.arena.cards import load_ruleset, read_deck, read_plan, spell
from turnkeep.games.arena.seals import seal
from turnkeep.refusals import Refused

RULESET = load_ruleset()
MATCH_PAGE = re.compile(r"/m/([a-z2-7]{16})")
# It runs in the page, so that however slow the test is, it acts while the round is being played out.
SKIP_AT_THE_FIRST_CARD = """(lines) => {
    const skip = [...document.querySelectorAll("button")].find((button) => button.textContent === "Skip");
    new MutationObserver((_, observer) => {
        if (!lines.querySelector("[data-type]")) return;
        observer.disconnect();
        window.skipped = { couldSkip: !skip.hidden, beats: lines.querySelectorAll("h3").length };
        skip.click();
    }).observe(lines, { childList: true });
}"""


def pick_cards(page, *cards):
    for card in cards:
        page.get_by_role("group", name="Your hand").get_by_role("button", name=re.compile(f"^{card} ")).click()


def start(page, way, *plan):
    page.goto("/arena")
    pick_cards(page, *(plan or ["Strike"] * 3))
    press(page, way)


def expect_headline(page, text):
    expect(page.locator("#headline")).to_contain_text(text)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows(page, headline, *on_view):
    """A check that the page says this, and that it and the other locators need no scrolling."""

    def check():
        expect_headline(page, headline)
        on_screen(page.locator("#headline"), *on_view)

    return check


def has_laid(page, *plan):
    return lambda: expect(page.get_by_role("group", name="Your plan").locator("b")).to_have_text(list(plan))


@at(PHONE)
def test_a_whole_match_with_a_recovery_key_and_a_rematch(browser, cluster, size):
    url = cluster.urls[0]
    challenger, acceptor = Caller(url, MARKUP), Caller(url, "Bob")
    with visitor(browser, url, challenger) as ann, open_flow(browser, cluster.urls[1], size, acceptor) as flow:
        bob, sent = flow.page, []
        ann.on("request", lambda request: sent.append(request.post_data or ""))
        ann.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(str(frame))))
        ann.goto("/arena")
        ann.get_by_text("Edit the deck").click()
        deck = ann.get_by_role("group", name="Your deck")
        deck.get_by_role("button", name="Bellows").click()
        pick_cards(ann, "Stoke", "White Heat")
        press(ann, "Post a challenge")
        expect(ann.locator("#toasts")).to_contain_text("A deck has 8 cards, and this one has 9.")
        deck.get_by_role("button", name="Tongs").click()
        check_page(ann, "arena-hall")
        press(ann, "Post a challenge")
        expect_headline(ann, "Waiting for an opponent")
        path = MATCH_PAGE.search(ann.url)[0]
        assert any("deck_seal" in message for message in sent)
        assert not any("Stoke" in message for message in sent)

        bob.goto("/arena")
        bob.locator(f"#open a[href='{path}']").click()
        press(bob, "Bramble", exact=False)
        pick_cards(bob, "Thicket", "Strike")
        accept = button(bob, "Accept the challenge")
        flow.step(shows(bob, f"{MARKUP} challenges you with Kiln", accept), has_laid(bob, "Thicket", "Strike"))
        accept.click()
        expect_headline(ann, "Your plan for round 2")
        ann.reload()
        pick_cards(ann, "Sparks", "Guard", "Guard")
        bob.emulate_media(reduced_motion="no-preference")
        bob.get_by_role("log").evaluate(SKIP_AT_THE_FIRST_CARD)
        press(ann, "Seal this plan")
        expect(bob.get_by_role("log")).to_contain_text(f"{MARKUP} plays Stoke.")
        assert bob.evaluate("skipped") == {"couldSkip": True, "beats": 1}
        bob.emulate_media(reduced_motion="reduce")
        pick_cards(bob, "Strike", "Guard", "Guard")
        play = button(bob, "Play this plan")
        flow.step(shows(bob, "Your plan for round 2", play), has_laid(bob, "Strike", "Guard", "Guard"))
        flow.look("arena-answer")
        ann.get_by_text("Recovery key", exact=True).click()
        key = ann.locator(".key").inner_text()
        press(bob, "Play this plan")

        with open_flow(browser, url, size, challenger) as recovery:
            phone = recovery.page
            phone.goto(path)
            field = phone.get_by_label("Recovery key")
            asks_for_key = shows(phone, "enter your recovery key", field, button(phone, "Unlock"))
            recovery.check(asks_for_key)
            refusal = phone.get_by_text("sealed with another key")
            recovery.transient(
                lambda: enter(phone, "Recovery key", new_box_key()),
                refusal,
                lambda: on_screen(refusal),
                after_reload=asks_for_key,
            )
            recovery.look("arena-recovery")
            field.fill(f" “{key.upper().replace('-', ' ').replace('0', 'O')}” ")
            press(phone, "Unlock")
            pick_cards(phone, "Guard", "Guard", "Hot Iron")
            recovery.step(shows(phone, "Your plan for round 3"), has_laid(phone, "Guard", "Guard", "Hot Iron"))
            press(phone, "Seal this plan")
            recovery.step(shows(phone, "Round 3: waiting for Bob"), "Your plan: Guard, Guard, Hot Iron")
        pick_cards(bob, "Guard", "Guard", "Guard")
        play.click()
        flow.step(shows(bob, "won on HP", button(bob, "Rematch")))
        view = acceptor.get(f"/v1/matches/{path[3:]}").json()["view"]
        assert view["plans"][2] == ["Guard,Guard,Hot Iron", "Guard,Guard,Guard"]
        assert "Bellows" in view["decks"][0]
        for page in (ann, bob):
            expect(page.locator(".hp b")).to_have_text([str(hp) for hp in view["hp"][2]])

        with visitor(browser, url, java_script_enabled=False) as reader:
            reader.goto(path)
            expect(reader.locator("main")).to_contain_text(f"{MARKUP}, Kiln: {view['hp'][2][0]} HP")
            expect(reader.locator("main h2")).to_contain_text("won on HP")
            expect(reader.locator("tbody tr")).to_have_count(3)
            reader.goto("/arena/cards")
            assert sorted(reader.locator(".face b").all_inner_texts()) == sorted(card.name for card in RULESET.cards)

        for page in (bob, ann):
            press(page, "Rematch")
            pick_cards(page, "Strike", "Strike", "Strike")
        for page in (bob, ann):
            press(page, "Ask for the rematch")
            expect_headline(page, "aiting for")
        expect_headline(bob, "Your plan for round 2")
        bob.on("dialog", lambda dialog: dialog.accept())
        press(bob, "Resign")
        expect_headline(ann, "You won by resignation")


@at(LANDSCAPE)
def test_a_forfeit_and_a_declined_rematch(browser, shared_redis, tmp_path, size):
    with LocalDeployment(shared_redis, tmp_path, PARTITIONS) as deployment:
        deployment.add_worker("--set", "arena.move_window_s=1")
        (url,) = deployment.start(workers=0).urls
        with open_flow(browser, url, size, Caller(url, "Ann")) as loser, open_flow(browser, url, size) as winner:
            ann, bob = loser.page, winner.page
            start(ann, "Invite by link")
            link = ann.get_by_label("Send this link")
            loser.step(shows(ann, "Waiting for an opponent", link, button(ann, "Copy the link")))
            loser.look("arena-waiting")
            bob.goto(link.input_value())
            pick_cards(bob, "Guard", "Guard", "Guard")
            press(bob, "Accept the challenge")
            enter(bob, "Name", "Bob")
            claim = button(bob, "Claim the forfeit")
            winner.step(shows(bob, "Ann has run out of time", claim))
            winner.look("arena-forfeit")
            loser.step(shows(ann, "Your time has run out"))
            with winner.offline():
                claim.click()
            expect_headline(bob, "You won by forfeit")
            loser.step(shows(ann, "Bob won by forfeit", button(ann, "Rematch")))

            press(ann, "Rematch")
            pick_cards(ann, "Guard", "Guard", "Guard")
            press(ann, "Ask for the rematch")
            bob.get_by_role("link", name="Answer the rematch offer").first.click()
            winner.step(shows(bob, "Ann challenges you", button(bob, "Decline")))
            press(bob, "Decline")
            loser.step(shows(ann, "declined"))
            loser.look("arena-declined")


@at(PHONE)
def test_the_browser_agrees_with_python_and_seals_nothing_without_storage(browser, cluster, size):
    def refusal_code(read, *arguments):
        try:
            read(RULESET, *arguments[:-1], ",".join(arguments[-1]))
        except Refused as refusal:
            return refusal.code

    chance, key = random.Random(8), new_box_key()
    with open_flow(browser, cluster.urls[0], size, Caller(cluster.urls[0], "Ann")) as flow:
        page = flow.page
        page.goto("/arena/cards")
        flow.look("arena-cards")
        for clan in RULESET.clans:
            own, starter = [card.name for card in clan.cards], [card.name for card in clan.starter]
            decks = [list(cards) for count in (7, 8, 9) for cards in itertools.combinations(own, count)]
            decks += [[*starter[:7], card.name] for card in RULESET.cards]
            plans = [list(cards) for count in range(4) for cards in itertools.product([*own, "Guard"], repeat=count)]
            spent = chance.sample(starter, 2)
            secret = Secret(clan.starter, (RULESET.basics[1], clan.signature), os.urandom(32), os.urandom(32))
            found = page.evaluate(
                """async ([name, decks, plans, spent, key, box]) => {
                    const { deckRefusal, planRefusal } = await import("/static/arena/legality.js");
                    const { closeBox, openBox, seal } = await import("/static/arena/box.js");
                    const clan = (await import("/static/arena/rules.js")).clanNamed(name);
                    const secret = await openBox(key, clan, box);
                    return {
                        decks: decks.map((deck) => deckRefusal(clan, deck)?.code),
                        plans: plans.map((plan) => planRefusal(clan.starter, spent, plan)?.code),
                        seal: await seal(secret.planSalt, secret.plan),
                        box: await closeBox(key, clan, secret),
                    };
                }""",
                [clan.name, decks, plans, spent, key, Boxes(key).close(RULESET, clan, secret)],
            )
            assert found["decks"] == [refusal_code(read_deck, clan, deck) for deck in decks]
            assert found["plans"] == [refusal_code(read_plan, clan.starter, spent, plan) for plan in plans]
            assert found["seal"] == seal(secret.plan_salt, spell(secret.plan))
            assert Boxes(key).open(RULESET, clan, found["box"]) == secret

        page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') }")
        posted = []
        page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
        start(page, "Play the house bot")
        expect(page.locator("#toasts")).to_contain_text("will not store your recovery key")
        assert posted == []


def test_a_page_without_https_says_why_it_cannot_seal(browser, cluster):
    url = cluster.urls[0].replace("127.0.0.1", "insecure.test")
    with visitor(browser, url, expected=["Cross-Origin-Opener-Policy"]) as page:
        page.goto("/arena")
        expect(page.locator("#start")).to_contain_text("not on HTTPS or localhost")
        expect(page.get_by_role("button", name="Post a challenge")).to_have_count(0)
