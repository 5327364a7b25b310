// Scenarios on a healthy cluster.

import assert from "node:assert/strict";
import { Client } from "turnkeep";
import { client, given, player, refused, run, soloWatch, urls } from "./support.js";

await run({
  async twoPlayersPlayThroughTwoGateways() {
    const [ann, bob] = [await player("Ann", `${urls[0].replace("http://", "")}/`), await player("Bob", urls[1])];
    const { id } = await ann.createMatch("tictactoe");
    assert.equal(await bob.command(id, "join"), 2);
    const sides = [await ann.watch(id), await bob.watch(id)];
    const seen = [];
    sides[1].subscribe((match) => seen.push(match));
    for (const [turn, cell] of [0, 3, 1, 4, 2].entries()) await sides[turn % 2].command("mark", { cell });
    const ended = await sides[1].until((match) => match.status === "ended");
    assert.deepEqual(ended.places, [1, 2]);
    assert.deepEqual(ended.seats[0], await ann.me());
    assert.deepEqual(seen, await Promise.all([2, 3, 4, 5, 6, 7].map((at) => bob.getMatch(id, { at }))));
    await refused(sides[1].command("mark", { cell: 5 }), "match_ended", 409);
    await assert.rejects(
      sides[0].until(() => false, { timeoutMs: 10 }),
      { name: "TimeoutError" },
    );
    assert.equal(ann.connectionState, "connected");
  },

  async aPartyIsFollowedUntilTheLeaderRemovesYou() {
    const [ann, bob] = [await player("Ann"), await player("Bob")];
    const [{ id }, bobId] = [await ann.parties.create({ maxSize: 2 }), (await bob.me()).id];
    assert.equal(await bob.parties.mine(), null);
    await ann.parties.invite(id, bobId);
    await bob.parties.join(id);
    const changes = (await bob.parties.follow(id))[Symbol.asyncIterator]();
    const lines = (await bob.followChat(id))[Symbol.asyncIterator]();
    assert.equal((await changes.next()).value.max_size, 2);
    await ann.parties.say(id, "Hello");
    assert.equal((await lines.next()).value.text, "Hello");
    assert.deepEqual((await bob.parties.choose(id, "trial", {})).options, {});
    await refused(bob.parties.promote(id, bobId), "leader_only", 403);
    await ann.parties.remove(id, bobId);
    await refused(changes.next(), "not_in_party", 403);
    await ann.parties.leave(id);
    await refused(ann.parties.get(id), "unknown_party", 404);
    for (const bad of ["", ".", "..", "a/b"]) {
      const calls = [
        ann.identities.unlink(bad),
        ann.identities.authorize(bad, urls[0]),
        ann.notifications.unsubscribe(bad),
        ann.parties.join(bad),
        ann.tournaments.get(bad),
        ann.tournaments.cancel(bad),
        ann.getMatch(bad),
      ];
      const refusal = { code: "invalid_request", status: 422, detail: `"${bad}" is not an id or a name.` };
      await Promise.all(calls.map((call) => assert.rejects(call, refusal)));
    }
    assert.equal((await ann.me()).name, "Ann");
  },

  async aPlayerSignsOutAndInPastADeadGateway() {
    const ann = client([given.deadUrl, urls[0]]);
    const me = await ann.signUp(given.name, "correct horse");
    const watch = await ann.watch((await ann.createMatch("trial")).id);
    const elsewhere = await client(urls, { token: ann.token }).watch(watch.match.id);
    const ending = new Promise((resolve) => elsewhere.subscribe(() => {}, resolve));
    await ann.signOut();
    assert.deepEqual([ann.token, (await ending).code], [null, "invalid_token"]);
    assert.deepEqual(await ann.signIn(given.name, "correct horse"), me);
    assert.equal(await ann.command(watch.match.id, "roll"), 2);
  },

  async whatCannotBeDoneNamesItsCause() {
    const [ann, watch] = await soloWatch();
    await refused(ann.watch("a".repeat(16)), "unknown_match", 404);
    await refused(ann.watch(watch.match), "unknown_match", 404);
    await refused(ann.createMatch("go"), "unknown_game", 404);
    await refused(watch.command("note", { text: 1 }), "invalid_params", 422);
    await refused(watch.command("note", "text"), "invalid_request", 422);
    await refused(watch.command("note", { text: "é".repeat(40_000) }), "too_large", 413);
    await refused(watch.command("note", { text: "🎲"[0] }), "invalid_json", 422);
    await refused(watch.command("note", { text: JSON.parse("[".repeat(40) + "]".repeat(40)) }), "invalid_json", 422);
    await refused(watch.command("roll", {}, { commandId: "x".repeat(300) }), "invalid_request", 422);
    await refused(watch.command("roll", {}, { ifSeq: 9 }), "stale_seq", 409);
    await refused(client(urls, { token: "wrong" }).command(watch.match.id, "roll"), "invalid_token", 401);
    await refused(client().command(watch.match.id, "roll"), "unauthenticated", 401);
    for (const url of [undefined, "", [], "ws://127.0.0.1"]) assert.throws(() => new Client(url), /gateway's URL/);
  },

  async anIdIsAppliedOnce() {
    const [ann, watch] = await soloWatch();
    const twice = (send) => Promise.all([send({ commandId: "é🎲" }), send({ commandId: "é🎲" })]);
    assert.deepEqual(await twice((id) => ann.command(watch.match.id, "note", { text: "🎲" }, id)), [2, 2]);
    assert.deepEqual((await ann.getMatch(watch.match.id)).view.notes, ["🎲"]);
    const [first, second] = await twice((id) => ann.createMatch("trial", {}, id));
    assert.equal(first.id, second.id);
  },

  async watchesOfOneMatchCloseSeparately() {
    const [ann, first] = await soloWatch();
    const second = await ann.watch(first.match.id);
    const events = [];
    const unsubscribe = second.subscribe((_match, update) => events.push(...update.events.map(({ type }) => type)));
    const waiting = refused(
      first.until(() => false),
      "closed",
      409,
    );
    first.close();
    await waiting;
    assert.equal((await second.command("hide", { text: "x" })).view.secret, "x");
    unsubscribe();
    await second.command("hide", { text: "y" });
    assert.deepEqual([events, first.match.seq], [["hidden", "receipt"], 1]);
    second.close();
    assert.equal((await (await ann.watch(first.match.id)).command("roll")).seq, 4);
  },

  async aListenerThatThrowsHarmsNothing() {
    const [, watch] = await soloWatch();
    const uncaught = new Promise((resolve) => process.once("uncaughtException", resolve));
    watch.subscribe((match) => assert.notEqual(match.seq, 2, "the listener's own"));
    assert.equal((await watch.command("roll")).seq, 2);
    assert.equal((await uncaught).message, "the listener's own");
  },

  async callsTimeOutAndClosingEndsEveryCall() {
    const calls = (instance) => [
      instance.me(),
      instance.watch("a".repeat(16)),
      instance.command("a".repeat(16), "x"),
      instance.follow(),
    ];
    await Promise.all(
      calls(client(given.deadUrl, { patienceMs: 150 })).map((call) => refused(call, "unavailable", 503)),
    );
    const patient = client(given.deadUrl, { patienceMs: Infinity });
    const waiting = calls(patient).map((call) => refused(call, "closed", 409));
    await new Promise((resolve) => setTimeout(resolve, 50));
    patient.close();
    await Promise.all([...waiting, ...calls(patient).map((call) => refused(call, "closed", 409))]);
  },

  async theServersTimeIsKnownDespiteAWrongClock() {
    const trueNow = Date.now;
    Date.now = () => trueNow() - 3_600_000;
    const [ann] = await soloWatch();
    assert.ok(Math.abs(ann.serverNowMs() - trueNow()) < 60_000);
  },

  async keysNoticesListsAndLadders() {
    const [ann, bob] = [await player("Ann"), await player("Bob")];
    const [me, notices] = [await ann.me(), await ann.follow()];
    const key = await bob.mintKey({ expiresInMs: 60_000 });
    const bot = client(urls, { token: key.token });
    const { id } = await ann.createMatch("chess", { color: "white", rated: true });
    await eventually(async () => (await bob.challenges("chess")).some((match) => match.id === id));
    await bot.command(id, "join");
    for (const side of [ann, bot]) await side.command(id, "ready");
    for (const [turn, move] of ["f3", "e5", "g4", "Qh4"].entries())
      await [ann, bot][turn % 2].command(id, "move", { move });
    for await (const notice of notices) if (notice.kind === "ended") notices.close();
    assert.equal((await ann.notices({ limit: 1 }))[0].outcome, "lost");
    assert.equal((await ann.notices({ board: "chess" }))[0].kind, "board");
    assert.match(await ann.export(id, "pgn"), /Qh4# 0-1/);
    assert.deepEqual(
      (await bob.sessionKeys()).map(({ match }) => match),
      [id],
    );
    await bob.revokeKey(key.id);
    await refused(bot.me(), "invalid_token", 401);
    await eventually(async () => (await ann.ratingHistory("chess", me.id)).length);
    await eventually(async () => (await ann.standing("chess", me.id).catch(() => null))?.losses === 1);
    assert.equal((await ann.ladderAround("chess", me.id, { limit: 1 }))[0].player, me.id);
    assert.equal((await ann.ladder("chess", { limit: 1 }))[0].rank, 1);
    assert.deepEqual(await ann.factions("chess"), []);
    assert.equal((await ann.ladders("chess"))[0].ladder, "chess");
    assert.equal((await ann.ratings(me.id))[0].ladder, "chess");
    assert.equal((await ann.seasons("chess"))[0].season, 1);
    assert.deepEqual(await ann.pastRatings(me.id), []);
    await refused(ann.ladder("chess", { season: 2 }), "unknown_season", 404);
    await refused(ann.standing("chess", me.id, { season: 2 }), "unknown_season", 404);
    await refused(ann.ladderAround("chess", me.id, { season: 2 }), "unknown_season", 404);
    assert.equal((await ann.matchesOf(me.id))[0].id, id);
    await refused(ann.matchesOf(me.id, { status: "paused" }), "invalid_request", 422);
    await refused(ann.liveMatches("go"), "unknown_game", 404);
    assert.ok((await ann.rules("arena")).clans && (await ann.describeGame("chess")).commands.move);
  },
});

async function eventually(condition) {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 20));
}
