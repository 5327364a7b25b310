"""The arena's pages through reloads, cut networks and old links, and on phones."""

import random
import re

from playwright.sync_api import expect

from tests.e2e.web.flows import DESKTOP, LANDSCAPE, PHONE, at, has_one_ticket, on_screen, open_flow
from tests.e2e.web.support import enter, press, visitor
from tests.e2e.web.test_arena import MATCH_PAGE, RULESET, button, expect_headline, has_laid, pick_cards, shows, start
from tests.e2e.web.test_chess_flows import SHOW_TOASTS, TOASTS
from tests.support.processes import ROOT, wait_for
from tests.support.wire import Caller
from turnkeep.games.arena.cards import Fighter, legal_plans, resolve, spell
from turnkeep.games.arena.seals import seal

BRAMBLE = RULESET.clan("Bramble")
DESCRIBE_ROUNDS = """async (rounds) => {
    const { carriedOver, sentence, wornOff } = await import("/static/arena/log.js");
    const { applyEvent } = await import("/static/arena/trace.js");
    const { el } = await import("/static/site/dom.js");
    const names = ["Ann", "Bob"];
    return rounds.map(([fighters, trace]) => {
        const lines = carriedOver(fighters, names);
        for (const event of trace) {
            lines.push(el("p", {}, sentence(event, { trace, names, fighters })));
            applyEvent(fighters, event);
        }
        return [...lines, ...wornOff(fighters, names)].map((line) => line.textContent);
    });
}"""


def challenge(caller, **options):
    return caller.create("arena", clan="Kiln", deck_seal="a" * 64, seal="b" * 64, box="AAAA", **options)


def cards(plan="Guard,Guard,Guard"):
    return {"clan": BRAMBLE.name, "deck": spell(BRAMBLE.starter), "plan": plan}


def says_rated(page, word):
    return lambda: expect(page.locator("#rated")).to_have_text(word)


@at(PHONE)
def test_a_newcomer_keeps_their_plan_through_signing_in_and_plays_the_bot_once(browser, cluster, size):
    with open_flow(browser, cluster.urls[0], size) as flow:
        page, own_size = flow.page, flow.page.viewport_size
        page.set_viewport_size({"width": 340, "height": 620})
        page.goto("/arena")
        ways = [button(page, way) for way in ("Play the house bot", "Post a challenge")]
        on_screen(*ways, page.get_by_text("How to play"), page.get_by_text("The house bot is unrated."))
        page.set_viewport_size(own_size)
        pick_cards(page, "Guard", "Guard")
        flow.step(has_laid(page, "Guard", "Guard"), lambda: on_screen(*ways))
        press(page, "Sign in")
        enter(page, "Name", "Ann")
        expect(page.locator("dialog")).to_have_count(0)
        pick_cards(page, "Quench")
        flow.step(has_laid(page, "Guard", "Guard", "Quench"), lambda: expect(button(page, "Sign in")).to_have_count(0))
        flow.look("arena-lobby")

        created = []
        page.on("request", lambda request: request.url.endswith("/v1/matches") and created.append(request.method))
        ways[0].dblclick()
        flow.step(shows(page, "Waiting for an opponent", button(page, "Withdraw")), says_rated(page, "Unrated"))
        assert created == ["POST"]
        page.goto("/arena")
        flow.check("3 beats to fill")


@at(DESKTOP)
def test_a_late_withdrawal_concedes_nothing_and_a_watched_round_outlasts_a_resignation(browser, cluster, size):
    url = cluster.urls[0]
    ann, bob = Caller(url, "Ann"), Caller(url, "Bob")
    with open_flow(browser, url, size, ann) as flow:
        page = flow.page
        start(page, "Post a challenge", "Stoke", "Strike", "Strike")
        flow.step(shows(page, "Waiting for an opponent", button(page, "Withdraw")), says_rated(page, "Rated"))
        match = MATCH_PAGE.search(page.url)[1]
        with flow.offline():
            press(page, "Withdraw")
            bob.send(match, "accept", cards("Strike,Strike,Strike"))
        flow.check("Not withdrawn")
        assert bob.match(match)["status"] == "running"

        def watched():
            expect(page.locator(".hp b")).to_have_text(["11", "9"])
            expect(page.get_by_role("log")).to_contain_text("Strike hits Bob for 2 (1 + 1 Strength).")

        pick_cards(page, "Sparks")
        flow.step(
            shows(page, "Your plan for round 2", button(page, "Seal this plan")), watched, has_laid(page, "Sparks")
        )
        flow.look("arena-round")

        bob.send(match, "resign")
        gain = page.locator(".seat-rating .gain")
        flow.step(shows(page, "You won by resignation", button(page, "Rematch")), watched, "only you see it", gain)
        flow.look("arena-result")

        press(page, "Rematch")
        pick_cards(page, "Guard", "Guard", "Guard")
        flow.step(has_laid(page, "Guard", "Guard", "Guard"))
        press(page, "Ask for the rematch")
        flow.step(shows(page, "Waiting for an opponent", button(page, "Withdraw")))
        rematch = MATCH_PAGE.search(page.url)[1]
        page.goto(f"/m/{match}")
        flow.step("See your rematch offer")
        bob.send(rematch, "accept", cards())
        expect(page).to_have_url(re.compile(rematch))
        flow.step(shows(page, "Your plan for round 2"))


@at(LANDSCAPE)
def test_an_invitation_says_who_and_what_and_a_dead_one_offers_no_cards(browser, cluster, size):
    url = cluster.urls[0]
    ann, cat = Caller(url, "Ann"), Caller(url, "Cat")
    good, used, withdrawn = (challenge(ann, private=True) for _ in range(3))
    cat.send(used, "accept", cards())
    with open_flow(browser, url, size, expected=["404"]) as flow:
        page, accept = flow.page, button(flow.page, "Accept the challenge")
        page.goto(f"/m/{used}?game=arena")
        flow.step(shows(page, "has been used", page.get_by_text("Find another game")))
        expect(page.locator(".face")).to_have_count(0)
        flow.look("arena-dead-link")

        page.goto(f"/m/{withdrawn}?game=arena")
        flow.check(accept)
        ann.send(withdrawn, "resign")
        flow.step("Find another game", lambda: expect(accept).to_have_count(0))

        page.goto(f"/m/{good}?game=arena")
        pick_cards(page, "Sparks", "Guard", "Strike")
        laid = has_laid(page, "Sparks", "Guard", "Strike")
        flow.step(shows(page, "Ann invites you, playing Kiln", accept), says_rated(page, "Rated"), laid)
        flow.look("arena-invitation")
        press(page, "Sign in")
        enter(page, "Name", "Bob")
        expect(page.locator("dialog")).to_have_count(0)
        flow.step(laid)
        accept.click()
        flow.step(shows(page, "Round 1: waiting for Ann"), "Your plan: Sparks, Guard, Strike")


@at(PHONE)
def test_quick_pairing_survives_a_reload_and_owns_up_to_a_stop_that_came_late(browser, cluster, size):
    url = cluster.urls[0]
    ann, bob = Caller(url, "Ann"), Caller(url, "Bob")
    with open_flow(browser, url, size, ann) as flow, visitor(browser, url, bob) as rival:
        page, laid = flow.page, has_laid(flow.page, "Strike", "Strike", "Strike")
        has_ticket = has_one_ticket(page, ann)
        start(page, "Quick pairing")
        flow.step(lambda: on_screen(page.get_by_text("Looking for a rated match")), has_ticket)
        flow.look("arena-searching")
        press(page, "Quick pairing")
        flow.step("The house bot is unrated.", laid, lambda: wait_for(lambda: not ann.listed("/v1/tickets"), "its end"))

        press(page, "Quick pairing")
        flow.check(has_ticket)
        with flow.offline():
            press(page, "Quick pairing")
            flow.check("Stopping the search")
            press(page, "Post a challenge")
            start(rival, "Quick pairing")
            expect_headline(rival, "Round 1: waiting for Ann")
        flow.check("You were paired before the search could be stopped")
        flow.step(shows(page, "Your plan for round 2"), says_rated(page, "Rated"))
        assert ann.listed(f"/v1/players/{ann.id}/matches") == [MATCH_PAGE.search(rival.url)[1]]
        page.evaluate(SHOW_TOASTS, TOASTS)
        expect(page.locator(".toast:visible span")).to_have_text(TOASTS if size == DESKTOP else TOASTS[-1:])


@at(DESKTOP)
def test_a_press_that_the_match_has_overtaken_changes_nothing(browser, cluster, size):
    url, salt, guards = cluster.urls[0], bytes(32), "Guard,Guard,Guard"
    ann, bob, deck = Caller(url, "Ann"), Caller(url, "Bob"), spell(BRAMBLE.starter)
    sealed = {"clan": BRAMBLE.name, "deck_seal": seal(salt, deck), "seal": seal(salt, guards), "box": "AAAA"}
    reveal = {"plan": guards, "plan_salt": salt.hex(), "next_seal": sealed["seal"], "next_box": "AAAA"}
    with open_flow(browser, url, size, bob, expected=["409"]) as flow:
        page = flow.page
        page.on("dialog", lambda dialog: dialog.accept())

        def press_late(name, match, *meanwhile):
            """Bob's commands among those sent meanwhile are from his other device."""
            expect(button(page, name)).to_be_visible()
            with flow.offline():
                press(page, name)
                for sender, *command in meanwhile:
                    sender.send(match, *command)
                seq = bob.match(match)["seq"]
            refusal = page.locator(".toast", has_text="before that arrived")
            refusal.get_by_role("button", name="Dismiss").click()
            assert bob.match(match)["seq"] == seq, name

        for name in ("Decline", "Accept the challenge"):
            match = ann.create("arena", **sealed, opponent=bob.id)
            page.goto(f"/m/{match}")
            pick_cards(page, "Strike", "Strike", "Strike")
            press_late(name, match, (bob, "accept", cards()))
        press_late("Resign", match, (ann, "reveal", reveal | {"deck": deck, "deck_salt": salt.hex()}))
        pick_cards(page, "Strike", "Strike", "Strike")
        press_late("Play this plan", match, (bob, "play", {"plan": guards}), (ann, "reveal", reveal))
        flow.check(shows(page, "Your plan for round 3"), has_laid(page))

        start(page, "Post a challenge")
        expect_headline(page, "Waiting for an opponent")
        match = MATCH_PAGE.search(page.url)[1]
        ann.send(match, "accept", cards())
        expect_headline(page, "Your plan for round 2")
        pick_cards(page, "Guard", "Guard", "Guard")
        press_late("Seal this plan", match, (ann, "resign"))


def test_no_arena_script_sends_a_command_without_the_state_that_it_is_for():
    scripts = {path.name: path.read_text() for path in (ROOT / "services/web/turnkeep_web/arena/static").glob("*.js")}
    assert "commandAt(" in scripts["panels.js"]
    assert [name for name, text in scripts.items() if ".command(" in text] == []


def test_the_log_accounts_for_every_number(browser, cluster):
    by_name, chance = {card.name: card for card in RULESET.cards}, random.Random(20)
    plans = [plan for clan in RULESET.clans for plan in legal_plans(RULESET, clan.cards, ())]
    examples = [
        ((Fighter(strength=2), Fighter(hp=4, vulnerable=1)), ("Slag Burst,Strike", "Tongs,Guard,Guard")),
        ((Fighter(strength=8), Fighter()), ("Tongs,Bellows", "Old Oak")),
        ((Fighter(), Fighter()), ("Strike,Tongs,Guard", "Prickle,Guard,Sidestep")),
    ]
    rounds = [(fighters, [[by_name[name] for name in plan.split(",")] for plan in pair]) for fighters, pair in examples]
    for _ in range(300):
        fighters = [Fighter(chance.randint(1, 15), chance.randint(0, 8), chance.randint(0, 3)) for _ in range(2)]
        rounds.append((fighters, chance.sample(plans, 2)))
    sent = [
        [[{"hp": each.hp, "strength": each.strength, "vulnerable": each.vulnerable} for each in fighters], trace]
        for fighters, pair in rounds
        for trace in [resolve(fighters, pair).trace]
    ]
    with visitor(browser, cluster.urls[0]) as page:
        page.goto("/arena/cards")
        logs = page.evaluate(DESCRIBE_ROUNDS, sent)

    assert logs[0][:2] == ["Ann still has 2 Strength.", "Bob still has 1 Vulnerable."]
    assert (
        "Slag Burst's if-cancelled effect hits Bob for 10 (3 + 2 Strength, doubled by Vulnerable). 0 HP left."
        in logs[0]
    )
    assert "Old Oak parries Tongs, which is cancelled." in logs[1]
    assert "Bellows gives Ann no more Strength (8 is the limit)." in logs[1]
    assert "Ann plays Tongs. Nothing is winding up to interrupt." in logs[2]
    assert "Bob's Counter hurts Ann for 2. 13 HP left." in logs[2]
    assert "Bob loses 2 Counter as the round ends." in logs[2]
    lines = [line for log in logs for line in log]
    assert [line for line in lines if re.search(r"-\d|undefined|NaN", line)] == []
    hit = re.compile(
        r"(.+?)('s if-cancelled effect)? hits \w+ for (\d+)(?: \((\d+)(?: \+ (\d) Strength)?(, doubled)?)?"
    )
    hits = [found.groups() for found in map(hit.match, lines) if found]
    assert len(hits) > 300
    for name, is_cancelled, amount, printed, strength, doubled in hits:
        assert ("hit", int(printed or amount)) in (
            by_name[name].if_cancelled if is_cancelled else by_name[name].effects
        )
        assert (int(printed or amount) + int(strength or 0)) * (2 if doubled else 1) == int(amount)
